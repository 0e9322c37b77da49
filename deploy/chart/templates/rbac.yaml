{{- if include "podfit.enabled" . }}
apiVersion: v1
kind: ServiceAccount
metadata:
  name: podfit
  {{- include "podfit.metadata" . | nindent 2 }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: podfit
  labels:
    {{- include "podfit.labels" . | nindent 4 }}
rules:
  - apiGroups: [""]
    resources: [nodes, namespaces, limitranges, resourcequotas]
    verbs: [list, watch]
  - apiGroups: [node.k8s.io]
    resources: [runtimeclasses]
    verbs: [list, watch]
  - apiGroups: [karpenter.sh]
    resources: [nodepools]
    verbs: [list, watch]
  - apiGroups: [node.katalyst.kubewharf.io]
    resources: [customnoderesources]
    verbs: [list, watch]
  - apiGroups: [autoscaling]
    resources: [horizontalpodautoscalers]
    verbs: [list, watch]
  - apiGroups: [resource.k8s.io]
    resources: [deviceclasses]
    verbs: [list, watch]
  - apiGroups: [""]
    resources: [configmaps]
    resourceNames: [cluster-autoscaler-status]
    verbs: [list, watch]
  - apiGroups: [coordination.k8s.io]
    resources: [leases]
    resourceNames: [cluster-autoscaler]
    verbs: [list, watch]
  - apiGroups: [apps]
    resources: [daemonsets]
    verbs: [list, watch]
  {{- if include "podfit.binds" . }}
  - apiGroups: [""]
    resources: [pods/resize]
    verbs: [get, patch]
  - apiGroups: [""]
    resources: [nodes]
    verbs: [get]
  {{- end }}
  - apiGroups: [admissionregistration.k8s.io]
    resources: [mutatingwebhookconfigurations, validatingwebhookconfigurations]
    resourceNames: [podfit]
    verbs: [get, list, watch, patch]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: podfit
  labels:
    {{- include "podfit.labels" . | nindent 4 }}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: podfit}
{{ include "podfit.subjects" . }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  name: podfit
  {{- include "podfit.metadata" . | nindent 2 }}
rules:
  - apiGroups: [""]
    resources: [configmaps]
    resourceNames: [podfit-policy]
    verbs: [list, watch]
  - apiGroups: [""]
    resources: [events]
    verbs: [create]
  {{- if not (include "podfit.mountedSecret" .) }}
  - apiGroups: [""]
    resources: [secrets]
    resourceNames: [podfit-tls]
    verbs: [get, list, watch, patch]
  {{- end }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  name: podfit
  {{- include "podfit.metadata" . | nindent 2 }}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: Role, name: podfit}
{{ include "podfit.subjects" . }}
{{- end }}
