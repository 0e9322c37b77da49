"""The pods that raise each concern, counted by the workload that owns them."""

import re
from collections.abc import Iterable, Sequence
from typing import Literal

from msgspec import Struct

from webhook.cli.output.containers import Change
from webhook.objects.pods import PodMetadata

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


def owner_of(metadata: PodMetadata) -> Owner:
    """Deployments and CronJobs name what they make after themselves, so podfit need not list it."""
    namespace, owner = metadata.namespace or "default", metadata.controller
    if owner is None:
        return namespace, "Pod", metadata.name
    stem, _, suffix = owner.name.rpartition("-")
    if owner.kind == "ReplicaSet" and suffix == (metadata.labels or {}).get("pod-template-hash"):
        return namespace, "Deployment", stem
    # A CronJob appends the minutes since 1970. A date like 20250131 is too small to be that.
    if owner.kind == "Job" and re.fullmatch(r"(2[89]|[3-9][0-9])[0-9]{6}", suffix):
        return namespace, "CronJob", stem
    return namespace, owner.kind, owner.name
