apiVersion: ptyard.dev/v1alpha1
kind: Workspace
metadata:
  name: document-build
spec:
  template: fleet
---
apiVersion: ptyard.dev/v1alpha1
kind: AgentSession
metadata:
  name: document-build
spec:
  workspace: document-build
  prompt: |
    Write BUILDING.md, which says in a few lines how to build and test this repository.
    Commit on a new branch named wip/document-build, and push it to origin.
