"""The reasons behind a decision, in words: which nodes were ruled out, and the arithmetic."""

from collections.abc import Iterable, Iterator, Mapping
from itertools import islice

from msgspec.structs import replace

from policies.context import Exemption, PodContext
from policies.judging import wording
from policies.judging.case import Case, case_of
from policies.judging.fit import beyond_reckoning, fit
from policies.judging.uncertainty import no_bound
from policies.modes import Policy
from policies.nodes.free_capacity import FreeCapacity
from policies.nodes.index import NodeIndex
from policies.nodes.nodeset import NodeSet, positions
from policies.nodes.placement import ruled_out
from policies.nodes.pool_bounds import PoolNode
from policies.nodes.reserves import MemoryBreakdown
from policies.pod import Pod
from policies.quantity import show, spell
from policies.sizing.draft import Derivation
from policies.sizing.limits import largest_ceiling
from policies.special_cases.table import Match
from policies.text import count, quote

_NAMES_SHOWN = 5

EXEMPTIONS: dict[Exemption, str] = {
    "namespace": "podfit never touches this namespace",
    "off": "the mode is off",
    "listed": "podfit.exempt lists it",
    "mirror": "it is a static pod",
    "fargate": "it runs on Fargate",
    "invalid": "the API server would refuse it",
}
WHY_REQUEST_0 = (
    "podfit sets memory request 0, because an HPA scales this workload by its use of memory as a "
    "share of the request, so a guessed request would decide the number of replicas. "
    "Set a request, for the HPA to scale on memory."
)


def about_pending(pod: Pod, context: PodContext, free: FreeCapacity | None) -> Iterator[str]:
    # A node that an annotation only announces cannot take the pod yet.
    case = case_of(pod, replace(context, node_memory=None))
    if pod.gated:
        yield "it has a scheduling gate, so the scheduler leaves it alone until that is removed"
    yield from about_nodes(case)
    yield from about_pools(case)
    if case.placement.fitting(case.memory) and (crowded := fit(case)):
        yield crowded.message
    elif free and (full := free.finding(pod, case.placement)):
        yield full.message
    elif case.placement.eligible:
        yield (
            "podfit does not weigh volumes, ports, pod affinity or cordons; "
            "`kubectl describe pod` has the scheduler's own reasons"
        )


def about_nodes(case: Case) -> Iterator[str]:
    pod, placement, known = case.pod, case.placement, case.context.cluster.index
    index = placement.index
    overhead = f", with {show(pod.overhead)} overhead" if pod.overhead else ""
    yield f"demand: {wording.memory_asked(case)}{overhead}, and {spell(pod.cpu)} CPU"
    for reason, nodes in ruled_out(pod, known):
        yield f"ruled out by {reason}: {_named(known, nodes)}"
    fitting = placement.fitting(case.memory)
    for verdict, nodes in (
        ("too little CPU", placement.eligible ^ placement.with_cpu),
        ("too little computed allocatable", placement.with_cpu ^ fitting),
        ("fits", fitting),
    ):
        if nodes:
            yield f"{verdict}: {_named(index, nodes)}"
    if placement.eligible:
        largest = index.allocatable.top(placement.with_cpu or placement.eligible)
        yield f"largest computed allocatable: {reserves(largest)}"


def about_pools(case: Case) -> Iterator[str]:
    pod, pools = case.pod, case.context.cluster.pools
    if pod.node_name:
        return
    # A pool can have one largest node for each of the pod's affinity terms. Its largest counts.
    pool_nodes = sorted(pools.serving(pod), key=lambda pool_node: pool_node.size.amount)
    serving = {pool_node.pool.name: pool_node for pool_node in pool_nodes}
    if others := [each.pool.name for each in pools.nodes if each.pool.name not in serving]:
        yield f"ruled out by labels or taints: {_some('NodePool', len(others), others)}"
    largest = sorted(serving.values(), key=lambda pool_node: -pool_node.size.amount)
    for pool_node in largest[:_NAMES_SHOWN]:
        yield _about_pool(pool_node, case)
    if smaller := [pool_node.pool.name for pool_node in largest[_NAMES_SHOWN:]]:
        yield f"serving it too, with no larger nodes: {_some('NodePool', len(smaller), smaller)}"


def _about_pool(pool_node: PoolNode, case: Case) -> str:
    if pool_node.cpu.amount < case.cpu:
        return (
            f"too little CPU: NodePool {quote(pool_node.pool.name)} allows at most "
            f"{wording.cpus(pool_node.cpu.amount)}, by {pool_node.cpu.cause}"
        )
    if not pool_node.size.cause:
        return f"may fit: {no_bound(pool_node, 'memory')}"
    fits = pool_node.memory.allocatable >= case.memory
    if fits and (violation := beyond_reckoning(case, pool_node)):
        return violation.message
    return (
        f"{'fits' if fits else 'too little computed allocatable'}: "
        f"{wording.largest_of_pool(pool_node)} has {show(pool_node.memory.allocatable)}"
    )


def arithmetic(limit: Derivation, pod: Pod, policy: Policy) -> str:
    overhead = f" - {show(pod.overhead)} overhead" if pod.overhead else ""
    size = show(limit.node.size)
    article = "an" if size.startswith(("8", "11G", "18G")) else "a"
    line = (
        f"{show(limit.node.ceilings[policy])} ceiling of {article} {size} node{overhead}"
        f" - {show(limit.beside)} requested beside it = {show(max(0, limit.left))}"
    )
    return f"{line}, moved to {show(limit.limit)} by {limit.moved_by}" if limit.moved_by else line


def reserves(node: MemoryBreakdown) -> str:
    huge_pages = f" - {show(node.huge_pages)} huge pages" if node.huge_pages else ""
    line = (
        f"{show(node.size)}{huge_pages} - {show(node.kube)} kube - {show(node.system)} system"
        f" - {show(node.extra)} extra = {show(node.unreserved)}"
    )
    if not node.unreserved:
        return f"{line}, so all {show(node.allocatable)} that the kubelet offers counts"
    capped = node.allocatable < node.unreserved
    return f"{line}, capped by the kubelet at {show(node.allocatable)}" if capped else line


def _named(index: NodeIndex, nodes: NodeSet) -> str:
    return _some("node", nodes.bit_count(), (index.nodes[at].name for at in positions(nodes)))


def _some(noun: str, total: int, names: Iterable[str]) -> str:
    shown = sorted(islice(names, _NAMES_SHOWN))
    return f"{count(total, noun)} ({', '.join(shown)}{', ...' if total > len(shown) else ''})"


def gets_request_0(before: Pod, after: Pod) -> bool:
    pairs = zip(before.containers, after.containers, strict=True)
    return any(old.request is None and new.request == 0 for old, new in pairs)


def about_decision(case: Case, derivations: Mapping[str, Derivation]) -> Iterator[str]:
    context = case.context
    request = show(context.default_request)
    yield f"policy {context.policy}, mode {context.mode}, default request {request}"
    yield from about_nodes(case)
    yield from about_pools(case)
    if largest := largest_ceiling(case.placement, context):
        ceiling = largest.allows(context.policy)
        more = " of a known node" if context.cluster.pools.largest(case.pod) else ""
        yield f"a written limit may reach {show(ceiling)}, the largest ceiling{more}"
    for name, derivation in derivations.items():
        yield f"limit of {name}: {arithmetic(derivation, case.pod, context.policy)}"


def special_cases_json(matches: Iterable[Match]) -> list[dict[str, str]]:
    return [{"name": match.row.name, "reason": match.reason} for match in matches]
