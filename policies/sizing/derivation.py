"""How a limit came about, for those who ask."""

from typing import Literal

from msgspec import Struct

from policies.nodes.reserves import MemoryBreakdown

Bound = Literal[
    "podfit.limit.ratio",
    "the floor",
    "podfit.limit.max",
    "its request",
    "the limit that it had",
    "its QoS class",
]


class Derivation(Struct, frozen=True, gc=False):
    """`left` is the ceiling less the overhead and what is requested beside the container."""

    node: MemoryBreakdown
    ceiling: int
    overhead: int
    beside: int
    left: int
    limit: int
    moved_by: Bound | None  # the last thing that moved the limit away from `left`


# By container. Sizing fills one in only if it is given one.
Derivations = dict[str, Derivation]
