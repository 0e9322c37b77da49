apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
metadata: {name: equal}
spec:
  matchConstraints: {resourceRules: [{apiGroups: [""], apiVersions: [v1], resources: [pods], operations: [CREATE]}]}
  validations:
    - expression: "object.spec.containers.all(c, c.resources.?limits.?memory == c.resources.?requests.?memory)"
      message: a memory request must equal its limit
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicyBinding
metadata: {name: equal}
spec: {policyName: equal, validationActions: [Deny], matchResources: {namespaceSelector: {matchLabels: {equal: "on"}}}}
