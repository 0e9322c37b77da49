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
apiVersion: v1
kind: ConfigMap
metadata:
  name: podfit-policy
  {{- include "podfit.metadata" . | nindent 2 }}
data:
  podfit.mode: {{ include "podfit.mode" . | quote }}
  {{- range $key, $value := $policy }}
  {{- if kindIs "string" $value }}
  {{ $key | quote }}: {{ $value | quote }}
  {{- else if eq $key "podfit.node.shapes" }}
  {{ $key | quote }}: |
    {{- toYaml ($value | default list) | nindent 4 }}
  {{- else if kindIs "slice" $value }}
  {{ $key | quote }}: {{ join "," $value | quote }}
  {{- else if not (kindIs "invalid" $value) }}
  {{ $key | quote }}: {{ toJson $value | quote }}
  {{- end }}
  {{- end }}
