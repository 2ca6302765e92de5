# All that the backend needs, in the namespace of its workspaces. Creating Workspaces equals creating
# pods there, so keep nothing else in that namespace.
apiVersion: v1
kind: ServiceAccount
metadata:
  name: ide-backend
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  name: ide-backend
rules:
  - apiGroups: [ptyard.dev]
    resources: [workspaces, shells]
    verbs: [create]
  # The SDK makes a Shell only for a Workspace that exists.
  - apiGroups: [ptyard.dev]
    resources: [workspaces]
    verbs: [get]
  # Tickets to type. A ticket needs the rights of the route that it opens.
  - apiGroups: [connect.ptyard.dev]
    resources: [shells/attach]
    verbs: [get, create]
  # Tickets to watch.
  - apiGroups: [connect.ptyard.dev]
    resources: [shells/log]
    verbs: [get]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  name: ide-backend
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: Role, name: ide-backend}
subjects:
  - {kind: ServiceAccount, name: ide-backend}
