apiVersion: ptyard.dev/v1alpha1
kind: AgentTask
metadata:
  name: document-build
spec:
  template: fleet
  prompt: Write BUILDING.md, which says in a few lines how to build and test this repository.
  verify: test -s BUILDING.md
  budget: {cost: "1"}
  timeout: 20m
  deliver:
    branch: agent/document-build
    pullRequest: {}
