apiVersion: ptyard.dev/v1alpha1
kind: AgentTask
metadata:
  name: add-editorconfig
spec:
  template: fleet
  prompt: Add an .editorconfig that matches the indentation and line ends this repository already uses.
  verify: grep '^root = true' .editorconfig
  deliver:
    branch: agent/add-editorconfig
    pullRequest: {}
