{{- if include "podfit.enabled" . }}
{{- $policy := include "podfit.policy" . | fromJson }}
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
  {{- else if has $key (list "podfit.node.shapes" "podfit.exempt") }}
  {{ $key | quote }}: |
    {{- toYaml ($value | default list) | nindent 4 }}
  {{- else if kindIs "slice" $value }}
  {{- $items := list }}
  {{- range $value }}{{ $items = append $items (include "podfit.text" .) }}{{ end }}
  {{ $key | quote }}: {{ join "," $items | quote }}
  {{- else if not (kindIs "invalid" $value) }}
  {{ $key | quote }}: {{ toJson $value | quote }}
  {{- end }}
  {{- end }}
{{- end }}
