{{/*
`helm upgrade --reuse-values` replaces values.yaml with that of the installed release. So each value
that an earlier release lacked may be absent, and has its default in the templates as well.
*/}}

{{/* "true" for a switch that is on unless it is set to false. */}}
{{- define "podfit.isOn" -}}
{{- if ne (toString .) "false" }}true{{ end }}
{{- end }}

{{- define "podfit.enabled" -}}
{{ include "podfit.isOn" .Values.enabled }}
{{- end }}

{{/* A value as text. helm reads each number as a float, and would print 20270102 as 2.0270102e+07. */}}
{{- define "podfit.text" -}}
{{- if kindIs "string" . }}{{ . }}{{ else if not (kindIs "invalid" .) }}{{ toJson . }}{{ end }}
{{- end }}

{{/* Names are fixed, since a cluster has one podfit. */}}
{{- define "podfit.selector" -}}
app.kubernetes.io/name: podfit
app.kubernetes.io/instance: {{ .Release.Name | quote }}
{{- end }}

{{- define "podfit.labels" -}}
{{- $labels := include "podfit.selector" . | fromYaml }}
{{- $_ := set $labels "app.kubernetes.io/version" .Chart.AppVersion }}
{{- $_ := set $labels "app.kubernetes.io/managed-by" .Release.Service }}
{{- merge $labels (.Values.commonLabels | default dict) | toYaml }}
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

{{/* The fields of a pod's spec that all of podfit's pods share. */}}
{{- define "podfit.podOptions" -}}
{{- $restricted := dict "runAsNonRoot" true "seccompProfile" (dict "type" "RuntimeDefault") -}}
securityContext: {{ .Values.podSecurityContext | default $restricted | toJson }}
{{- range $key, $value := pick .Values "imagePullSecrets" "priorityClassName" "nodeSelector" "tolerations" "affinity" }}
{{- if $value }}
{{ $key }}: {{ toJson $value }}
{{- end }}
{{- end }}
{{- end }}

{{/* The same for a container. */}}
{{- define "podfit.containerOptions" -}}
{{- $restricted := dict "allowPrivilegeEscalation" false "readOnlyRootFilesystem" true "capabilities" (dict "drop" (list "ALL")) -}}
image: "{{ .Values.image.repository }}:{{ include "podfit.text" .Values.image.tag | default .Chart.AppVersion }}"
imagePullPolicy: {{ .Values.image.pullPolicy }}
securityContext: {{ .Values.securityContext | default $restricted | toJson }}
{{- with .Values.extraEnv }}
env:
  {{- range . }}
  {{- $text := hasKey . "value" | ternary (dict "value" (include "podfit.text" .value)) dict }}
  - {{ merge $text . | toJson }}
  {{- end }}
{{- end }}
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

{{/* The settings from policyFile and policy, as JSON. */}}
{{- define "podfit.policy" -}}
{{- $policy := fromYaml .Values.policyFile }}
{{- if hasKey $policy "Error" }}
{{- fail (printf "policyFile is not a YAML mapping: %s" $policy.Error) }}
{{- end }}
{{- if hasKey $policy "kind" }}
{{- $policy = $policy.data | default dict }}
{{- end }}
{{- range $key, $value := .Values.policy }}
{{- $_ := set $policy $key $value }}
{{- end }}
{{- if hasKey $policy "podfit.mode" }}
{{- fail "take podfit.mode out of the policy, and use --set podfit.mode=... instead" }}
{{- end }}
{{- range $key, $_ := $policy }}
{{- if not (has $key ($.Files.Lines "files/policy-keys.txt")) }}
{{- fail (printf "the policy has the unknown key %q; docs/policy.md lists the keys" $key) }}
{{- end }}
{{- end }}
{{- toJson $policy }}
{{- end }}

{{/* "true" if limits are sized at binding, which is all that podfit needs rights on pods for. */}}
{{- define "podfit.binds" -}}
{{- $basis := get (include "podfit.policy" . | fromJson) "podfit.limit.basis" | toString | trim | lower }}
{{- if not (has $basis (list "largest" "smallest")) }}true{{ end }}
{{- end }}
