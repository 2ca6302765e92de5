# Health checks for Argo CD, as a patch of its ConfigMap:
#
#   kubectl --namespace argocd patch configmap argocd-cm --patch-file examples/gitops/argocd-cm.yaml
#
# Sleeping, suspended, expired and stopped are Healthy, since they are what the spec asks. A prompt,
# or a command that runs once, is Progressing until it ends, as a Job is: so give a Shell that runs a
# server `restartPolicy: Always`. An AgentTask is Progressing from the queue to its verdict, Healthy
# if it has succeeded, and Degraded if it has failed, is cancelled or cannot start.
apiVersion: v1
kind: ConfigMap
metadata:
  name: argocd-cm
  namespace: argocd
data:
  resource.customizations.health.ptyard.dev_Workspace: &health |
    local spec, status = obj.spec or {}, obj.status or {}
    if status.observedGeneration ~= obj.metadata.generation then
      return {status = "Progressing", message = "Waiting for the operator"}
    end

    local holds, message = {}, ""
    for _, condition in ipairs(status.conditions or {}) do
      if condition.status == "True" then holds[condition.type] = condition end
      if condition.type == "Ready" then message = condition.message end
    end

    local failure = holds.Failed or holds.Stalled
    if failure then return {status = "Degraded", message = failure.message} end
    if holds.Complete then return {status = "Healthy", message = holds.Complete.message} end
    if not holds.Ready then return {status = "Progressing", message = message} end

    local runsOnce = spec.prompt or (spec.command and (spec.restartPolicy or "Never") == "Never")
    if runsOnce and status.phase ~= "Stopped" and status.phase ~= "Suspended" then
      return {status = "Progressing", message = "Waiting for it to finish"}
    end
    return {status = "Healthy", message = message}
  resource.customizations.health.ptyard.dev_WorkspaceTemplate: *health
  resource.customizations.health.ptyard.dev_Shell: *health
  resource.customizations.health.ptyard.dev_AgentSession: *health
  resource.customizations.health.ptyard.dev_AccessBroker: *health
  resource.customizations.health.ptyard.dev_AgentTask: *health
