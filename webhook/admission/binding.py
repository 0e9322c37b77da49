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
from webhook.client.api import Api
from webhook.errors import ApiError
from webhook.metrics.traffic import BindingOutcome
from webhook.objects.bindings import BindingObject
from webhook.objects.kinds import NODES, PODS
from webhook.objects.stored_pods import StoredPod, read_stored_pod
from webhook.runtime import logs

# For all calls of one binding together. The scheduler binds pods side by side, so only this waits.
DEADLINE_SECONDS = 2
# A status or a label that someone writes between our reading and our writing costs one attempt.
_ATTEMPTS = 4

_read_binding = objects_reader(BindingObject)
_decode_pod = msgspec.json.Decoder(StoredPod).decode


async def size_at_binding(review: Review, body: bytes, deps: Dependencies) -> Answer:
    outcome: BindingOutcome = "skipped"
    answer = UNTOUCHED
    cluster = deps.view.cluster
    wanted = cluster.sizes_at_binding and injects_in(review.namespace, cluster)
    if wanted and deps.api and not review.dry_run:
        binding = _read_binding(body).object
        try:
            async with asyncio.timeout(DEADLINE_SECONDS):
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
    if node is None or not node.is_machine:
        return "skipped", UNTOUCHED
    path = PODS.path(review.namespace, binding.metadata.name) + "/resize"
    for attempts_left in reversed(range(_ATTEMPTS)):
        found = await api.get(path)
        stored = _decode_pod(found) if found else None
        if stored is None or not _awaits(stored, binding):
            break
        pod, call = read_stored_pod(stored), deps.call
        request = Request(pod, review.namespace)
        decision = call.decided(size_for_node(request, node, deps.view.cluster, call.begin()))
        answer = Answer(patch=record_patch(review.sent, pod, decision.pod))
        patch = value_patch(stored, pod, decision.pod)
        if not patch:
            return "unchanged", answer
        try:
            # With the version, a late resize can touch neither a bound pod nor a newer one.
            await api.json_patch(path, stored.metadata.resource_version, patch)
        except ApiError as error:
            if error.status not in (404, 409) or not attempts_left:
                raise
        else:
            return "resized", answer
    return "skipped", UNTOUCHED


async def _node(name: str, api: Api, deps: Dependencies) -> Node | None:
    """The scheduler may have heard of a new node before this replica."""
    view = deps.view
    if not view.cluster.stale and (node := view.nodes.get(("", name))):
        return node
    found = await api.one(NODES, None, name) if name else None
    return NODES.read(found) if found else None


def _awaits(pod: StoredPod, binding: BindingObject) -> bool:
    """Whether the binding can still succeed. The pod may be a new one under the old name."""
    same = binding.metadata.uid in ("", pod.metadata.uid)
    return same and not pod.spec.node_name and not pod.metadata.deletion_timestamp


def _cause(error: Exception) -> str:
    if isinstance(error, TimeoutError):
        return f"the API server took over {DEADLINE_SECONDS} s"
    if isinstance(error, ApiError) and error.status != 422:
        return str(error)
    # The reason for a 422 can hold a diff of the pod, and so its env.
    return "the API server found the resize invalid, or sent what podfit cannot read"
