{{- /* With the controller off, head room runs alone, under a name and with rights of its own. */}}
{{- /* The emergency brake must stop every resize, so it turns the controller off too. */}}
{{- $limits := and (include "podfit.isOn" (.Values.controller).enabled) (include "podfit.isOn" (.Values.webhooks).enabled) }}
{{- $headRoom := (.Values.headRoom).enabled }}
{{- if and (include "podfit.enabled" .) (or $limits $headRoom) }}
{{- $command := ternary "controller" "head-room" (eq $limits "true") }}
{{- $fullName := print "podfit-" $command }}
{{- $resizes := and $limits (include "podfit.binds" .) (semverCompare ">=1.34-0" .Capabilities.KubeVersion.Version) }}
{{- /* After `helm upgrade --reuse-values` from a chart without them, the defaults are absent. */}}
{{- $resources := dict "requests" (dict "cpu" "50m" "memory" "128Mi") "limits" (dict "memory" "512Mi") }}
{{- /* A name of its own keeps these pods out of the webhook's Service and disruption budget. */}}
{{- $name := dict "app.kubernetes.io/name" $fullName }}
{{- $selector := merge (dict) $name (include "podfit.selector" . | fromYaml) }}
{{- $labels := merge (dict) $name (include "podfit.labels" . | fromYaml) }}
{{- $clusterWide := dict "name" $fullName "labels" $labels }}
{{- $metadata := merge (dict "namespace" .Release.Namespace) $clusterWide }}
{{- $account := dict "kind" "ServiceAccount" "name" $fullName "namespace" .Release.Namespace }}
apiVersion: v1
kind: ServiceAccount
metadata: {{ toJson $metadata }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata: {{ toJson $clusterWide }}
rules:
  - apiGroups: [""]
    resources: [nodes, pods]
    verbs: [list, watch]
  {{- if $limits }}
  - apiGroups: [""]
    resources: [namespaces, limitranges, resourcequotas]
    verbs: [list, watch]
  - apiGroups: [autoscaling]
    resources: [horizontalpodautoscalers]
    verbs: [list, watch]
  - apiGroups: [node.k8s.io]
    resources: [runtimeclasses]
    verbs: [list, watch]
  {{- end }}
  {{- if $resizes }}
  - apiGroups: [""]
    resources: [pods/resize]
    verbs: [get, patch]
  {{- end }}
  {{- if or $resizes $headRoom }}
  - apiGroups: [metrics.k8s.io]
    resources: [pods]
    verbs: [list]
  {{- end }}
  {{- if $headRoom }}
  - apiGroups: [metrics.k8s.io]
    resources: [nodes]
    verbs: [list]
  - apiGroups: [""]
    resources: [nodes/status]
    verbs: [patch]
  {{- end }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata: {{ toJson $clusterWide }}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: {{ $fullName }} }
subjects: [{{ toJson $account }}]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata: {{ toJson $metadata }}
rules:
  - apiGroups: [""]
    resources: [configmaps]
    resourceNames: [podfit-policy]
    verbs: [list, watch]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata: {{ toJson $metadata }}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: Role, name: {{ $fullName }} }
subjects: [{{ toJson $account }}]
---
apiVersion: apps/v1
kind: Deployment
metadata: {{ toJson $metadata }}
spec:
  replicas: 1
  strategy:
    rollingUpdate: {maxUnavailable: 0, maxSurge: 1}
  selector:
    matchLabels: {{ toJson $selector }}
  template:
    metadata:
      labels: {{ merge (dict) $labels .Values.podLabels | toJson }}
      {{- with .Values.podAnnotations }}
      annotations: {{ toJson . }}
      {{- end }}
    spec:
      serviceAccountName: {{ $fullName }}
      enableServiceLinks: false
      {{- include "podfit.podOptions" . | nindent 6 }}
      containers:
        - name: {{ $command }}
          {{- include "podfit.containerOptions" . | nindent 10 }}
          args:
            - {{ $command }}
            - --namespace={{ .Release.Namespace }}
            {{- if $limits }}
            - --require-policy
            {{- end }}
            {{- if and $limits $headRoom }}
            - --head-room
            {{- end }}
            {{- if $headRoom }}
            - --interval={{ .Values.headRoom.interval | default "15s" }}
            {{- with .Values.headRoom.nodeSelector }}
            - {{ printf "--node-selector=%s" (kindIs "string" . | ternary . (toJson .)) | quote }}
            {{- end }}
            {{- end }}
            - "--host=::"
            - --metrics-port=8080
          ports:
            - {name: metrics, containerPort: 8080}
          startupProbe:
            httpGet: {path: /healthz, port: metrics}
            periodSeconds: 2
            timeoutSeconds: 2
            failureThreshold: 150
          readinessProbe:
            httpGet: {path: /readyz, port: metrics}
            periodSeconds: 5
            timeoutSeconds: 5
          livenessProbe:
            httpGet: {path: /healthz, port: metrics}
            periodSeconds: 10
            timeoutSeconds: 5
            failureThreshold: 6 # A node that is short of CPU must not restart it within a minute.
          resources: {{ ($limits | empty | ternary (.Values.headRoom).resources (.Values.controller).resources) | default $resources | toJson }}
---
apiVersion: v1
kind: Service
metadata: {{ toJson $metadata }}
spec:
  ipFamilyPolicy: PreferDualStack
  selector: {{ toJson $selector }}
  ports:
    - {name: metrics, port: 8080, targetPort: metrics}
{{- if .Values.serviceMonitor.enabled }}
---
apiVersion: monitoring.coreos.com/v1
kind: ServiceMonitor
metadata:
  name: {{ $fullName }}
  namespace: {{ .Release.Namespace | quote }}
  labels: {{ merge (dict) $labels .Values.serviceMonitor.labels | toJson }}
spec:
  selector:
    matchLabels: {{ toJson $selector }}
  endpoints:
    - port: metrics
      interval: {{ .Values.serviceMonitor.interval }}
{{- end }}
{{- end }}
