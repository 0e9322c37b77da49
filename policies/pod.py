"""A pod as the decision sees it: plain integers, already defaulted as the API server would.

The controller keeps every pod of a cluster in encoded form, which `array_like` makes small.
"""

from collections.abc import Mapping, Sequence
from typing import Literal

from msgspec import Struct

from policies.quantity import UNIT, show
from policies.selectors import Term, Toleration
from policies.text import quote

POLICY_ANNOTATION = "podfit.io/policy"
NODE_MEMORY_ANNOTATION = "podfit.io/node-memory"
SIZED_ANNOTATION = "podfit.io/sized"
MODE_LABEL = "podfit.io/mode"
HEAD_ROOM = "podfit.io/head-room"
POLICY_ENV = "CP_CONTAINER_MEMORY_RESOURCE_POLICY"

# A sidecar is an init container that keeps running; "init" is one that runs to its end.
Role = Literal["init", "sidecar", "app"]


class Container(Struct, frozen=True, gc=False, array_like=True):
    """`request` and `limit` are memory, and None where unset."""

    name: str
    role: Role = "app"
    request: int | None = None
    limit: int | None = None
    cpu: int = 0
    cpu_limit: int = 0


class PodLevel(Struct, frozen=True, gc=False):
    """Memory from `spec.resources`."""

    request: int | None = None
    limit: int | None = None


# Either can hold a request and a limit.
Holder = Container | PodLevel


class Stored(Struct, frozen=True, gc=False, array_like=True):
    """What is known of a pod only once the API server has stored it."""

    stated_by_all: frozenset[tuple[str, str]]  # what every container has, as ("limits", "cpu")
    kubelet_resizes: bool  # as far as its status tells
    # The rest name containers. For each whose limit a resize set, whether podfit made that resize.
    resized_limits: dict[str, bool]
    restarted_by_resize: tuple[str, ...]
    held_back: tuple[str, ...]  # the kubelet says that it has not applied their limits


class Pod(Struct, frozen=True, gc=False, array_like=True):
    containers: list[Container]  # init containers first
    cpu: int = 0  # the whole pod's demand
    other_resources: Mapping[str, int] = {}  # likewise, for all but memory and CPU
    overhead: int = 0  # memory
    pod_level: PodLevel | None = None

    node_name: str = ""
    node_selector: Mapping[str, str] = {}
    affinity: Sequence[Term] | None = None
    tolerations: Sequence[Toleration] = ()
    gated: bool = False
    scheduler: str = ""

    annotations: Mapping[str, str] = {}
    env_policy: str | None = None
    owner_kind: str = ""
    owner_name: str = ""
    labels: Mapping[str, str] = {}

    head_room: int = 0  # the whole pod's, as with CPU
    runtime_class: str = ""
    windows: bool = False
    has_claims: bool = False  # a container uses a device by DRA
    # These three decide which scopes of a ResourceQuota the pod is in.
    priority_class: str = ""
    has_deadline: bool = False
    has_pod_affinity: bool = False

    stored: Stored | None = None


def peak(containers: list[Container], amounts: list[int | None]) -> int:
    """The most that the containers hold at one time, given an amount for each."""
    running = highest = 0
    for container, amount in zip(containers, amounts):
        if amount:
            if container.role != "init":
                running += amount
            elif running + amount > highest:
                highest = running + amount
    return running if running > highest else highest


def memory_demand(pod: Pod) -> int:
    """What the scheduler looks for on a node."""
    if pod.pod_level and pod.pod_level.request is not None:
        return pod.pod_level.request + pod.overhead
    return peak(pod.containers, [container.request for container in pod.containers]) + pod.overhead


def memory_limit(pod: Pod) -> int:
    """The pod's limits as a quota adds them up, or 0 if it has none."""
    limits = (pod.pod_level and pod.pod_level.limit) or peak(
        pod.containers, [container.limit for container in pod.containers]
    )
    return limits + pod.overhead if limits else 0


def limit_holders(pod: Pod) -> Sequence[Holder]:
    """The containers, and the pod itself if its own limit is what bounds one of them."""
    # Otherwise Kubernetes may have written the pod's limit itself, as the sum of theirs.
    if pod.pod_level and not all(each.limit for each in pod.containers):
        return [*pod.containers, pod.pod_level]
    return pod.containers


def unlimited_containers(pod: Pod) -> list[Container]:
    if pod.pod_level and pod.pod_level.limit:
        return []
    return [container for container in pod.containers if not container.limit]


def name_of(holder: Holder) -> str | None:
    return holder.name if isinstance(holder, Container) else None


def qos_class(pod: Pod) -> Literal["BestEffort", "Burstable", "Guaranteed"]:
    """A pod with pod-level resources counts as Burstable: podfit never changes one."""
    if pod.pod_level:
        return "Burstable"
    if not any(each.request or each.limit or each.cpu or each.cpu_limit for each in pod.containers):
        return "BestEffort"
    return "Guaranteed" if all(_is_guaranteed(each) for each in pod.containers) else "Burstable"


def pinned_cpu(pod: Pod) -> int:
    """The whole cores that a static CPU manager would set aside for the pod."""
    # The CPU manager leaves pods with pod-level resources in the shared pool.
    if qos_class(pod) != "Guaranteed":
        return 0
    whole = [container for container in pod.containers if container.cpu % UNIT == 0]
    apps = sum(container.cpu for container in whole if container.role == "app")
    return max([apps, *(container.cpu for container in whole if container.role != "app")])


def _is_guaranteed(container: Container) -> bool:
    return (
        bool(container.limit and container.cpu)
        and container.request == container.limit
        and container.cpu == container.cpu_limit
    )


def flaw(pod: Pod) -> str | None:
    """Why the API server will refuse this pod whatever podfit does, if podfit can see a reason."""
    if not pod.containers or pod.containers[-1].role != "app":
        return "it has no containers"
    names = set()
    for container in pod.containers:
        if not container.name:
            return "a container has no name"
        if container.name in names:
            return f"two containers are named {quote(container.name)}"
        names.add(container.name)
        if container.limit and container.request and container.request > container.limit:
            return (
                f"container {quote(container.name)} requests {show(container.request)} of memory, "
                f"above its own limit of {show(container.limit)}"
            )
    if pod.pod_level and (limit := pod.pod_level.limit):
        apps = (container.limit or 0 for container in pod.containers if container.role == "app")
        if max(pod.pod_level.request or 0, *apps) > limit:
            return (
                f"its memory request, or a container's limit, is above its limit of {show(limit)}"
            )
    return None
