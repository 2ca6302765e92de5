apiVersion: ptyard.dev/v1alpha1
kind: AgentTask
metadata:
  name: fix-typos
spec:
  template: fleet
  prompt: Fix the spelling mistakes in README.md, and change nothing else.
  # Put your own tests here. If they fail, their output goes back to the agent.
  verify: |
    if grep -inwE 'teh|recieve|seperate|occured' README.md; then exit 1; fi
  maxAttempts: 2
  # It starts before the others.
  priority: 1
  deliver:
    branch: agent/fix-typos
    title: Fix the spelling in the README
    pullRequest: {base: main}
