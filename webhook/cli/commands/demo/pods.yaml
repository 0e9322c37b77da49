metadata:
  name: worker
  annotations: {about: "states no memory, and could run on any node"}
spec:
  tolerations: [{key: pool, value: batch}]
  containers: [{name: app}]
---
metadata:
  name: web
  annotations: {about: can use only the general nodes}
spec:
  containers: [{name: app}]
---
metadata:
  name: api
  annotations: {about: each limit allows for the other container}
spec:
  containers:
    - {name: app, resources: {requests: {memory: 4Gi}}}
    - {name: log}
---
metadata:
  name: cache
  annotations: {about: too large for the nodes that it can use}
spec:
  containers:
    - {name: app, resources: {limits: {memory: 20Gi}}}
---
metadata:
  name: training
  annotations: {about: "as large, but tolerates the batch node"}
spec:
  tolerations: [{key: pool, value: batch}]
  containers:
    - {name: app, resources: {requests: {memory: 20Gi}}}
---
metadata:
  name: greedy
  annotations: {about: its limit could starve the kubelet}
spec:
  containers:
    - {name: app, resources: {requests: {memory: 1Gi}, limits: {memory: 16Gi}}}
---
metadata:
  name: render
  annotations: {about: its node pool may yet be started}
spec:
  nodeSelector: {pool: gpu}
  containers:
    - {name: app, resources: {limits: {memory: 100Gi}}}
