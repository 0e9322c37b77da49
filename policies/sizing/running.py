"""The limits that a running pod could get: by a resize where it is, or as a new pod."""

from collections.abc import Collection

from msgspec.structs import replace

from policies.context import PodContext
from policies.nodes.reserves import breakdown
from policies.pod import Pod
from policies.sizing.binding import fill_limits_for, finish_resize
from policies.sizing.draft import Derivation, draft_of
from policies.sizing.limits import fill_limits
from policies.sizing.record import recorded_node_size
from policies.sizing.requests import fill_requests
from policies.special_cases.table import Action, permissions_for


def lowered(
    pod: Pod, names: Collection[str], context: PodContext, may: Collection[Action]
) -> tuple[Pod, dict[str, Derivation]]:
    """The pod with a limit added or lowered for these containers, and nothing else changed."""
    draft = draft_of(pod)
    if context.machine and context.ceiling:
        fill_limits_for(context.machine, draft, context, may)
    for new, old in zip(draft.containers, pod.containers):
        if old.name not in names or not is_lower(new.limit, old.limit):
            new.limit = old.limit
    return finish_resize(draft, context)


def replaced(pod: Pod, context: PodContext) -> Pod:
    """What a new pod in its place would have, on the same node."""
    draft = draft_of(replace(draft_of(pod).written, stored=None))
    may = permissions_for(draft.written, context).may
    if context.node is None or context.machine is None or "keep limits" not in may:
        return draft.written
    fill_requests(draft, context, may)
    fill_limits_for(context.machine, draft, context, may)
    new = draft.finish(context.policy, context.machine)
    if new and "resize" not in permissions_for(new, context).may:
        # It would keep its first limits, which are taken to be for the same size of node as now.
        size = recorded_node_size(pod) or context.machine.size
        node = breakdown(
            replace(context.node.memory, size=size, allocatable=None), context.settings
        )
        fill_limits(draft, node, context.settings.limit_floor, context, may)
        new = draft.finish(context.policy, node)
    return new or draft.written


def is_lower(new: int | None, old: int | None) -> bool:
    """No limit is the greatest limit."""
    return bool(new and (not old or new < old))
