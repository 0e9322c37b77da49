"""The little that the controller keeps of each node and each pod."""

import sys
import zlib
from collections.abc import Sequence

import msgspec
from msgspec import Struct
from msgspec.structs import replace

from policies.context import MIRROR_ANNOTATION
from policies.nodes.node import Node
from policies.pod import HEAD_ROOM, POLICY_ANNOTATION, SIZED_ANNOTATION, Pod
from policies.quantity import AMOUNTS
from policies.selectors import Requirement
from policies.sizing.draft import VPA_ANNOTATION
from webhook.objects.kind import Kind
from webhook.objects.nodes import NodeObject, read_node
from webhook.objects.pods import read_pod
from webhook.objects.stored_pods import StoredPod, is_staying, read_stored_pod

_DOWN = ("node.kubernetes.io/not-ready", "node.kubernetes.io/unreachable")
_ANNOTATIONS = (SIZED_ANNOTATION, POLICY_ANNOTATION, MIRROR_ANNOTATION, VPA_ANNOTATION)
_encode, _decode = msgspec.json.Encoder().encode, msgspec.json.Decoder(Pod).decode
# Encoded pods are most of the controller's memory, so they are compressed. One pod is too short to
# compress well alone, but can refer to this text, which most have. Any text here would be correct.
_USUAL_TEXT = (
    rb'"app",null,0,0]],{},0,null,"",{},null,[],false,"default-scheduler",{"podfit.io/sized":"{'
    rb"\"v\":1,\"policy\":\"DEFAULT\",\"node\":\"Gi\",\"containers\":{\"\":{\"request\":\"64Mi\","
    rb'\"limit\":\"Mi\",\"forRequest\":\"Mi\"}}}"},null,"ReplicaSet",{"app.kubernetes.io/name":"",'
    rb'"pod-template-hash":""},0,"",false,false,"",false,false,[[["requests","cpu"],["requests",'
    rb'"memory"],["limits","memory"]],{"":true},[],[]]]'
)


class WatchedNode(Struct, frozen=True, gc=False):
    node: Node
    takes_part: bool  # in head room
    offer: int | None
    ready: bool
    version: str


class WatchedPod(Struct, frozen=True, gc=False):
    """A pod that has a node, and has not ended."""

    node: str
    head_room: int
    scheduled_at: float = 0
    encoded: bytes = b""  # empty if its limits are of no interest

    def pod(self) -> Pod:
        return _decode(zlib.decompressobj(zdict=_USUAL_TEXT).decompress(self.encoded))


def nodes(head_room_selector: Sequence[Requirement]) -> Kind[NodeObject, WatchedNode]:
    def read(wire: NodeObject) -> WatchedNode | None:
        if (node := read_node(wire)) is None:
            return None
        offer = (wire.status.allocatable or {}).get(HEAD_ROOM)
        # Of the labels, only those that mark a node as no machine matter from here on.
        labels = {} if node.is_machine else node.labels
        return WatchedNode(
            node=replace(
                node, labels=labels, taints=(), other_resources={}, offers_head_room=False
            ),
            takes_part=node.is_machine
            and all(each.matches(node.labels) for each in head_room_selector),
            offer=None if offer is None else AMOUNTS[offer],
            ready=not any(taint.key in _DOWN for taint in node.taints),
            version=wire.metadata.resource_version,
        )

    return Kind("v1", "Node", NodeObject, read)


def _read_pod(wire: StoredPod) -> WatchedPod | None:
    if not wire.spec.node_name or not is_staying(wire):
        return _read_booking(wire)
    pod = read_stored_pod(wire)
    # The pod has its node, so nothing that chooses one matters any more.
    slim = replace(
        pod,
        annotations={key: pod.annotations[key] for key in _ANNOTATIONS if key in pod.annotations},
        other_resources={},
        node_selector={},
        affinity=None,
        tolerations=(),
    )
    compressor = zlib.compressobj(zdict=_USUAL_TEXT)
    encoded = compressor.compress(_encode(slim)) + compressor.flush()
    return WatchedPod(sys.intern(pod.node_name), pod.head_room, wire.status.scheduled_at, encoded)


def _read_booking(wire: StoredPod) -> WatchedPod | None:
    """As for the scheduler, a pod holds its head room until it has ended or is gone."""
    if not wire.spec.node_name or wire.status.has_ended:
        return None
    asked = read_pod(wire).head_room
    return WatchedPod(sys.intern(wire.spec.node_name), asked) if asked else None


ALL_PODS = Kind("v1", "Pod", StoredPod, _read_pod)
BOOKING_PODS = Kind("v1", "Pod", StoredPod, _read_booking)
