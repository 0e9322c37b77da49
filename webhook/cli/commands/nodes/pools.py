"""Karpenter's NodePools, each by the largest node that it could start."""

from collections.abc import Iterator, Sequence

import msgspec

from policies.nodes.pool_bounds import PoolNode
from policies.quantity import UNIT, show, spell
from webhook.cli.output.containers import in_bytes
from webhook.cli.output.terminal import paint, paragraph


def listed(pool_nodes: Sequence[PoolNode]) -> Iterator[str]:
    for pool_node in pool_nodes:
        yield paint(f"NodePool {pool_node.pool.name}", bold=True)
        for fact in _facts(pool_node):
            yield from paragraph(fact, 2)
        yield ""


def _facts(pool_node: PoolNode) -> Iterator[str]:
    size, cpu = pool_node.size, pool_node.cpu
    if pool_node.pool.labels is None:
        yield "its spec is not known, so it may start any node"
        return
    if size.cause:
        yield f"memory: nodes of at most {show(size.amount)}, by {size.cause}"
        yield f"computed allocatable: at most {show(pool_node.memory.allocatable)}"
    else:
        yield "memory: no bound"
    yield f"CPU: at most {spell(cpu.amount)}, by {cpu.cause}" if cpu.cause else "CPU: no bound"
    if pool_node.pool.taints:
        yield f"taints: {', '.join(map(str, pool_node.pool.taints))}"


def as_json(pool_nodes: Sequence[PoolNode]) -> dict[str, object]:
    return {"nodePools": [_pool_json(pool_node) for pool_node in pool_nodes]}


def _pool_json(pool_node: PoolNode) -> object:
    """A figure that nothing bounds is null."""
    size, cpu = pool_node.size, pool_node.cpu
    return {
        "name": pool_node.pool.name,
        "size": in_bytes(size.amount) if size.cause else None,
        "sizeBoundBy": size.cause or None,
        "computedAllocatable": in_bytes(pool_node.memory.allocatable) if size.cause else None,
        "cpu": cpu.amount / UNIT if cpu.cause else None,
        "cpuBoundBy": cpu.cause or None,
        "taints": msgspec.to_builtins(pool_node.pool.taints),
    }
