# Many small pods on shared nodes. A small default request keeps them from being stranded.
launch.container.memory.resource.request: 64Mi
