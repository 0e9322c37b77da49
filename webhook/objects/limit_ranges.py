"""LimitRanges: their defaults, and what they demand of a pod's memory."""

from msgspec import field

from policies.judging.limit_ranges import Constraint, LimitRange
from webhook.objects.meta import Object, Quantities, Wire, amounts, never_negative


class LimitRangeItem(Wire):
    type: str = ""
    min: Quantities | None = None
    max: Quantities | None = None
    default: Quantities | None = None
    default_request: Quantities | None = None
    max_limit_request_ratio: Quantities | None = None


class LimitRangeSpec(Wire):
    limits: list[LimitRangeItem] | None = None


class LimitRangeObject(Object):
    spec: LimitRangeSpec = field(default_factory=LimitRangeSpec)


def read_limit_range(limit_range: LimitRangeObject) -> LimitRange:
    requests: Quantities = {}
    limits: Quantities = {}
    constraints = []
    for item in limit_range.spec.limits or ():
        least, most, ratio = map(never_negative, (item.min, item.max, item.max_limit_request_ratio))
        if item.type == "Container":
            # The API server fills these in when it stores a LimitRange; a file has them unfilled.
            default = most | never_negative(item.default)
            limits |= default
            requests |= least | default | never_negative(item.default_request)
        if item.type in ("Container", "Pod"):
            memory = (amounts(each).get("memory") for each in (least, most, ratio))
            constraints.append(Constraint(item.type, *memory))
    return LimitRange(requests, limits, constraints)
