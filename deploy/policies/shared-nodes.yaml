# Many pods on each node. A limit of the whole node is seldom reached there, because the node runs
# out first. This stops a container at a quarter of its node's ceiling, or at its request if that
# is more. It also kills a healthy one that needs more, so first run `podfit audit --policy` on it.
podfit.limit.max: 25%
