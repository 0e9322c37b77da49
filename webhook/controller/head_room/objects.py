"""The little that the controller keeps of a node and of a pod, and how it writes a node."""

import sys
from datetime import datetime

import msgspec
from msgspec import Raw, Struct, field

from policies.head_room import Booking
from policies.nodes.node import Memory
from policies.pod import HEAD_ROOM
from policies.quantity import AMOUNTS, spell
from webhook.client.api import Api
from webhook.objects.kind import Kind
from webhook.objects.meta import Object, Wire
from webhook.objects.nodes import NodeObject, read_node
from webhook.objects.pods import PodObject, Spec, read_pod

_HEAD_ROOM = HEAD_ROOM.encode()
_DOWN = ("node.kubernetes.io/not-ready", "node.kubernetes.io/unreachable")
_decode_spec = msgspec.json.Decoder(Spec).decode


class OfferingNode(Struct, frozen=True, gc=False):
    memory: Memory
    offer: int | None
    ready: bool
    version: str


class _Running(Wire):
    started_at: datetime | None = None


class _State(Wire):
    running: _Running | None = None
    terminated: Wire | None = None


class _ContainerStatus(Wire):
    state: _State = field(default_factory=_State)


class _Status(Wire):
    phase: str = ""
    init_container_statuses: list[_ContainerStatus] | None = None
    container_statuses: list[_ContainerStatus] | None = None


class _Pod(Object):
    spec: Raw = Raw()  # most pods ask for no head room, so theirs is never decoded
    status: _Status = field(default_factory=_Status)

    def __post_init__(self) -> None:
        # The watch keeps each pod's namespace in its key, and thousands of pods share one.
        self.metadata.namespace = sys.intern(self.metadata.namespace)


def _read_node(wire: NodeObject) -> OfferingNode | None:
    node = read_node(wire)
    # The size of such a node describes no machine that its pods share.
    if node is None or not node.is_machine:
        return None
    offer = (wire.status.allocatable or {}).get(HEAD_ROOM)
    return OfferingNode(
        node.memory,
        None if offer is None else AMOUNTS[offer],
        not any(taint.key in _DOWN for taint in node.taints),
        wire.metadata.resource_version,
    )


def _read_booking(wire: _Pod) -> Booking | None:
    """As for the scheduler, a pod holds its booking until it has finished or is gone."""
    if wire.status.phase in ("Succeeded", "Failed") or _HEAD_ROOM not in bytes(wire.spec):
        return None
    pod = read_pod(PodObject(spec=_decode_spec(wire.spec)))
    if not (pod.node_name and pod.head_room):
        return None
    return Booking(sys.intern(pod.node_name), pod.head_room, _running_since(wire.status))


def _running_since(status: _Status) -> float | None:
    """When the last container started. One that has ended is passed over, unless it waits again."""
    if not status.container_statuses:
        return None
    starts = []
    for container in (*(status.init_container_statuses or ()), *status.container_statuses):
        running = container.state.running
        if running and running.started_at:
            starts.append(running.started_at.timestamp())
        elif container.state.terminated is None:
            return None
    return max(starts, default=None)


NODES = Kind("v1", "Node", NodeObject, _read_node)
BOOKINGS = Kind("v1", "Pod", _Pod, _read_booking)


async def write_offer(api: Api, name: str, offer: int | None, version: str | None = None) -> None:
    """None takes the resource off. With a version, a node that has changed since gives a 409."""
    resources = {HEAD_ROOM: None if offer is None else spell(offer)}
    metadata = {"resourceVersion": version} if version else {}
    patch = {"metadata": metadata, "status": {"capacity": resources, "allocatable": resources}}
    await api.patch(NODES.path(name=name) + "/status", patch)
