"""The request that a container gets if its author wrote none."""

from collections.abc import Collection

from policies.context import PodContext
from policies.findings import Finding
from policies.nodes.placement import Placement
from policies.nodes.pools import PoolIndex
from policies.pod import memory_demand, peak
from policies.quantity import MIB, round_down, show
from policies.sizing.draft import Draft
from policies.special_cases.table import Action
from policies.text import containers_named


def fill_requests(draft: Draft, context: PodContext, may: Collection[Action]) -> None:
    """Give the default to each container that has no request. podfit's earlier ones stay."""
    default = context.default_request if "guess requests" in may else 0
    later = 0  # what the containers that keep running request, from here to the end of the list
    for each in reversed(draft.containers):
        written = each.written
        if each.request is None and "add requests" in may:
            # With no more than `later`, an init container does not raise the pod's demand.
            is_init = written.role == "init"
            each.request = min(default, round_down(later, MIB)) if is_init else default
        if written.request is None and each.request and written.limit:
            each.request = min(each.request, written.limit)
        if each.request and written.role != "init":
            later += each.request
    requests = [each.request for each in draft.containers]
    draft.demand = peak(draft.written.containers, requests) + draft.written.overhead


def lower_requests_to_fit(draft: Draft, placement: Placement, pools: PoolIndex) -> list[Finding]:
    """Make podfit's requests 0, if they are what would keep the pod off every node."""
    written, demand = draft.written, draft.demand
    index, nodes = placement.index, placement.with_cpu
    if index.daemon_memory.leaving(demand, nodes & index.requestable.at_least(demand)):
        return []
    pool_node = pools.largest(written, written.cpu)
    if pool_node and not placement.fitting(memory_demand(written)):
        # The pod needs a new node whatever podfit does.
        most = min(pool_node.memory.requestable, pool_node.capacity)
    elif nodes:
        left = index.daemon_memory.roomiest(nodes).left
        most = min(index.requestable.top(nodes).requestable, left)
    else:
        return []
    if demand <= max(most, memory_demand(written)):
        return []
    own = [each for each in draft.containers if each.written.request is None]
    for each in own:
        each.request = 0
    draft.demand = memory_demand(written)
    names = [each.written.name for each in own]
    message = (
        f"memory request 0 is set for {containers_named(names)}: the default would bring the pod "
        f"to {show(demand)}, and its largest node can take {show(most)}. Set a request."
    )
    return [Finding("sizing", message, container=names[0])]
