# A Flux (2.5 or later) Kustomization that applies a fleet, and is Ready once every task has succeeded.
#
# Flux reads Ready, Reconciling and Stalled with no help. These expressions also make it wait for a
# prompt, or a command that runs once, to end: so give a Shell that runs a server
# `restartPolicy: Always`. Sleeping, suspended, expired and stopped count as healthy. Flux evaluates
# them only when status.observedGeneration is current, and keeps waiting while neither is true.
apiVersion: kustomize.toolkit.fluxcd.io/v1
kind: Kustomization
metadata:
  name: fleet
  namespace: flux-system
spec:
  sourceRef: {kind: GitRepository, name: flux-system}
  path: ./fleet
  targetNamespace: fleet
  interval: 10m
  prune: true
  wait: true
  # Longer than the whole queue takes.
  timeout: 8h
  healthCheckExprs:
    - apiVersion: ptyard.dev/v1alpha1
      kind: Workspace
      failed: &failed >-
        has(status.conditions) && status.conditions.exists(c, c.status == 'True' && c.type in ['Failed', 'Stalled'])
      current: &ready >-
        has(status.conditions) && status.conditions.exists(c, c.status == 'True' && c.type == 'Ready')
    - apiVersion: ptyard.dev/v1alpha1
      kind: WorkspaceTemplate
      failed: *failed
      current: *ready
    - apiVersion: ptyard.dev/v1alpha1
      kind: AccessBroker
      failed: *failed
      current: *ready
    - apiVersion: ptyard.dev/v1alpha1
      kind: Shell
      failed: *failed
      current: >-
        has(status.conditions) && status.conditions.exists(c, c.status == 'True' && (c.type == 'Complete' ||
        c.type == 'Ready' && (status.phase in ['Stopped', 'Suspended'] || !has(spec.command) ||
        has(spec.restartPolicy) && spec.restartPolicy != 'Never')))
    - apiVersion: ptyard.dev/v1alpha1
      kind: AgentSession
      failed: *failed
      current: >-
        has(status.conditions) && status.conditions.exists(c, c.status == 'True' && (c.type == 'Complete' ||
        c.type == 'Ready' && (status.phase == 'Suspended' || !has(spec.prompt))))
    - apiVersion: ptyard.dev/v1alpha1
      kind: AgentTask
      failed: *failed
      current: >-
        has(status.conditions) && status.conditions.exists(c, c.status == 'True' && c.type == 'Complete')
