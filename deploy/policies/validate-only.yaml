# Never change a pod. Require a request and a limit on each container, and check both.
podfit.missing: reject
