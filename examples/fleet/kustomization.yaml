# A fleet of agents. Each takes one task in a clone of its own. What passes its check becomes a pull request.
# Put your repository's URL in broker.yaml and template.yaml, and your forge in broker.yaml. Only the broker
# gets the two Secrets.
#
#   kubectl create secret generic git-credentials --from-literal=username=git --from-literal=password="$GIT_TOKEN"
#   kubectl create secret generic provider-key --from-literal=api-key="$ANTHROPIC_API_KEY"
#   kubectl apply -k examples/fleet
#   kubectl get agenttasks --watch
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
