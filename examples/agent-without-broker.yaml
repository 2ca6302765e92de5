# agent.yaml with no broker. The agent and everyone who can use the workspace can read the key, and
# ptyard limits neither spending nor the network.
#
#   kubectl create secret generic provider-key --from-literal=api-key="$ANTHROPIC_API_KEY"
#   kubectl apply -f examples/agent-without-broker.yaml
#   kubectl wait --for=condition=Complete agentsession/agent --timeout=10m
#   ptyard attach agent
apiVersion: ptyard.dev/v1alpha1
kind: Workspace
metadata:
  name: agent
spec:
  storage:
    size: 1Gi
  env:
    - name: ANTHROPIC_API_KEY
      valueFrom:
        secretKeyRef: {name: provider-key, key: api-key}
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
