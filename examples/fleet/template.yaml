# What the fleet's tasks share, and the queue in which they wait.
apiVersion: ptyard.dev/v1alpha1
kind: WorkspaceTemplate
metadata:
  name: fleet
spec:
  # The others wait, with no pod and no volume.
  maxTasks: 2
  workspace:
    broker: fleet
    # For each task that has no budget of its own.
    budget: {cost: "5"}
    # The agent and verify run in this clone.
    sources:
      - git: https://git.example.com/team/app.git
    # The author of the commits.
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
    # The pod goes with the verdict, and the volume three days after its last use. The task stays, so
    # nothing runs again.
    ttl: 72h
