# Node pools that may be empty. With shapes declared, podfit rejects what no pool could ever hold,
# autoscaler or not, so list every pool. `podfit nodes -o shapes` prints those that are running.
launch.container.memory.resource.request: 64Mi
podfit.node.shapes: |
  - name: general
    memory: 16Gi
    cpu: 4
    labels: {pool: general}
  - name: gpu
    memory: 64Gi
    cpu: 16
    labels: {pool: gpu}
    taints: [{key: nvidia.com/gpu, effect: NoSchedule}]
    resources: {nvidia.com/gpu: 1}
