"""The pods that raise each concern, counted by the workload that owns them."""

from collections.abc import Iterable, Sequence
from typing import Literal

from msgspec import Struct

from webhook.cli.output.containers import Change

Concern = Literal[
    # As the pods are now:
    "aboveCeiling",
    "noLimit",
    "defaultRequest",
    # If they were created again:
    "rejected",
    "changed",
    "aboveLimit",
    "scaledOnMemory",
]
Owner = tuple[str, str, str]  # namespace, kind and name


class Excess(Struct, frozen=True, gc=False):
    """A limit, and the figure that it is at odds with: a ceiling or a working set."""

    subject: str
    limit: int
    other: int


class Tally(Struct, gc=False):
    """The messages and `first` are those of one pod, the example."""

    example: str
    messages: Sequence[str]
    first: Sequence[Change]
    pods: int = 0
    # What differs among the pods, each value once. A dict keeps their order.
    changes: dict[Change, None] = {}
    excesses: dict[Excess, None] = {}

    def add(self, changes: Iterable[Change], excesses: Iterable[Excess]) -> None:
        self.pods += 1
        self.changes.update(dict.fromkeys(changes))
        self.excesses.update(dict.fromkeys(excesses))
