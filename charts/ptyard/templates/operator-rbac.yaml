{{- $labels := include "ptyard.labels" . }}
{{- $archive := include "ptyard.archive" . | fromYaml }}
{{- $subjects := list (dict "kind" "ServiceAccount" "name" "ptyard" "namespace" .Release.Namespace) | toYaml -}}
apiVersion: v1
kind: ServiceAccount
metadata:
  name: ptyard
  namespace: {{ .Release.Namespace | quote }}
  labels: {{- $labels | nindent 4 }}
---
# What the operator may do in each namespace that it watches.
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: ptyard-operator-workspaces
  labels: {{- $labels | nindent 4 }}
rules:
  - apiGroups: [ptyard.dev]
    resources: [workspaces, shells, agentsessions]
    verbs: [get, list, watch, patch]
  - apiGroups: [ptyard.dev]
    resources: [workspacetemplates, accessbrokers, agenttasks]
    verbs: [get, list, watch]
  - apiGroups: [ptyard.dev]
    resources:
      - workspaces/status
      - shells/status
      - agentsessions/status
      - workspacetemplates/status
      - accessbrokers/status
      - agenttasks/status
    verbs: [patch]
  # What an AgentTask runs as.
  - apiGroups: [ptyard.dev]
    resources: [workspaces, agentsessions]
    verbs: [create]
  # For ttlAction: Delete, and for a task that starts afresh.
  - apiGroups: [ptyard.dev]
    resources: [workspaces]
    verbs: [delete]
  # A workspace's default shell.
  - apiGroups: [ptyard.dev]
    resources: [shells]
    verbs: [create]
  # Setting an object's owner takes the right to delete it.
  - apiGroups: [ptyard.dev]
    resources: [shells, agentsessions]
    verbs: [delete]
  # Patching claims a warm pod.
  - apiGroups: [""]
    resources: [pods]
    verbs: [get, list, watch, create, patch, delete]
  - apiGroups: [""]
    resources: [persistentvolumeclaims]
    verbs: [get, list, watch, create, patch, delete]
  # Holds a drain back while a workspace is busy.
  - apiGroups: [policy]
    resources: [poddisruptionbudgets]
    verbs: [get, list, watch, create, patch, delete]
  # What an AccessBroker runs as. These go with it by owner reference.
  - apiGroups: [apps]
    resources: [deployments]
    verbs: [list, watch, create, patch]
  - apiGroups: [""]
    resources: [services]
    verbs: [list, watch, create]
  # Confines a broker's workspaces, and finds the other policies that would undo that.
  - apiGroups: [networking.k8s.io]
    resources: [networkpolicies]
    verbs: [list, watch, create, patch, delete]
  # Each pod's and each broker's certificate. The operator can read no Secret but its own CA.
  - apiGroups: [""]
    resources: [secrets]
    verbs: [create]
  # Listing finds out why a pod or a claim is stuck. A replica of the first release creates its Events here, and may
  # still be the leader during an upgrade.
  - apiGroups: [""]
    resources: [events]
    verbs: [create, list]
  # Patching counts a repeat in the first Event.
  - apiGroups: [events.k8s.io]
    resources: [events]
    verbs: [create, patch]
{{- range .Values.watchNamespaces }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  name: ptyard-operator-workspaces
  namespace: {{ quote . }}
  labels: {{- $labels | nindent 4 }}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: ptyard-operator-workspaces}
subjects: {{- $subjects | nindent 2 }}
{{- else }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: ptyard-operator-workspaces
  labels: {{- $labels | nindent 4 }}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: ptyard-operator-workspaces}
subjects: {{- $subjects | nindent 2 }}
{{- end }}
---
# The rights that belong to no namespace.
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: ptyard-operator
  labels: {{- $labels | nindent 4 }}
rules:
  - apiGroups: [authentication.k8s.io]
    resources: [tokenreviews]
    verbs: [create]
  - apiGroups: [authorization.k8s.io]
    resources: [subjectaccessreviews]
    verbs: [create]
  # To tell attached people that a drain is waiting.
  - apiGroups: [""]
    resources: [nodes]
    verbs: [get, list, watch]
  {{- if $archive.enabled }}
  # Its UID keeps this cluster's records apart from another's in the same bucket.
  - apiGroups: [""]
    resources: [namespaces]
    resourceNames: [kube-system]
    verbs: [get]
  {{- end }}
  {{- if .Values.apiService.enabled }}
  - apiGroups: [apiregistration.k8s.io]
    resources: [apiservices]
    resourceNames: [{{ include "ptyard.apiService" . }}]
    verbs: [get, patch]
  {{- end }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: ptyard-operator
  labels: {{- $labels | nindent 4 }}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: ptyard-operator}
subjects: {{- $subjects | nindent 2 }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  name: ptyard-operator
  namespace: {{ .Release.Namespace | quote }}
  labels: {{- $labels | nindent 4 }}
rules:
  - apiGroups: [""]
    resources: [secrets]
    resourceNames: [ptyard-ca]
    verbs: [get]
  # The CA's certificate, published for clients that call the gateway directly.
  - apiGroups: [""]
    resources: [configmaps]
    resourceNames: [ptyard-ca]
    verbs: [get, patch]
  - apiGroups: [""]
    resources: [services]
    resourceNames: [ptyard]
    verbs: [get]
  - apiGroups: [coordination.k8s.io]
    resources: [leases]
    resourceNames: [ptyard]
    verbs: [get, update, patch]
  # RBAC cannot limit create to a name.
  - apiGroups: [""]
    resources: [configmaps, secrets]
    verbs: [create]
  - apiGroups: [coordination.k8s.io]
    resources: [leases]
    verbs: [create]
  {{- if $archive.enabled }}
  - apiGroups: [""]
    resources: [services]
    resourceNames: [ptyard-archive]
    verbs: [get]
  # The operator replaces the archive's pod and makes its claim; archive.yaml says why.
  - apiGroups: [apps]
    resources: [statefulsets]
    resourceNames: [ptyard-archive]
    verbs: [get, list, watch]
  - apiGroups: [""]
    resources: [pods]
    resourceNames: [ptyard-archive-0]
    verbs: [get, delete]
  {{- if not $archive.url }}
  - apiGroups: [""]
    resources: [persistentvolumeclaims]
    resourceNames: [ptyard-archive]
    verbs: [get, patch, delete]
  - apiGroups: [""]
    resources: [persistentvolumeclaims]
    verbs: [create]
  {{- end }}
  {{- end }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  name: ptyard-operator
  namespace: {{ .Release.Namespace | quote }}
  labels: {{- $labels | nindent 4 }}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: Role, name: ptyard-operator}
subjects: {{- $subjects | nindent 2 }}
{{- if .Values.apiService.enabled }}
---
# Lets the gateway read the CA and the names by which it recognises the API server.
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  name: ptyard-authentication-reader
  namespace: kube-system
  labels: {{- $labels | nindent 4 }}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: Role, name: extension-apiserver-authentication-reader}
subjects: {{- $subjects | nindent 2 }}
{{- end }}
