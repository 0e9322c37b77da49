# false installs nothing. For a parent chart's `condition: podfit.enabled`.
enabled: true

podfit:
  # audit: change nothing, only warn. warn: inject, but only warn. enforce. off.
  # Not enforce at first, because default requests can strand pods on a full cluster.
  mode: audit

# The other settings, by their ConfigMap keys. For example:
#   launch.container.memory.resource.request: 128Mi
policy: {}
# The same as text, for --set-file policyFile=FILE.
# A key in `policy` wins.
policyFile: ""

# The image is not published: build deploy/Dockerfile and push it to a registry of yours.
image:
  repository: podfit
  tag: "" # the chart's appVersion
  pullPolicy: IfNotPresent
imagePullSecrets: []

webhooks:
  # false is the emergency brake: it removes both webhook configurations, so podfit is not called,
  # and the controller. Head room goes on.
  enabled: true
# What happens to a pod when no replica answers: Ignore admits it as it is, Fail refuses it.
failurePolicy: Ignore
# A namespace must match this label selector too. kube-system, podfit's own namespace and those
# labelled podfit.io/mode=off are always left out.
namespaceSelector: {}
# Save the mutating call for pods that have all their limits. A container that a later webhook adds
# to such a pod then goes unsized.
skipSizedPods: false
# A FlowSchema and a small priority level for podfit's calls at binding. Without them, a burst from
# a scheduler that runs as a ServiceAccount can starve those calls.
flowControl:
  enabled: true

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

# For an API server that cannot reach pods' addresses. The ports must then be free on the node.
hostNetwork: false
# Of the pods. The Service has 443 and 8080, whatever these are.
ports:
  https: 8443
  metrics: 8080

replicas: 2
resources:
  requests:
    cpu: 100m
    memory: 128Mi
  # No CPU limit: throttling podfit would delay every pod in the cluster.
  limits:
    memory: 1Gi # for the largest reviews; see docs/speed.md for the usual need
# So that podfit starts on a full cluster, and is among the last to be evicted.
priorityClassName: system-cluster-critical
# With a system priority, add the ResourceQuota that GKE requires for it.
resourceQuota: true
# No user is named: the image has its own, and OpenShift assigns one.
podSecurityContext:
  runAsNonRoot: true
  seccompProfile:
    type: RuntimeDefault
securityContext:
  allowPrivilegeEscalation: false
  readOnlyRootFilesystem: true
  capabilities:
    drop: [ALL]
nodeSelector: {}
tolerations: []
affinity: {}
podAnnotations: {}
podLabels: {}
commonLabels: {} # for every object
# Lists, written as in a pod's spec.
extraEnv: []
extraVolumes: []
extraVolumeMounts: []

# Counts the containers that are limited, and resizes new pods that the webhook missed. It shares the
# image and the scheduling options above, but has its own rights.
controller:
  enabled: true
  resources:
    requests:
      cpu: 50m
      memory: 128Mi
    limits:
      memory: 512Mi

# The controller's second job: offer podfit.io/head-room on nodes. It needs metrics-server.
headRoom:
  enabled: false
  nodeSelector: {} # the nodes that take part, as labels or as a whole label selector; by default, all
  interval: 15s # how often to read memory use
  # Used only with controller.enabled=false, when head room runs alone.
  resources:
    requests:
      cpu: 50m
      memory: 128Mi
    limits:
      memory: 512Mi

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
