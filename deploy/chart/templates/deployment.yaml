{{- if include "podfit.enabled" . }}
{{- $secret := include "podfit.mountedSecret" . }}
{{- $https := (.Values.ports).https | default 8443 }}
{{- $metrics := (.Values.ports).metrics | default 8080 }}
{{- if eq (int $https) (int $metrics) }}
{{- fail "ports.https and ports.metrics must differ" }}
{{- end }}
apiVersion: apps/v1
kind: Deployment
metadata:
  name: podfit
  {{- include "podfit.metadata" . | nindent 2 }}
spec:
  replicas: {{ int .Values.replicas }}
  strategy:
    {{- if .Values.hostNetwork }}
    # The ports are the node's, so an extra replica might find no node to start on.
    rollingUpdate: {maxUnavailable: 1, maxSurge: 0}
    {{- else }}
    rollingUpdate: {maxUnavailable: 0, maxSurge: 1}
    {{- end }}
  selector:
    matchLabels:
      {{- include "podfit.selector" . | nindent 6 }}
  template:
    metadata:
      labels:
        {{- merge (include "podfit.labels" . | fromYaml) .Values.podLabels | toYaml | nindent 8 }}
      {{- with .Values.podAnnotations }}
      annotations:
        {{- toYaml . | nindent 8 }}
      {{- end }}
    spec:
      serviceAccountName: podfit
      enableServiceLinks: false
      {{- if .Values.hostNetwork }}
      hostNetwork: true
      {{- end }}
      {{- include "podfit.podOptions" . | nindent 6 }}
      topologySpreadConstraints:
        - topologyKey: kubernetes.io/hostname
          maxSkew: 1
          whenUnsatisfiable: ScheduleAnyway
          matchLabelKeys: [pod-template-hash]
          labelSelector:
            matchLabels:
              {{- include "podfit.selector" . | nindent 14 }}
      containers:
        - name: podfit
          {{- include "podfit.containerOptions" . | nindent 10 }}
          args:
            - serve
            - "--host=::"
            - --port={{ $https }}
            - --metrics-port={{ $metrics }}
            - --require-policy
            - --namespace={{ .Release.Namespace }}
            - --service=podfit
            - --failure-policy={{ .Values.failurePolicy }}
            {{- if eq .Values.failurePolicy "Fail" }}
            - --register-delay=5s
            {{- end }}
            {{- with .Values.namespaceSelector }}
            - {{ printf "--namespace-selector=%s" (toJson .) | quote }}
            {{- end }}
            {{- if not (include "podfit.binds" .) }}
            - --no-bind
            {{- end }}
            {{- if .Values.skipSizedPods }}
            - --skip-sized-pods
            {{- end }}
            {{- if $secret }}
            - --tls-cert=/etc/podfit/tls/tls.crt
            - --tls-key=/etc/podfit/tls/tls.key
            {{- else }}
            - --cert-lifetime={{ .Values.tls.certLifetime }}
            - --ca-lifetime={{ .Values.tls.caLifetime }}
            {{- end }}
            {{- if .Values.tls.clientCAConfigMap }}
            - --client-ca=/etc/podfit/client-ca/ca.crt
            {{- end }}
          ports:
            - {name: https, containerPort: {{ $https }}}
            - {name: metrics, containerPort: {{ $metrics }}}
          # On a node that is short of CPU, a start can take minutes, and a restart only adds to it.
          startupProbe:
            httpGet: {path: /healthz, port: metrics}
            periodSeconds: 2
            timeoutSeconds: 2
            failureThreshold: 150
          readinessProbe:
            httpGet: {path: /readyz, port: metrics}
            periodSeconds: 2
            timeoutSeconds: 2
          livenessProbe:
            httpGet: {path: /healthz, port: metrics}
            periodSeconds: 10
            timeoutSeconds: 5
            failureThreshold: 6 # A node that is short of CPU must not restart it within a minute.
          resources: {{ toJson .Values.resources }}
          volumeMounts:
            - {name: tmp, mountPath: /tmp}
            {{- if $secret }}
            - {name: tls, mountPath: /etc/podfit/tls, readOnly: true}
            {{- end }}
            {{- if .Values.tls.clientCAConfigMap }}
            - {name: client-ca, mountPath: /etc/podfit/client-ca, readOnly: true}
            {{- end }}
            {{- range .Values.extraVolumeMounts }}
            - {{ toJson . }}
            {{- end }}
      volumes:
        # OpenSSL loads keys only from files. In memory, they never reach the node's disk.
        - name: tmp
          emptyDir: {medium: Memory, sizeLimit: 4Mi}
        {{- if $secret }}
        - name: tls
          secret: {secretName: {{ $secret | quote }}}
        {{- end }}
        {{- with .Values.tls.clientCAConfigMap }}
        - name: client-ca
          configMap: {name: {{ . | quote }}}
        {{- end }}
        {{- range .Values.extraVolumes }}
        - {{ toJson . }}
        {{- end }}
{{- end }}
