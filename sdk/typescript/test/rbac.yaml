# `backend` may manage workspaces, and `nobody` may do nothing.
apiVersion: v1
kind: ServiceAccount
metadata:
  name: backend
---
apiVersion: v1
kind: ServiceAccount
metadata:
  name: nobody
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  name: backend
roleRef: { apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: ptyard-manage }
subjects:
  - { kind: ServiceAccount, name: backend }
