"""A node as the decision sees it, whether it is running or only declared."""

from collections.abc import Mapping
from typing import Literal

from msgspec import Struct

from policies.nodes.overcommit import Overcommit
from policies.quantity import GIB, MAX, round_up, spell
from policies.settings import Shape

# A "deleted" node is kept for a while. A "hypothetical" one suits every pod, and has only a size.
Origin = Literal["live", "deleted", "shape", "hypothetical"]

_VCLUSTER_LABEL = "vcluster.loft.sh/fake-node"


class Taint(Struct, frozen=True, omit_defaults=True, gc=False):
    key: str
    value: str = ""
    effect: str = ""

    def __str__(self) -> str:
        """As kubectl writes it."""
        return f"{self.key}{'=' if self.value else ''}{self.value}:{self.effect}"


class Memory(Struct, frozen=True, gc=False):
    """A node's memory figures. Those that only a kubelet can report are None for a shape."""

    size: int  # in whole GiB
    capacity: int | None = None  # real RAM
    allocatable: int | None = None  # real RAM, less what the kubelet reserves
    schedulable: int | None = None  # what the scheduler sees: more than that if overcommitted
    swap: int | None = None
    labelled: bool = False  # a label gives the size as sold; otherwise it is a rounded capacity
    huge_pages: int = 0  # part of the size and the capacity, but not of what is allocatable


class Node(Struct, frozen=True, gc=False):
    name: str
    memory: Memory
    cpu: int
    other_resources: Mapping[str, int] = {}
    labels: Mapping[str, str] = {}
    taints: tuple[Taint, ...] = ()
    overcommit: Overcommit | None = None
    origin: Origin = "live"
    kubelet_version: tuple[int, int] | None = None
    offers_head_room: bool = False  # how much changes all the time, and is left to the scheduler

    @property
    def is_virtual(self) -> bool:
        """Whether its size is made up."""
        labels = self.labels
        return labels.get("type") == "virtual-kubelet" or labels.get(_VCLUSTER_LABEL) == "true"

    @property
    def is_fargate(self) -> bool:
        return self.labels.get("eks.amazonaws.com/compute-type") == "fargate"

    @property
    def is_machine(self) -> bool:
        """Whether its size is that of the machine which a pod would run on."""
        return not self.is_virtual and not self.is_fargate


def huge_pages_in(resources: Mapping[str, int]) -> int:
    return sum(amount for name, amount in resources.items() if name.startswith("hugepages-"))


def shape_node(shape: Shape) -> Node:
    return Node(
        name=shape.name,
        memory=Memory(round_up(shape.memory, GIB), huge_pages=huge_pages_in(shape.resources)),
        cpu=shape.cpu,
        other_resources={"ephemeral-storage": MAX, **shape.resources},
        labels=shape.labels,
        taints=tuple(Taint(taint.key, taint.value, taint.effect) for taint in shape.taints),
        origin="shape",
    )


def hypothetical_node(memory: int) -> Node:
    size = round_up(memory, GIB)
    return Node(name=f"any-{spell(size)}", memory=Memory(size), cpu=MAX, origin="hypothetical")
