{{- /*
podfit fills these in. Helm owns the empty shells, so that uninstalling removes them, GitOps sees no
drift, and the server needs no right to create anything.
*/}}
{{- range list "MutatingWebhookConfiguration" "ValidatingWebhookConfiguration" }}
---
apiVersion: admissionregistration.k8s.io/v1
kind: {{ . }}
metadata:
  name: podfit
  labels:
    {{- include "podfit.labels" $ | nindent 4 }}
{{- end }}
{{- if not (include "podfit.mountedSecret" .) }}
---
apiVersion: v1
kind: Secret
metadata:
  name: podfit-tls
  {{- include "podfit.metadata" . | nindent 2 }}
type: Opaque
{{- end }}
