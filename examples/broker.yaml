# Holds a provider's key for the workspaces that name it, and counts what they spend. They can reach nothing else.
# docs/guides/broker.md shows how to add git servers and package hosts.
#
#   kubectl create secret generic provider-key --from-literal=api-key="$ANTHROPIC_API_KEY"
#   kubectl apply -f examples/broker.yaml
#   kubectl wait --for=condition=Ready accessbroker/team --timeout=2m
apiVersion: ptyard.dev/v1alpha1
kind: AccessBroker
metadata:
  name: team
spec:
  providers:
    - name: anthropic
      api: Anthropic
      secretRef: {name: provider-key, key: api-key}
      models: [claude-sonnet-4-5]
      # For a million tokens. ptyard knows no prices, so check these against your provider's.
      prices:
        claude-sonnet-4-5: {input: "3", output: "15", cacheRead: "0.3", cacheWrite: "3.75"}
  # For all its workspaces together, from midnight UTC.
  budget: {cost: "50", per: 24h}
