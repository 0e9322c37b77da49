"""What to change about one container, given what is known of it."""

from collections.abc import Iterator

from policies.quantity import MIB, round_up, show
from webhook.cli.output.reasons import WHY_REQUEST_0
from webhook.running.facts import Account, ContainerAccount

# From this share of its limit on, a container is close to being killed.
_CLOSE_PERCENT = 90
_SET_A_REQUEST = "set its request to the memory that it needs"


def advice(found: ContainerAccount, account: Account) -> Iterator[str]:
    limit, request = found.container.limit, found.container.request or 0
    used, ceiling = found.working_set or 0, account.ceiling
    runs_on = found.container.role != "init"  # an init container has soon ended
    if not limit:
        if account.pod.node_name and (runs_on or found.oom_kill):
            yield _without_a_limit(found, account)
    elif ceiling and limit > ceiling and (runs_on or found.oom_kill):
        remedy = "Replace the pod" if found.limit_set_by == "podfit" else "Lower the limit"
        yield (
            f"Its limit is above its node's ceiling of {show(ceiling)}, so the node can run out of "
            f"memory before the limit stops it. {remedy}, or select larger nodes."
        )
    elif found.oom_kill or used * 100 >= limit * _CLOSE_PERCENT:
        yield _for_more(found, account)
    if found.oom_kill and limit and request < limit:
        yield (
            "The kill may also have come below the limit, if the whole node ran out of memory. "
            f"`kubectl describe node {account.pod.node_name}` then shows a SystemOOM event."
        )
    if account.scaled_on_memory and found.request_set_by == "podfit":
        yield (
            "An HPA scales this workload by podfit's default request. Set a request of your own."
            if request
            else WHY_REQUEST_0
        )
    elif used > request:
        yield (
            "It uses more than it requests, so it is among the first to be evicted when its node "
            f"runs short. Set its request to at least {show(round_up(used, MIB))}."
        )
    elif account.status.reason == "Evicted" and runs_on and (not limit or request < limit):
        yield (
            "If `kubectl describe pod` says that the node was low on memory, "
            f"{_SET_A_REQUEST}: pods that use more than they request are evicted first."
        )


def _without_a_limit(found: ContainerAccount, account: Account) -> str:
    level = account.pod.pod_level
    if level and level.limit:
        return f"It shares the pod's limit of {show(level.limit)}, which is in spec.resources."
    harm = (
        "It has no limit, so it was killed because its node ran out of memory"
        if found.oom_kill
        else "It has no limit, so it can take all of its node's memory"
    )
    if found.afresh and account.effective.mode in ("enforce", "warn"):
        return f"{harm}. Replace the pod, and podfit sets one."
    return f"{harm}. Set a request and a limit."


def _for_more(found: ContainerAccount, account: Account) -> str:
    most = f", up to {show(account.ceiling)} on this node" if account.ceiling else ""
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
