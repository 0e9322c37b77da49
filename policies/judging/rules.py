"""The three rules. Each says what is wrong with a pod, but not what follows from that."""

from collections.abc import Callable

from policies.findings import Rule
from policies.judging import wording
from policies.judging.case import Case, Violation
from policies.judging.fit import fit
from policies.judging.limit import limit
from policies.pod import PodLevel
from policies.text import listing


def required(case: Case) -> Violation | None:
    context = case.context
    if context.settings.missing != "reject" or context.policy == "NO_LIMIT" or case.is_resize:
        return None
    level = case.pod.pod_level or PodLevel()
    gaps = {}
    for container in case.pod.containers:
        no_request = container.request is None and level.request is None
        no_limit = not container.limit and not level.limit
        if no_request or no_limit:
            missing = " or ".join(["request"] * no_request + ["limit"] * no_limit)
            gaps[container.name] = f"{wording.subject(container)} has no memory {missing}"
    if not gaps:
        return None
    message = (
        f"{listing(list(gaps.values()))}. This cluster requires both: "
        "set resources.requests.memory and resources.limits.memory."
    )
    return Violation(message, next(iter(gaps)))


RULES: dict[Rule, Callable[[Case], Violation | None]] = {
    "fit": fit,
    "limit": limit,
    "required": required,
}
