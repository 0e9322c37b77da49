"""The webhook for bindings: the node is known now, and the kubelet has not seen the pod yet.

It resizes the pod's limits for that node, and puts the new record on the Binding. Whatever goes
wrong, the binding goes on, and the pod keeps the limits that it was created with.
"""

import asyncio

import msgspec

from policies.context import Request
from policies.decide import injects_in, size_for_node
from policies.nodes.node import Node
from webhook.admission.handler import UNTOUCHED, Answer, Dependencies
from webhook.admission.patch import record_patch, value_patch
from webhook.admission.review import Review, objects_reader
from webhook.admission.slots import DEADLINE_SECONDS
from webhook.client.api import Api
from webhook.errors import ApiError
from webhook.metrics.traffic import BindingOutcome
from webhook.objects.bindings import BindingObject
from webhook.objects.kinds import NODES, PODS
from webhook.objects.stored_pods import StoredPod, is_staying, read_stored_pod
from webhook.runtime import logs

# A status or a label that someone writes between our reading and our writing costs one attempt.
_ATTEMPTS = 4

_read_binding = objects_reader(BindingObject)
_decode_pod = msgspec.json.Decoder(StoredPod).decode


async def size_at_binding(review: Review, body: bytes, deps: Dependencies) -> Answer:
    """A binding counts as skipped only if its pod needed nothing from podfit."""
    outcome: BindingOutcome = "skipped"
    answer, cluster = UNTOUCHED, deps.view.cluster
    wanted = cluster.sizes_at_binding and injects_in(review.namespace, cluster)
    if wanted and deps.api and not review.dry_run:
        binding = _read_binding(body).object
        try:
            async with asyncio.timeout(DEADLINE_SECONDS), deps.slots.take():
                outcome, answer = await _size(review, binding, deps.api, deps)
        except (ApiError, TimeoutError, msgspec.DecodeError) as error:
            outcome = "failed"
            logs.warning(
                "limits not sized for the node",
                namespace=review.namespace,
                name=binding.metadata.name,
                node=binding.target.name,
                cause=_cause(error),
            )
    deps.call.traffic.bindings[outcome] += 1
    return answer


async def _size(
    review: Review, binding: BindingObject, api: Api, deps: Dependencies
) -> tuple[BindingOutcome, Answer]:
    node = await _node(binding.target.name, api, deps)
    attempts_left = _ATTEMPTS
    while node.is_machine:
        attempts_left -= 1
        try:
            return await _attempt(review, binding, node, api, deps)
        except ApiError as error:
            if error.status == 404 and f'pods "{binding.metadata.name}" not found' in str(error):
                break
            if error.status != 409 or not attempts_left:
                raise
    return "skipped", UNTOUCHED


async def _attempt(
    review: Review, binding: BindingObject, node: Node, api: Api, deps: Dependencies
) -> tuple[BindingOutcome, Answer]:
    path = PODS.path(review.namespace, binding.metadata.name) + "/resize"
    stored = _decode_pod(await api.call("GET", path, patience=0))
    # The pod may be a new one under the old name, or another binding may have won.
    is_same = binding.metadata.uid in ("", stored.metadata.uid)
    if not is_same or not is_staying(stored) or stored.spec.node_name not in ("", node.name):
        return "skipped", UNTOUCHED
    pod, call = read_stored_pod(stored), deps.call
    request = Request(pod, review.namespace)
    sized = call.decided(size_for_node(request, node, deps.view.cluster, call.begin())).pod
    answer = Answer(patch=record_patch(review.sent, pod, sized))
    if not (patch := value_patch(stored, pod, sized)):
        return "unchanged", answer
    if pod.node_name:
        raise ApiError(0, "the API server had given up on the call, and bound the pod already")
    # With the version, a late resize can touch neither a bound pod nor a newer one.
    await api.json_patch(path, stored.metadata.resource_version, patch, patience=0)
    return "resized", answer


async def _node(name: str, api: Api, deps: Dependencies) -> Node:
    """The scheduler may have heard of a new node before this replica."""
    view = deps.view
    if not view.cluster.stale and (node := view.nodes.get(("", name))):
        return node
    found = await api.call("GET", NODES.path(name=name), patience=0)
    if node := NODES.read(msgspec.json.decode(found, type=NODES.wire)):
        return node
    raise ApiError(0, "the node reports no allocatable memory")


def _cause(error: Exception) -> str:
    if isinstance(error, ApiError):
        return error.safe_cause
    if isinstance(error, TimeoutError):
        return f"the API server took over {DEADLINE_SECONDS} s"
    return "the API server sent what podfit cannot read"
