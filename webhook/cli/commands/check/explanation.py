"""`check --explain`: how one workload's verdict and limits came about."""

from collections.abc import Iterator

from policies.cluster import Cluster
from policies.decide import Decision
from policies.nodes.placement import Placement
from policies.overrides import Effective
from policies.quantity import show
from policies.sizing.limits import largest_ceiling
from webhook.cli.output.reasons import about_nodes, about_pools, arithmetic


def explain(
    decision: Decision, cluster: Cluster, effective: Effective, placement: Placement
) -> Iterator[str]:
    request = show(effective.request)
    yield f"policy {effective.policy}, mode {effective.mode}, default request {request}"
    yield from about_nodes(decision.pod, cluster.index, placement)
    yield from about_pools(decision.pod, cluster.pools)
    if largest := largest_ceiling(placement, effective):
        ceiling = largest.ceilings[effective.policy]
        more = " of a known node" if cluster.pools.largest(decision.pod) else ""
        yield f"a written limit may reach {show(ceiling)}, the largest ceiling{more}"
    for name, derivation in (decision.derivations or {}).items():
        yield f"limit of {name}: {arithmetic(derivation)}"
