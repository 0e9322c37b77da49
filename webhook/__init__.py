"""Everything in podfit that touches the world: the server, the cluster, files and terminals."""
