# Holds the fleet's key and git token, and is its workspaces' only way out.
apiVersion: ptyard.dev/v1alpha1
kind: AccessBroker
metadata:
  name: fleet
spec:
  providers:
    - name: anthropic
      api: Anthropic
      secretRef: {name: provider-key, key: api-key}
      models: [claude-sonnet-4-5]
      # For a million tokens. ptyard knows no prices, so check these against your provider's.
      prices:
        claude-sonnet-4-5: {input: "3", output: "15", cacheRead: "0.3", cacheWrite: "3.75"}
  git:
    - url: https://git.example.com/team/app.git
      secretRef: {name: git-credentials}
      # Where ptyard may push what has passed. The agents can push nothing.
      deliver: ["refs/heads/agent/*"]
      # Or GitLab, or Gitea.
      forge: GitHub
  # For all the tasks together, from midnight UTC.
  budget: {cost: "50", per: 24h}
