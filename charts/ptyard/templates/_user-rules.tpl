{{/* The rules of the three user roles. Each includes the one before it. */}}

{{- define "ptyard.rules.view" -}}
- apiGroups: [ptyard.dev]
  resources: [workspaces, shells, agentsessions, workspacetemplates, accessbrokers, agenttasks]
  verbs: [get, list, watch]
- apiGroups: [ptyard.dev]
  resources:
    - workspaces/status
    - shells/status
    - agentsessions/status
    - workspacetemplates/status
    - accessbrokers/status
    - agenttasks/status
  verbs: [get]
- apiGroups: [connect.ptyard.dev]
  resources: [workspaces/log, shells/log, agentsessions/log, agenttasks/log, console]
  verbs: [get]
{{- end }}

{{- define "ptyard.rules.use" -}}
{{ include "ptyard.rules.view" . }}
- apiGroups: [ptyard.dev]
  resources: [shells, agentsessions]
  verbs: [create, update, patch, delete]
- apiGroups: [connect.ptyard.dev]
  resources: [shells/attach, agentsessions/attach, workspaces/preview]
  verbs: [get, create]
- apiGroups: [connect.ptyard.dev]
  resources: [workspaces/exec, shells/exec, agentsessions/exec]
  verbs: [create]
- apiGroups: [connect.ptyard.dev]
  resources: [workspaces/exec]
  verbs: [get]
- apiGroups: [connect.ptyard.dev]
  resources: [workspaces/proxy]
  verbs: [get, create, update, patch, delete]
{{- end }}

{{- define "ptyard.rules.manage" -}}
{{ include "ptyard.rules.use" . }}
- apiGroups: [ptyard.dev]
  resources: [workspaces, workspacetemplates, accessbrokers, agenttasks]
  verbs: [create, update, patch, delete]
# To see retained volumes. Whoever writes a Workspace can already mount any claim in its namespace.
- apiGroups: [""]
  resources: [persistentvolumeclaims]
  verbs: [list]
{{- end }}
