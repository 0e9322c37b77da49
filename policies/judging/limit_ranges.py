"""The API server's own check of a pod's memory against its namespace's LimitRanges."""

from collections.abc import Iterator, Mapping

from msgspec import Struct

from policies.findings import Finding
from policies.pod import Pod, PodLevel, peak
from policies.quantity import UNIT, Quantity, show
from policies.text import quote


class Constraint(Struct, frozen=True):
    """What a LimitRange demands of the memory of each container, or of the whole pod."""

    type: str
    min: int | None
    max: int | None
    ratio: int | None


class LimitRange(Struct, frozen=True):
    default_requests: dict[str, Quantity]
    default_limits: dict[str, Quantity]
    constraints: list[Constraint]

    @property
    def concerns_memory(self) -> bool:
        has_minimum = any(each.min is not None for each in self.constraints)
        return has_minimum or self.caps_memory or "memory" in self.default_requests

    @property
    def defaults(self) -> set[tuple[str, str]]:
        requests = {("requests", name) for name in self.default_requests}
        return requests | {("limits", name) for name in self.default_limits}

    @property
    def caps_memory(self) -> bool:
        return any(each.max is not None or each.ratio is not None for each in self.constraints)


def violations(pod: Pod, limit_ranges: Mapping[str, LimitRange]) -> Iterator[Finding]:
    for name, limit_range in limit_ranges.items():
        for constraint in limit_range.constraints:
            for container, request, limit in _holders(pod, constraint):
                if cause := _violation(constraint, request, limit):
                    subject = f"container {quote(container)}" if container else "the pod"
                    message = (
                        "the API server would refuse it: "
                        f"LimitRange {quote(name)} allows {subject} {cause}."
                    )
                    yield Finding("limitrange", message, rejects=True, container=container)


def _holders(pod: Pod, constraint: Constraint) -> list[tuple[str | None, int | None, int | None]]:
    if constraint.type == "Container":
        return [(each.name, each.request, each.limit) for each in pod.containers]

    def total(own: int | None, amounts: list[int | None]) -> int | None:
        if own is not None or all(amount is None for amount in amounts):
            return own
        return peak(pod.containers, amounts)

    level = pod.pod_level or PodLevel()
    request = total(level.request, [each.request for each in pod.containers])
    return [(None, request, total(level.limit, [each.limit for each in pod.containers]))]


def _violation(constraint: Constraint, request: int | None, limit: int | None) -> str | None:
    has = " and ".join(
        f"no {name}" if amount is None else f"a {name} of {show(amount)}"
        for name, amount in (("request", request), ("limit", limit))
    )
    if constraint.min is not None and (request is None or request < constraint.min):
        return f"at least {show(constraint.min)} of memory, but it has {has}"
    if constraint.max is not None and (limit is None or max(limit, request or 0) > constraint.max):
        return f"at most {show(constraint.max)} of memory, but it has {has}"
    if constraint.ratio is not None and (
        not request or not limit or limit * UNIT > request * constraint.ratio
    ):
        return f"a limit of at most {constraint.ratio / UNIT:g} times its request, but it has {has}"
    return None
