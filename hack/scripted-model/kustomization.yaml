apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
namespace: ptyard-model
resources: [manifests.yaml]
# The generated name holds a hash, so a changed script replaces the pod.
configMapGenerator:
  - name: scripted-model
    files:
      - accounts.py
      - answer.py
      - anthropic_messages.py
      - dialects.py
      - gemini.py
      - openai_api.py
      - openai_chat.py
      - openai_responses.py
      - provider.py
      - routes.py
      - script.py
      - server.py
      - wire.py
