{{- if include "podfit.enabled" . }}
{{- $labels := include "podfit.labels" . | fromYaml }}
{{- if .Values.serviceMonitor.enabled }}
---
apiVersion: monitoring.coreos.com/v1
kind: ServiceMonitor
metadata:
  name: podfit
  namespace: {{ .Release.Namespace | quote }}
  labels: {{ merge (dict) $labels .Values.serviceMonitor.labels | toJson }}
spec:
  selector:
    matchLabels:
      {{- include "podfit.selector" . | nindent 6 }}
  endpoints:
    - port: metrics
      interval: {{ .Values.serviceMonitor.interval }}
{{- end }}
{{- if .Values.alerts.enabled }}
---
apiVersion: monitoring.coreos.com/v1
kind: PrometheusRule
metadata:
  name: podfit
  namespace: {{ .Release.Namespace | quote }}
  labels: {{ merge (dict) $labels .Values.alerts.labels | toJson }}
spec:
  groups:
    {{- range (.Files.Get "files/alerts.yaml" | fromYaml).groups }}
    {{- if or (ne .name "podfit-controller") (include "podfit.isOn" ($.Values.controller).enabled) }}
    {{- list . | toYaml | nindent 4 }}
    {{- end }}
    {{- end }}
{{- end }}
{{- if .Values.dashboard.enabled }}
---
apiVersion: v1
kind: ConfigMap
metadata:
  name: podfit-dashboard
  namespace: {{ .Release.Namespace | quote }}
  labels: {{ merge (dict) $labels .Values.dashboard.labels | toJson }}
data:
  podfit.json: |
    {{- .Files.Get "files/dashboard.json" | nindent 4 }}
{{- end }}
{{- end }}
