"""Someone else's resize, in which podfit's limits would be dragged along with the requests."""

from msgspec.structs import replace

from policies.context import PodContext
from policies.pod import Pod, qos_class
from policies.quantity import MIB
from policies.sizing.draft import draft_of, was_scaled
from policies.special_cases.table import permissions_for


def hold_limits(old: Pod, new: Pod, context: PodContext) -> Pod:
    """The new pod with each such limit put back, but never below its new request."""
    may = permissions_for(old, context).may
    # A Guaranteed pod must stay so, and its limits must therefore follow its requests.
    if "keep limits" not in may or qos_class(old) == "Guaranteed":
        return new
    own = {each.written.name: each for each in draft_of(old).containers if not each.written.limit}
    held = {}
    for at, now in enumerate(new.containers):
        if (had := own.get(now.name)) and was_scaled(had.request, had.limit, now, old):
            limit = max(had.limit or 0, now.request or 0)
            held[at] = limit if "add limits" in may else min(limit, now.limit or 0)
    if held and qos_class(_with_limits(new, held)) == "Guaranteed":
        held[min(held)] += MIB
    return _with_limits(new, held) if held else new


def _with_limits(pod: Pod, limits: dict[int, int]) -> Pod:
    numbered = enumerate(pod.containers)
    return replace(
        pod, containers=[replace(c, limit=limits[at]) if at in limits else c for at, c in numbered]
    )
