{{/* Names are fixed, since a cluster has one podfit. */}}
{{- define "podfit.selector" -}}
app.kubernetes.io/name: podfit
app.kubernetes.io/instance: {{ .Release.Name | quote }}
{{- end }}

{{- define "podfit.labels" -}}
{{ include "podfit.selector" . }}
app.kubernetes.io/version: {{ .Chart.AppVersion | quote }}
app.kubernetes.io/managed-by: {{ .Release.Service }}
{{- end }}

{{- define "podfit.metadata" -}}
namespace: {{ .Release.Namespace | quote }}
labels:
  {{- include "podfit.labels" . | nindent 2 }}
{{- end }}

{{- define "podfit.subjects" -}}
subjects:
  - kind: ServiceAccount
    name: podfit
    namespace: {{ .Release.Namespace | quote }}
{{- end }}

{{/* YAML reads a bare `off` as false. */}}
{{- define "podfit.mode" -}}
{{ .Values.podfit.mode | default "off" }}
{{- end }}

{{/* The Secret to mount; empty where podfit makes its own certificates. */}}
{{- define "podfit.mountedSecret" -}}
{{- if and .Values.tls.existingSecret .Values.tls.certManager.enabled }}
{{- fail "set tls.existingSecret or tls.certManager.enabled, not both" }}
{{- end }}
{{- .Values.tls.certManager.enabled | ternary "podfit-serving-cert" .Values.tls.existingSecret }}
{{- end }}
