# opencode does a task with a real provider's model. Apply broker.yaml first, which holds the key.
#
#   kubectl apply -f examples/agent.yaml
#   kubectl wait --for=condition=Complete agentsession/agent --timeout=10m
#   ptyard attach agent
apiVersion: ptyard.dev/v1alpha1
kind: Workspace
metadata:
  name: agent
spec:
  storage:
    size: 1Gi
  broker: team
  # For the workspace's whole life. Once it is spent, the running turn ends.
  budget: {cost: "5"}
  agent:
    # opencode's own configuration.
    config:
      model: anthropic/claude-sonnet-4-5
    # By default the agent may read and search, and asks before anything else.
    permissions:
      edit: Allow
---
apiVersion: ptyard.dev/v1alpha1
kind: AgentSession
metadata:
  name: agent
spec:
  workspace: agent
  # The first turn. It runs at most once.
  prompt: Write primes.py, which prints the first twenty primes. Do not run it.
