# A fleet of agents. Each takes one task, works in a clone of its own, and pushes a branch.
# Put your repository's URL in broker.yaml and template.yaml. Only the broker gets the two Secrets.
#
#   kubectl create secret generic git-credentials --from-literal=username=git --from-literal=password="$GIT_TOKEN"
#   kubectl create secret generic provider-key --from-literal=api-key="$ANTHROPIC_API_KEY"
#   kubectl apply -k examples/fleet
#   kubectl wait --for=condition=Complete agentsessions --all --timeout=30m
#
# To add a task, copy a file in tasks/ and list it here. Applying again reruns nothing.
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
resources:
  - broker.yaml
  - template.yaml
  - tasks/add-editorconfig.yaml
  - tasks/document-build.yaml
  - tasks/fix-typos.yaml
