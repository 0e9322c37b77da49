"""How well the limits of a pod that has a node protect that node, and what would mend them."""

from typing import Literal, get_args

from msgspec import Struct

from policies.context import PodContext
from policies.pod import Container, Holder, Pod, limit_holders, unlimited_containers
from policies.quantity import show
from policies.sizing.draft import Derivation, draft_of
from policies.sizing.running import is_lower, lowered, replaced
from policies.special_cases.table import Permissions, permissions_for

State = Literal["limited", "resizable", "needs_restart", "left_alone"]
STATES: tuple[State, ...] = get_args(State)
REMEDIES: dict[State, str | None] = {
    "limited": None,
    "resizable": "Run `podfit fix --apply`, which resizes it with no restart.",
    "needs_restart": "Replace the pod. `podfit fix` prints how.",
    "left_alone": "Write a limit that is within its node's ceiling.",
}


class Assessment(Struct, frozen=True, gc=False):
    container: Container
    state: State
    reason: str
    derivation: Derivation | None = None  # of the limit that a resize would give it

    @property
    def remedy(self) -> str | None:
        return REMEDIES[self.state]


class Exposure(Struct, frozen=True):
    """The ways in which a pod could take more memory than its node can spare."""

    unlimited: list[Container] = []
    above_ceiling: list[Holder] = []


def exposure_of(pod: Pod, context: PodContext, permissions: Permissions) -> Exposure:
    if any(match.row.isolated for match in permissions.matches):
        return Exposure()
    ceiling = context.ceiling
    return Exposure(
        unlimited=unlimited_containers(pod),
        above_ceiling=[
            each
            for each in limit_holders(pod)
            if ceiling is not None and (each.limit or 0) > ceiling
        ],
    )


def assess(pod: Pod, context: PodContext) -> list[Assessment]:
    """The state of each container that keeps running, on the context's node and in any mode."""
    permissions, written = permissions_for(pod, context), draft_of(pod).written
    running = [each for each in pod.containers if each.role != "init"]
    own = {each.name for each in written.containers if each.role != "init" and not each.limit}
    sizes = context.ceiling and not context.on_a_tiny_node and not context.exemption
    mendable = _mendable(pod, own, context, permissions) if own and sizes else {}
    return [
        mendable.get(each.name) or _as_it_stays(each, pod, each.name in own, context, permissions)
        for each in running
    ]


def _mendable(
    pod: Pod, own: set[str], context: PodContext, permissions: Permissions
) -> dict[str, Assessment]:
    obstacles = _obstacles(pod, own, permissions)
    found = {}
    if names := own - obstacles.keys():
        resized, derivations = lowered(pod, names, context, permissions.may)
        for old, new in zip(pod.containers, resized.containers):
            if old.name in names and is_lower(new.limit, old.limit):
                derivation = derivations[old.name]
                found[old.name] = Assessment(old, "resizable", _lack(old, new), derivation)
    if obstacles:
        held_back = pod.stored.held_back if pod.stored else ()
        for old, new in zip(pod.containers, replaced(pod, context).containers):
            # A limit that is held back is in the pod's spec, but not in force.
            in_force = None if old.name in held_back else old.limit
            if old.name in obstacles and is_lower(new.limit, in_force):
                found[old.name] = Assessment(old, "needs_restart", obstacles[old.name])
    return found


def _obstacles(pod: Pod, own: set[str], permissions: Permissions) -> dict[str, str]:
    """Why a resize would not do, for each of these containers where that is so."""
    if forbidding := permissions.forbidding("resize", "resize while it runs"):
        return dict.fromkeys(own, forbidding[0].reason)
    if pod.stored is None:
        return {}
    return {
        name: reason
        for names, reason in (
            (pod.stored.restarted_by_resize, "its resizePolicy is RestartContainer"),
            (pod.stored.held_back, "the kubelet is holding a resize back"),
        )
        for name in own.intersection(names)
    }


def _lack(old: Container, new: Container) -> str:
    has = f"a limit of {show(old.limit)}" if old.limit else "no limit"
    return f"it has {has}, and would now get {show(new.limit or 0)}"


def _as_it_stays(
    container: Container, pod: Pod, is_own: bool, context: PodContext, permissions: Permissions
) -> Assessment:
    shared = pod.pod_level.limit if pod.pod_level else None
    limit = min(filter(None, (container.limit, shared)), default=0)
    if limit and (context.ceiling is None or limit <= context.ceiling):
        return Assessment(container, "limited", "its limit is within its node's ceiling")
    if context.exemption:
        reason = "it is exempt"
    elif is_own and (forbidding := permissions.forbidding("add requests", "add limits", "resize")):
        reason = forbidding[0].reason
    elif is_own and not limit:
        reason = "its annotations leave no space for podfit's record"
    else:
        reason = "its author wrote a limit, or a request, above its node's ceiling"
    return Assessment(container, "left_alone", reason)
