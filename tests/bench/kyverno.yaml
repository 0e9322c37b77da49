# A peer that writes podfit's values for these pods, and applies its `fit` and `limit` rules.
# It is given a 16Gi node's ceiling ready-made, and leaves init containers out, so it does less.
apiVersion: kyverno.io/v1
kind: ClusterPolicy
metadata:
  name: memory
  annotations: {pod-policies.kyverno.io/autogen-controllers: none}
spec:
  rules:
    - name: size
      match: &pods {any: [{resources: {kinds: [Pod]}}]}
      context: &demand
        - name: demand
          variable:
            jmesPath: sum(request.object.spec.containers[].not_null(resources.requests.memory, '64Mi'))
      mutate:
        foreach:
          - list: request.object.spec.containers
            patchStrategicMerge:
              spec:
                containers:
                  - name: "{{ element.name }}"
                    resources:
                      requests:
                        memory: "{{ element.resources.requests.memory || '64Mi' }}"
                      limits:
                        memory: "{{ element.resources.limits.memory || add(subtract('14744Mi', demand), element.resources.requests.memory || '64Mi') }}"
    - name: fit-and-limit
      match: *pods
      context: *demand
      validate:
        failureAction: Enforce
        message: the pod fits no node, or a limit is above the ceiling
        deny:
          conditions:
            any:
              - {key: "{{ demand }}", operator: GreaterThan, value: 14744Mi}
              - key: "{{ request.object.spec.containers[].resources.limits.memory.divide(@, '14744Mi') | max(@) }}"
                operator: GreaterThan
                value: 1
