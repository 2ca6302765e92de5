apiVersion: ptyard.dev/v1alpha1
kind: Workspace
metadata:
  name: add-editorconfig
spec:
  template: fleet
---
apiVersion: ptyard.dev/v1alpha1
kind: AgentSession
metadata:
  name: add-editorconfig
spec:
  workspace: add-editorconfig
  prompt: |
    Add an .editorconfig that matches the indentation and line ends this repository already uses.
    Commit on a new branch named wip/add-editorconfig, and push it to origin.
