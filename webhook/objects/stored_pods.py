"""A stored pod: with who set its values, and how it ended."""

import re
from datetime import datetime
from typing import Literal

from msgspec import field
from msgspec.structs import replace

from policies.pod import Container, Pod, Stored
from policies.quantity import AMOUNTS
from webhook.objects.managed_fields import ManagedFields, resized_limits
from webhook.objects.meta import Wire
from webhook.objects.pods import (
    PodMetadata,
    PodObject,
    ResizePolicy,
    Resources,
    Unread,
    read_pod,
)

# The API server lists here the defaults that it took from a LimitRange.
LIMIT_RANGER_ANNOTATION = "kubernetes.io/limit-ranger"

_RESTARTS = ResizePolicy("memory", "RestartContainer")

Part = Literal["request", "limit"]


class StoredMetadata(PodMetadata):
    generation: int = 0
    deletion_timestamp: str | None = None
    managed_fields: list[ManagedFields] | None = None


class Termination(Wire):
    reason: str = ""
    finished_at: str | None = None


class ContainerState(Wire):
    running: Unread | None = None
    terminated: Termination | None = None


class ContainerStatus(Wire):
    name: str = ""
    restart_count: int = 0
    state: ContainerState | None = None
    last_state: ContainerState | None = None
    resources: Resources | None = None

    @property
    def has_started(self) -> bool:
        return bool(
            self.restart_count or (self.state and (self.state.running or self.state.terminated))
        )


class Condition(Wire):
    type: str = ""
    status: str = ""
    reason: str = ""
    last_transition_time: datetime | None = None


class PodStatus(Wire):
    phase: str = ""
    reason: str = ""  # such as "Evicted"
    observed_generation: int = 0
    conditions: list[Condition] | None = None
    init_container_statuses: list[ContainerStatus] | None = None
    container_statuses: list[ContainerStatus] | None = None

    @property
    def has_ended(self) -> bool:
        return self.phase in ("Succeeded", "Failed")

    def condition(self, name: str) -> Condition | None:
        """The condition of this type, if it is true."""
        return next(
            (c for c in self.conditions or () if c.type == name and c.status == "True"), None
        )

    @property
    def scheduled_at(self) -> float:
        scheduled = self.condition("PodScheduled")
        at = scheduled and scheduled.last_transition_time
        return at.timestamp() if at else 0


class StoredPod(PodObject):
    metadata: StoredMetadata = field(default_factory=StoredMetadata)
    status: PodStatus = field(default_factory=PodStatus)


def read_stored_pod(wire: StoredPod) -> Pod:
    containers = wire.spec.all_containers
    stored = Stored(
        stated_by_all=_stated_by_all(wire),
        kubelet_resizes=_kubelet_resizes(wire.status),
        resized_limits=resized_limits(wire.metadata.managed_fields),
        restarted_by_resize=tuple(
            c.name for c in containers if _RESTARTS in (c.resize_policy or ())
        ),
        held_back=_held_back(wire),
    )
    return replace(read_pod(wire), stored=stored)


def _kubelet_resizes(status: PodStatus) -> bool:
    """The API server refuses a resize if a running container's status shows no resources."""
    statuses = status.container_statuses or ()
    return all(each.resources is not None for each in statuses if each.state and each.state.running)


def _held_back(pod: StoredPod) -> tuple[str, ...]:
    containers, progress = pod.spec.all_containers, pod.status.condition("PodResizeInProgress")
    if progress and progress.reason == "Error":
        # A container's status may show a limit that its cgroup lacks, so it cannot tell which.
        return tuple(each.name for each in containers)
    if not pod.status.condition("PodResizePending"):
        return ()
    return tuple(
        c.name
        for c in containers
        if _limit(c.resources) != _limit(status_of(pod, c.name).resources)
    )


def _limit(resources: Resources | None) -> int:
    return AMOUNTS[(resources.limits or {}).get("memory")] if resources else 0


def _stated_by_all(pod: StoredPod) -> frozenset[tuple[str, str]]:
    stated = [
        frozenset(
            (part, name)
            for part in ("requests", "limits")
            for name in getattr(each.resources, part, None) or ()
        )
        for each in pod.spec.all_containers
    ]
    return frozenset.intersection(*stated) if stated else frozenset()


def status_of(pod: StoredPod, container: str) -> ContainerStatus:
    status = pod.status
    statuses = (*(status.init_container_statuses or ()), *(status.container_statuses or ()))
    return next((each for each in statuses if each.name == container), ContainerStatus(container))


def last_oom_kill(status: ContainerStatus) -> Termination | None:
    """Kubernetes keeps only a container's present state and the one before it."""
    for state in (status.state, status.last_state):
        if state and state.terminated and state.terminated.reason == "OOMKilled":
            return state.terminated
    return None


def is_from_limit_range(pod: StoredPod, container: Container, part: Part) -> bool:
    listed = (pod.metadata.annotations or {}).get(LIMIT_RANGER_ANNOTATION, "")
    # An entry reads like "cpu, memory request for init container setup".
    ending = f" {part} for {'' if container.role == 'app' else 'init '}container {container.name}"
    entries = listed.split("; ")
    return any(each.endswith(ending) and re.search(r"(^| )memory[, ]", each) for each in entries)


def is_staying(pod: StoredPod) -> bool:
    return not pod.status.has_ended and not pod.metadata.deletion_timestamp
