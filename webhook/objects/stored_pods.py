"""A stored pod: with who set its values, and how it ended."""

import re
from collections.abc import Iterable
from typing import Literal

import msgspec
from msgspec import Raw, field
from msgspec.structs import replace

from policies.pod import Container, Pod
from webhook.objects.meta import FIELD_MANAGER, Wire
from webhook.objects.pods import Named, PodMetadata, PodObject, read_pod

# The API server lists here the defaults that it took from a LimitRange.
LIMIT_RANGER_ANNOTATION = "kubernetes.io/limit-ranger"

Part = Literal["request", "limit"]


class ManagedFields(Wire):
    manager: str = ""
    subresource: str = ""
    fields_v1: Raw = Raw(b"{}")


class StoredMetadata(PodMetadata):
    deletion_timestamp: str | None = None
    managed_fields: list[ManagedFields] | None = None


class Termination(Wire):
    reason: str = ""
    finished_at: str | None = None


class ContainerState(Wire):
    terminated: Termination | None = None


class ContainerStatus(Wire):
    name: str = ""
    restart_count: int = 0
    state: ContainerState | None = None
    last_state: ContainerState | None = None


class PodStatus(Wire):
    phase: str = ""
    reason: str = ""  # such as "Evicted"
    init_container_statuses: list[ContainerStatus] | None = None
    container_statuses: list[ContainerStatus] | None = None

    @property
    def has_ended(self) -> bool:
        return self.phase in ("Succeeded", "Failed")


class StoredPod(PodObject):
    metadata: StoredMetadata = field(default_factory=StoredMetadata)
    status: PodStatus = field(default_factory=PodStatus)


def read_stored_pod(wire: StoredPod) -> Pod:
    return replace(
        read_pod(wire), resized_limits=_resized_limits(wire), stated_by_all=_stated_by_all(wire)
    )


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


def _resized_limits(pod: StoredPod) -> dict[str, bool]:
    """For each container whose memory limit was set by a resize, whether podfit made that resize.

    A resize cannot write podfit's record. So if a binding fails after one, only this tells.
    """
    found: dict[str, bool] = {}
    for entry in pod.metadata.managed_fields or ():
        if entry.subresource != "resize":
            continue
        spec = msgspec.json.decode(entry.fields_v1).get("f:spec", {})
        for key, fields in (
            spec.get("f:containers", {}) | spec.get("f:initContainers", {})
        ).items():
            if "f:memory" in fields.get("f:resources", {}).get("f:limits", {}):
                name = msgspec.json.decode(key.removeprefix("k:"), type=Named).name
                found[name] = found.get(name, False) or entry.manager == FIELD_MANAGER
    return found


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


def claim_on_limits(containers: Iterable[Container]) -> dict[str, object]:
    """The entry of `managedFields` that a resize of these limits by podfit would leave."""
    spec: dict[str, dict[str, object]] = {}
    for each in containers:
        key = f"k:{msgspec.json.encode(Named(each.name)).decode()}"
        listed = spec.setdefault("f:containers" if each.role == "app" else "f:initContainers", {})
        listed[key] = {"f:resources": {"f:limits": {"f:memory": {}}}}
    return {
        "manager": FIELD_MANAGER,
        "operation": "Update",
        "apiVersion": "v1",
        "subresource": "resize",
        "fieldsType": "FieldsV1",
        "fieldsV1": {"f:spec": spec},
    }
