"""`check --explain`: how one workload's verdict and limits came about."""

from collections.abc import Iterator, Mapping

from policies.judging.case import Case
from policies.quantity import show
from policies.sizing.draft import Derivation
from policies.sizing.limits import largest_ceiling
from webhook.cli.output.reasons import about_nodes, about_pools, arithmetic


def explain(case: Case, derivations: Mapping[str, Derivation]) -> Iterator[str]:
    context = case.context
    request = show(context.default_request)
    yield f"policy {context.policy}, mode {context.mode}, default request {request}"
    yield from about_nodes(case)
    yield from about_pools(case)
    if largest := largest_ceiling(case.placement, context):
        ceiling = largest.ceilings[context.policy]
        more = " of a known node" if context.cluster.pools.largest(case.pod) else ""
        yield f"a written limit may reach {show(ceiling)}, the largest ceiling{more}"
    for name, derivation in derivations.items():
        yield f"limit of {name}: {arithmetic(derivation)}"
