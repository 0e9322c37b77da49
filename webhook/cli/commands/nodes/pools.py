"""Karpenter's NodePools, each by the largest node that it could start."""

from collections.abc import Iterator, Sequence

import msgspec

from policies.nodes.node import Taint
from policies.nodes.pools import Offer
from policies.quantity import UNIT, show, spell
from webhook.cli.output.containers import in_bytes
from webhook.cli.output.terminal import paint, paragraph


def listed(offers: Sequence[Offer]) -> Iterator[str]:
    for offer in offers:
        yield paint(f"NodePool {offer.pool.name}", bold=True)
        for fact in _facts(offer):
            yield from paragraph(fact, 2)
        yield ""


def _facts(offer: Offer) -> Iterator[str]:
    size, cpu = offer.size, offer.cpu
    if offer.pool.labels is None:
        yield "its spec is not known, so it may start any node"
        return
    if size.cause:
        yield f"memory: nodes of at most {show(size.amount)}, by {size.cause}"
        yield f"computed allocatable: at most {show(offer.memory.allocatable)}"
    else:
        yield "memory: no bound"
    yield f"CPU: at most {spell(cpu.amount)}, by {cpu.cause}" if cpu.cause else "CPU: no bound"
    if offer.pool.taints:
        yield f"taints: {', '.join(map(_as_kubectl_writes, offer.pool.taints))}"


def _as_kubectl_writes(taint: Taint) -> str:
    return f"{taint.key}{'=' if taint.value else ''}{taint.value}:{taint.effect}"


def as_json(offers: Sequence[Offer]) -> dict[str, object]:
    return {"nodePools": [_pool_json(offer) for offer in offers]}


def _pool_json(offer: Offer) -> object:
    """A figure that nothing bounds is null."""
    size, cpu = offer.size, offer.cpu
    return {
        "name": offer.pool.name,
        "size": in_bytes(size.amount) if size.cause else None,
        "sizeBoundBy": size.cause or None,
        "computedAllocatable": in_bytes(offer.memory.allocatable) if size.cause else None,
        "cpu": cpu.amount / UNIT if cpu.cause else None,
        "cpuBoundBy": cpu.cause or None,
        "taints": msgspec.to_builtins(offer.pool.taints),
    }
