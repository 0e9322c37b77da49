podfit:
  # audit: change nothing, only warn. warn: inject, but only warn. enforce. off.
  # Not enforce at first, because default requests can strand pods on a full cluster.
  mode: audit

# The other settings, by their ConfigMap keys. For example:
#   launch.container.memory.resource.request: 64Mi
policy: {}
# The same as text, for --set-file policyFile=deploy/policies/general-purpose.yaml.
# A key in `policy` wins.
policyFile: ""

# The image is not published: build deploy/Dockerfile and push it to a registry of yours.
image:
  repository: podfit
  tag: "" # the chart's appVersion
  pullPolicy: IfNotPresent
imagePullSecrets: []

# What happens to a pod when no replica answers: Ignore admits it as it is, Fail refuses it.
failurePolicy: Ignore
# A namespace must match this label selector too. kube-system, podfit's own namespace and those
# labelled podfit.io/mode=off are always left out.
namespaceSelector: {}
# Save the mutating call for pods that have all their limits. A container that a later webhook adds
# to such a pod then goes unsized.
skipSizedPods: false

tls:
  # Of podfit's own certificates, which it uses unless one of the next two is set.
  certLifetime: 90d
  caLifetime: 3650d
  # A Secret with tls.crt, tls.key and ca.crt, for podfit.<namespace>.svc.
  existingSecret: ""
  certManager:
    enabled: false
    issuerRef: {} # by default, a CA made for podfit
  # A ConfigMap with ca.crt. If set, callers need a client certificate from that CA.
  clientCAConfigMap: ""

replicas: 2
resources:
  requests:
    cpu: 100m
    memory: 128Mi
  # No CPU limit: throttling podfit would delay every pod in the cluster.
  limits:
    memory: 1Gi # for the largest reviews; see docs/speed.md for the usual need
priorityClassName: ""
nodeSelector: {}
tolerations: []
affinity: {}
podAnnotations: {}
podLabels: {}

# These two need the Prometheus Operator's CRDs.
serviceMonitor:
  enabled: false
  interval: 30s
  labels: {}
alerts:
  enabled: false
  labels: {}
# A ConfigMap for Grafana's dashboard sidecar.
dashboard:
  enabled: false
  labels:
    grafana_dashboard: "1"
