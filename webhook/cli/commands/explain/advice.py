"""What to change about a pod and its containers."""

from collections.abc import Iterator

from policies.quantity import MIB, round_up, show
from webhook.cli.output.containers import shown
from webhook.cli.output.reasons import WHY_REQUEST_0
from webhook.running.facts import ContainerFacts, PodFacts
from webhook.running.mending import ACTIVE_MODES

# From this share of its limit on, a container is close to being killed.
_CLOSE_PERCENT = 90
_SET_A_REQUEST = "set its request to the memory that it needs"


def pod_advice(facts: PodFacts) -> Iterator[str]:
    if facts.pod.pod_level in facts.exposure.above_ceiling:
        yield _above_the_ceiling(
            "Lower the limit in spec.resources, or select larger nodes.", facts
        )


def advice(found: ContainerFacts, facts: PodFacts) -> Iterator[str]:
    limit = found.container.limit
    if on_limit := _about_its_limit(found, facts):
        yield on_limit
    if found.oom_kill and limit and (found.container.request or 0) < limit:
        yield (
            "The kill may also have come below the limit, if the whole node ran out of memory. "
            f"`kubectl describe node {facts.pod.node_name}` then shows a SystemOOM event."
        )
    if on_request := _about_its_request(found, facts):
        yield on_request


def _about_its_limit(found: ContainerFacts, facts: PodFacts) -> str | None:
    container, exposure, level = found.container, facts.exposure, facts.pod.pod_level
    # An init container has soon ended.
    if not facts.pod.node_name or (container.role == "init" and not found.oom_kill):
        return None
    if container in exposure.unlimited:
        return _without_a_limit(found, facts)
    if container in exposure.above_ceiling:
        own = found.limit_set_by == "podfit"
        usual = "Replace the pod" if own else "Lower the limit"
        return _above_the_ceiling(
            _remedy(found, facts) or f"{usual}, or select larger nodes.", facts
        )
    if not found.oom_kill and (remedy := _remedy(found, facts)):
        return remedy
    if not container.limit and level and level.limit:
        return f"It shares the pod's limit of {show(level.limit)}, which is in spec.resources."
    if container.limit and (
        found.oom_kill or (found.working_set or 0) * 100 >= container.limit * _CLOSE_PERCENT
    ):
        return _for_more(found, facts)
    return None


def _about_its_request(found: ContainerFacts, facts: PodFacts) -> str | None:
    limit, request = found.container.limit, found.container.request or 0
    if facts.permissions.has("hpa") and found.request_set_by == "podfit":
        if not request and not facts.permissions.has("hpa-beside-request"):
            return WHY_REQUEST_0
        return "An HPA scales this workload by podfit's default request. Set a request of your own."
    if (used := found.working_set or 0) > request:
        return (
            "It uses more than it requests, so it is among the first to be evicted when its node "
            f"runs short. Set its request to at least {show(round_up(used, MIB))}."
        )
    evicted = facts.wire.status.reason == "Evicted"
    if evicted and found.container.role != "init" and (not limit or request < limit):
        return (
            "If `kubectl describe pod` says that the node was low on memory, "
            f"{_SET_A_REQUEST}: pods that use more than they request are evicted first."
        )
    return None


def _remedy(found: ContainerFacts, facts: PodFacts) -> str | None:
    """If podfit could mend the container's limit."""
    if not found.state or found.state.state not in ("resizable", "needs_restart"):
        return None
    first = "" if facts.context.mode in ACTIVE_MODES else "Put its namespace in enforce mode. "
    return f"{first}{found.state.remedy}"


def _above_the_ceiling(remedy: str, facts: PodFacts) -> str:
    return (
        f"Its limit is above its node's ceiling of {shown(facts.context.ceiling)}, so the node can "
        f"run out of memory before the limit stops it. {remedy}"
    )


def _without_a_limit(found: ContainerFacts, facts: PodFacts) -> str:
    harm = (
        "It has no limit, so it was killed because its node ran out of memory"
        if found.oom_kill
        else "It has no limit, so it can take all of its node's memory"
    )
    if remedy := _remedy(found, facts):
        return f"{harm}. {remedy}"
    if found.afresh and facts.context.mode in ACTIVE_MODES:
        return f"{harm}. Replace the pod, and podfit sets one."
    return f"{harm}. Set a request and a limit."


def _for_more(found: ContainerFacts, facts: PodFacts) -> str:
    ceiling = facts.context.ceiling
    most = f", up to {show(ceiling)} on this node" if ceiling else ""
    if found.limit_set_by == "limitRange":
        return f"The limit is a LimitRange's default. To give it more, set one of your own{most}."
    if found.limit_set_by != "podfit":
        return f"podfit did not set this limit. To give it more, raise the limit{most}."
    if found.afresh and found.afresh.limit > (found.container.limit or 0):
        return "To give it more, replace the pod: podfit would now set a higher limit."
    match found.derivation and found.derivation.moved_by:
        case "podfit.limit.ratio":
            return "Its limit follows its request. To give it more, raise the request."
        case "podfit.limit.max":
            return (
                "To give it more, set a limit of your own, or raise podfit.limit.max "
                "or the namespace's label podfit.io/limit-max."
            )
    if found.derivation:
        return (
            f"podfit's limit is all that the node can spare. To give it more, {_SET_A_REQUEST}, "
            "so that the scheduler picks a larger node. If it should need less, look for a leak."
        )
    return f"To give it more, {_SET_A_REQUEST}, or set a limit of your own{most}."
