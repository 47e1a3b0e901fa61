# What kubectl probe needs, for the group schedprobe-users. Whoever may create its pod is as good as root on any node.
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata: {name: kubectl-probe}
rules:
  - {apiGroups: [""], resources: [pods, nodes], verbs: [get, list]}
  - {apiGroups: [coordination.k8s.io], resources: [leases], verbs: [list]}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata: {name: kubectl-probe}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: kubectl-probe}
subjects: [{apiGroup: rbac.authorization.k8s.io, kind: Group, name: schedprobe-users}]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata: {name: kubectl-probe, namespace: kube-system}
rules:
  - {apiGroups: [""], resources: [pods], verbs: [create, delete]}
  # A WebSocket begins with a GET.
  - {apiGroups: [""], resources: [pods/exec], verbs: [create, get]}
  - {apiGroups: [""], resources: [events], verbs: [list]}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata: {name: kubectl-probe, namespace: kube-system}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: Role, name: kubectl-probe}
subjects: [{apiGroup: rbac.authorization.k8s.io, kind: Group, name: schedprobe-users}]
