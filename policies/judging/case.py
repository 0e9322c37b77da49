"""What a rule is asked, and what it answers."""

from collections.abc import Sequence

from msgspec import Struct
from msgspec.structs import replace

from policies.context import PodContext
from policies.nodes.placement import Placement, place
from policies.pod import Holder, Pod, PodLevel, limit_holders, memory_demand, name_of


class Case(Struct, frozen=True, gc=False):
    """All of a new pod is judged, but only what a resize raises, so a pod can always shrink."""

    pod: Pod
    context: PodContext
    placement: Placement
    memory: int  # what its requests add up to, or its head room if that is more
    cpu: int
    limits: Sequence[Holder]
    is_resize: bool = False


class Violation(Struct, frozen=True, gc=False):
    message: str
    container: str | None = None  # the first one concerned
    uncertainty: str | None = None  # why podfit cannot be sure, and so must not reject


def case_of(pod: Pod, context: PodContext) -> Case:
    return Case(
        pod,
        context,
        place(pod, context.cluster.index, context.node_memory),
        memory=max(memory_demand(pod), pod.head_room),
        cpu=pod.cpu,
        limits=limit_holders(pod),
    )


def case_of_resize(old: Pod, new: Pod, context: PodContext) -> Case:
    holders: list[Holder] = [*old.containers, old.pod_level or PodLevel()]
    had = {name_of(each): each.limit for each in holders}
    raised = [
        each
        for each in limit_holders(new)
        # No limit is the greatest limit.
        if (before := had.get(name_of(each))) and (not each.limit or each.limit > before)
    ]
    cpu = new.cpu if new.cpu > old.cpu else 0
    return Case(
        new,
        context,
        place(replace(new, cpu=cpu), context.cluster.index, context.node_memory),
        memory=memory_demand(new) if memory_demand(new) > memory_demand(old) else 0,
        cpu=cpu,
        limits=raised,
        is_resize=True,
    )
