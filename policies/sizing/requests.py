"""The request that a container gets if its author wrote none."""

from policies.cluster import Cluster, Namespace
from policies.findings import Finding
from policies.nodes.placement import Placement
from policies.pod import Container, Pod, peak
from policies.quantity import MIB, round_down, show
from policies.text import containers_named

# The built-in kinds that an HPA can scale. Any other is taken to give its name to what it makes.
_SCALABLE = ("Deployment", "ReplicaSet", "StatefulSet", "ReplicationController")


def is_scaled_on_memory(pod: Pod, namespace: Namespace) -> bool:
    """Whether an HPA divides this pod's use of memory by its request."""
    scaled = namespace.scaled_on_memory
    if not scaled or not pod.owner_name:
        return False
    # A Deployment, like others that keep revisions, adds a suffix to its name for each.
    revision_of = pod.owner_name.rpartition("-")[0]
    return any(
        kind == pod.owner_kind or kind not in _SCALABLE for kind in scaled.get(pod.owner_name, ())
    ) or (
        pod.owner_kind in ("ReplicaSet", "ReplicationController")
        and any(
            kind == "Deployment" or kind not in _SCALABLE for kind in scaled.get(revision_of, ())
        )
    )


def filled_in(
    written: list[Container], sent: list[Container], default: int | None
) -> list[int | None]:
    """Each container's request: its author's, else podfit's earlier one, else the default."""
    requests: list[int | None] = []
    later = 0  # what the containers that keep running request, from here to the end of the list
    for at in range(len(written) - 1, -1, -1):
        container = written[at]
        request = container.request
        if request is None:
            request = sent[at].request
            if request is None:
                request = default
                if default and container.role == "init":
                    # With no more than this, the init container does not raise the pod's demand.
                    request = min(default, round_down(later, MIB))
            if request and container.limit and request > container.limit:
                request = container.limit
        if request and container.role != "init":
            later += request
        requests.append(request)
    requests.reverse()
    return requests


def without_defaults(
    written: Pod, demand: int, placement: Placement, cluster: Cluster
) -> tuple[list[int | None], Finding] | None:
    """Requests of 0 in place of podfit's, if those are what would keep the pod off every node."""
    containers = written.containers
    requests = filled_in(containers, containers, 0)
    written_demand = peak(containers, requests) + written.overhead
    if written_demand == demand:
        return None
    pool_node = cluster.pools.largest(written, written.cpu)
    if pool_node and not placement.fitting(written_demand):
        most = pool_node.memory.requestable  # the pod needs a new node whatever podfit does
    elif placement.with_cpu:
        most = placement.index.requestable.top(placement.with_cpu).requestable
    else:
        return None
    if demand <= most:
        return None
    names = [container.name for container in containers if container.request is None]
    message = (
        f"memory request 0 is set for {containers_named(names)}: the default would bring the pod "
        f"to {show(demand)}, and its largest node can take {show(most)}. Set a request."
    )
    return requests, Finding("sizing", message, container=names[0])
