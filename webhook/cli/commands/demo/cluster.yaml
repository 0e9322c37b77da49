# Two general nodes, and a large one that only batch pods may use.
apiVersion: v1
kind: NodeList
items:
  - metadata: {name: general-1, labels: {pool: general}}
    status: &general
      capacity: {cpu: 4, memory: 15731Mi}
      allocatable: {cpu: 3920m, memory: 14811Mi}
  - metadata: {name: general-2, labels: {pool: general}}
    status: *general
  - metadata: {name: batch-1, labels: {pool: batch}}
    spec:
      taints: [{key: pool, value: batch, effect: NoSchedule}]
    status:
      capacity: {cpu: 16, memory: 63258Mi}
      allocatable: {cpu: 15890m, memory: 61110Mi}
