"""Sizing a pod when it is created, and its node is not known yet.

`sent` is the pod as it came, and `written` the same without the values that podfit gave it before.
They differ after another webhook's turn, and for a copy of a stored pod. A copy is valid as it
stands and must stay so, whatever has changed since: so podfit keeps its earlier requests if it can,
and where it may add nothing, it only lowers its earlier limits.
"""

from policies.cluster import Cluster
from policies.findings import Finding
from policies.nodes.placement import place
from policies.overrides import Effective
from policies.pod import SIZED_ANNOTATION, Pod, peak, qos_class
from policies.quantity import show
from policies.sizing.derivation import Derivations
from policies.sizing.limits import exceeds, largest_ceiling, limit_basis, limits_on
from policies.sizing.record import recorded_values, with_record
from policies.sizing.requests import filled_in, is_scaled_on_memory, without_defaults
from policies.sizing.restraint import governor, takes_limits
from policies.sizing.withdrawal import as_written
from policies.text import containers_named, quote

_REFUSED = "so any added value could get the pod refused"


def withdraw(sent: Pod, cluster: Cluster, effective: Effective) -> tuple[Pod, list[Finding]]:
    """The pod as written, also where a webhook scaled podfit's limit up along with a request."""
    written = as_written(sent)
    recorded = recorded_values(sent)
    changed = [c for c in written.containers if c.limit and recorded.get(c.name, (0, 0))[1]]
    largest = changed and largest_ceiling(
        place(sent, cluster.index, effective.node_memory), effective
    )
    if not largest:
        return written, []
    findings = [
        Finding(
            "sizing",
            f"the memory limit of container {quote(each.name)} is sized afresh: "
            f"podfit set it, and it was raised to {show(each.limit or 0)}, above the ceiling.",
            container=each.name,
        )
        for each in changed
        if exceeds(each, largest.ceilings[effective.policy])
    ]
    return as_written(sent, {each.container or "": True for each in findings}), findings


def size(
    sent: Pod,
    written: Pod,
    cluster: Cluster,
    effective: Effective,
    derivations: Derivations | None,
    *,
    daemon: bool,
) -> tuple[Pod, list[Finding]]:
    """Fill in each missing request and limit, and record them."""
    for container in written.containers:
        if not container.limit or container.request is None:
            break
    else:
        return written, []
    namespace, settings = effective.namespace, effective.settings
    limited = takes_limits(written, cluster, effective)
    injects = effective.policy != "NO_LIMIT" and settings.missing == "inject"
    if written.pod_level:
        cause = f"it has pod-level resources, {_REFUSED}"
        return written, _unlimited(written, cause) if injects and limited else []
    governed = governor(sent, namespace) if namespace.limit_ranges or namespace.quotas else None

    default: int | None = effective.request
    if governed or not injects:
        default = None
    elif daemon or written.node_name or is_scaled_on_memory(written, namespace):
        # No scheduler finds these a node with memory to spare; or an HPA would scale by the guess.
        default = 0
    requests = filled_in(written.containers, sent.containers, default)
    demand = peak(written.containers, requests) + written.overhead
    placement = place(written, cluster.index, effective.node_memory)
    findings = []
    # A LimitRange or a quota may need each value that a copy came with.
    needs_values = sent is not written and bool(governed or namespace.limit_ranges)
    crowded = not placement.with_cpu & placement.index.requestable.at_least(demand)
    may_lower = crowded and default is not None and not needs_values
    if may_lower and (lowered := without_defaults(written, demand, placement, cluster)):
        requests, finding = lowered
        demand = peak(written.containers, requests) + written.overhead
        findings.append(finding)

    node = limit_basis(placement, demand, effective) if limited else None
    if node:
        floor = settings.limit_floor
        if floor > node.ceilings[effective.policy]:
            largest = largest_ceiling(placement, effective) or node
            floor = min(floor, largest.ceilings[effective.policy])
        earlier = sent.containers if default is None else None
        limits = limits_on(node, written, requests, floor, effective, derivations, earlier)
    else:
        limits = [each.limit for each in (sent if needs_values else written).containers]

    sized = with_record(written, requests, limits, effective.policy, node.size if node else None)
    if sized is None:
        cause = f"its annotations leave no space for {SIZED_ANNOTATION}"
        return written, _unlimited(written, cause)
    if injects and limited and governed:
        findings += _unlimited(sized, f"{governed} applies, {_REFUSED}")
    elif injects and limited and not node:
        # A pod that is waiting for a node gets its limits when it is bound to one.
        waiting = not written.node_name and not placement.schedulable(demand)
        if not (waiting and cluster.sizes_at_binding and qos_class(sized) != "BestEffort"):
            findings += _unlimited(sized, "no known node has the memory and CPU to size one by")
    return sized, findings


def _unlimited(pod: Pod, cause: str) -> list[Finding]:
    names = [container.name for container in pod.containers if not container.limit]
    if not names or (pod.pod_level and pod.pod_level.limit):
        return []
    message = f"no memory limit is set for {containers_named(names)}: {cause}."
    return [Finding("sizing", message, container=names[0])]
