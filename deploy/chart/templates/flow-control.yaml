{{- /*
A binding holds its seat in API Priority and Fairness while it waits for podfit. A scheduler that
runs as a ServiceAccount is in podfit's own level, so in a burst it would hold every seat that
podfit's calls wait for. Only those calls get a level of their own: not the watches or the controller.
*/}}
{{- if and (include "podfit.enabled" .) (include "podfit.binds" .) (include "podfit.isOn" (.Values.flowControl).enabled) }}
apiVersion: flowcontrol.apiserver.k8s.io/v1
kind: PriorityLevelConfiguration
metadata:
  name: podfit
  labels:
    {{- include "podfit.labels" . | nindent 4 }}
spec:
  type: Limited
  limited:
    nominalConcurrencyShares: 20
    lendablePercent: 0 # Lent seats come back only after a burst.
    limitResponse:
      type: Queue
      queuing: {queues: 8, handSize: 8, queueLengthLimit: 100}
---
apiVersion: flowcontrol.apiserver.k8s.io/v1
kind: FlowSchema
metadata:
  name: podfit
  labels:
    {{- include "podfit.labels" . | nindent 4 }}
spec:
  priorityLevelConfiguration: {name: podfit}
  matchingPrecedence: 700
  rules:
    - subjects:
        - kind: ServiceAccount
          serviceAccount: {name: podfit, namespace: {{ .Release.Namespace | quote }} }
      resourceRules:
        - {apiGroups: [""], resources: [pods/resize], verbs: [get, patch], namespaces: ["*"]}
        - {apiGroups: [""], resources: [nodes], verbs: [get], clusterScope: true}
{{- end }}
