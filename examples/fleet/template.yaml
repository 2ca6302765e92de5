# What the fleet's workspaces share. An edit reaches each one at its next wake or restart.
apiVersion: ptyard.dev/v1alpha1
kind: WorkspaceTemplate
metadata:
  name: fleet
spec:
  workspace:
    broker: fleet
    # For each task.
    budget: {cost: "5"}
    # Cloned into /workspace, where the agent starts.
    sources:
      - git: https://git.example.com/team/app.git
    setup: |
      git config --global user.name 'Fleet agent'
      git config --global user.email fleet@example.com
    agent:
      config:
        model: anthropic/claude-sonnet-4-5
      # Nobody is there to answer, so the agent edits and runs commands without asking, and nothing waits.
      permissions:
        default: Deny
        edit: Allow
        execute: Allow
    storage:
      size: 1Gi
      whenDeleted: Delete
    # The pod goes soon after the task is done, and comes back if someone attaches.
    idleTimeout: 10m
    # The volume goes three days after the last use. The objects stay, so nothing runs again.
    ttl: 72h
