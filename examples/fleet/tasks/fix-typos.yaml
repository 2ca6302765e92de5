apiVersion: ptyard.dev/v1alpha1
kind: Workspace
metadata:
  name: fix-typos
spec:
  template: fleet
---
apiVersion: ptyard.dev/v1alpha1
kind: AgentSession
metadata:
  name: fix-typos
spec:
  workspace: fix-typos
  prompt: |
    Fix the spelling mistakes in README.md, and change nothing else.
    Commit on a new branch named wip/fix-typos, and push it to origin.
