"""A pod's memory values while they are being worked out, each known to be podfit's or not.

A pod comes with values of podfit's when other webhooks have had their turn since podfit's, when it
is a copy of a stored pod, and when it is bound.
"""

from collections.abc import Collection
from typing import Literal

from msgspec import Struct
from msgspec.structs import replace

from policies.nodes.reserves import MemoryBreakdown
from policies.pod import SIZED_ANNOTATION, Container, Pod, PodLevel
from policies.quantity import MIB, spell
from policies.sizing.record import Injected, Record, Recorded, recorded_values, with_record

VPA_ANNOTATION = "vpaObservedContainers"

MovedBy = Literal[
    "podfit.limit.ratio",
    "the floor",
    "podfit.limit.max",
    "its request",
    "the limit that it had",
    "its QoS class",
]


class Derivation(Struct, frozen=True, gc=False):
    """How a limit came about."""

    node: MemoryBreakdown
    beside: int  # what the containers that run at the same time request
    left: int  # the node's ceiling, less that and the pod's overhead
    limit: int
    moved_by: MovedBy | None  # the last thing that moved the limit away from `left`


class ContainerDraft(Struct, gc=False):
    """A value that `written` lacks is podfit's, to set or to change."""

    written: Container
    request: int | None
    limit: int | None
    recorded_limit: int | None = None


class Draft(Struct, gc=False):
    sent: Pod
    written: Pod  # the same without podfit's values and their record
    containers: list[ContainerDraft]
    demand: int = 0  # what the scheduler will look for, once the requests are filled in
    derivations: dict[str, Derivation] = {}  # of each limit that podfit has set, by container

    def finish(self, policy: str, node: MemoryBreakdown | None) -> Pod | None:
        """The pod with these values and the record of them, or None if the record would not fit."""
        containers, injected = [], {}
        for each in self.containers:
            written, request, limit = each.written, each.request, each.limit
            if request == written.request and limit == written.limit:
                containers.append(written)
                continue
            containers.append(replace(written, request=request, limit=limit))
            injected[written.name] = entry = Injected()
            if request is not None and written.request is None:
                entry.request = spell(request)
            if limit and not written.limit:
                entry.limit = spell(limit)
                entry.for_request = None if written.request is None else spell(written.request)
        if not injected:
            return self.written
        record = Record(1, policy, spell(node.size) if node else None, injected)
        if annotations := with_record(self.written.annotations, record):
            return replace(self.written, containers=containers, annotations=annotations)
        return None


def draft_of(pod: Pod, own_limits: Collection[str] = ()) -> Draft:
    """A value is podfit's while it is as recorded. So is a limit that podfit resized, one that was
    only scaled since, and one that the caller names.
    """
    resized = pod.stored.resized_limits if pod.stored else {}
    if SIZED_ANNOTATION not in pod.annotations and not resized:
        return Draft(pod, pod, [ContainerDraft(c, c.request, c.limit) for c in pod.containers])
    recorded, drafts = recorded_values(pod), []
    for each in pod.containers:
        record = recorded.get(each.name) or Recorded()
        is_own = (
            each.limit == record.limit
            or each.name in own_limits
            or resized.get(each.name)
            or was_scaled(record.for_request, record.limit, each, pod)
        )
        written = replace(
            each,
            request=None if each.request == record.request else each.request,
            limit=None if is_own else each.limit,
        )
        drafts.append(ContainerDraft(written, each.request, each.limit, record.limit))
    return Draft(pod, _as_written(pod, [each.written for each in drafts]), drafts)


def was_scaled(request: int | None, limit: int | None, now: Container, pod: Pod) -> bool:
    """Whether a limit has only moved in proportion to its request, as VPA moves it."""
    if request is None or not limit or not now.request or not now.limit or now.request == request:
        return False
    if request:
        return abs(now.limit - limit * now.request // request) <= MIB
    # There is no proportion to 0, so VPA sets limit = request. Others may do that by choice.
    return now.limit == now.request and VPA_ANNOTATION in pod.annotations


def _as_written(pod: Pod, containers: list[Container]) -> Pod:
    level = pod.pod_level
    too_high = level and level.limit and (level.request or 0) > level.limit
    if level and too_high and containers != pod.containers:
        # The API server added podfit's requests up into this one. It will add them up afresh.
        level = PodLevel(limit=level.limit)
    annotations = {key: value for key, value in pod.annotations.items() if key != SIZED_ANNOTATION}
    return replace(
        pod, containers=containers, pod_level=level, annotations=annotations, stored=None
    )
