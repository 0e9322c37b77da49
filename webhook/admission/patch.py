"""The JSON Patch that takes a pod, as it was sent, to the pod that was decided on.

It is built from what changed, never by comparing whole objects, so it can touch nothing else.
"""

from policies.pod import SIZED_ANNOTATION, Pod
from policies.quantity import spell
from webhook.admission.response import Operation
from webhook.objects.managed_fields import claim_on_limits, resized_limits
from webhook.objects.meta import Quantities
from webhook.objects.pods import NO_RESOURCES, PodObject
from webhook.objects.stored_pods import StoredPod

_ANNOTATION_PATH = "/metadata/annotations/" + SIZED_ANNOTATION.replace("/", "~1")


def value_patch(sent: PodObject, before: Pod, after: Pod) -> list[Operation]:
    patch: list[Operation] = []
    init = sent.spec.init_containers or []
    specs = sent.spec.all_containers
    for position, (spec, old, new) in enumerate(zip(specs, before.containers, after.containers)):
        if old is new:
            continue
        if position < len(init):
            path = f"/spec/initContainers/{position}/resources"
        else:
            path = f"/spec/containers/{position - len(init)}/resources"
        if spec.resources is None:
            patch.append(Operation("add", path, {}))
        resources = spec.resources or NO_RESOURCES
        # A request that was only implied is written out, or the new limit would be copied to it.
        if new.request != old.request or "memory" not in (resources.requests or ()):
            _change(patch, path + "/requests", resources.requests, new.request)
        if new.limit != old.limit:
            _change(patch, path + "/limits", resources.limits, new.limit)
    if before.pod_level != after.pod_level and sent.spec.resources:
        _change(patch, "/spec/resources/requests", sent.spec.resources.requests, None)
    return patch


def record_patch(sent: PodObject, before: Pod, after: Pod) -> list[Operation]:
    """`sent` is the pod, or its Binding, whose annotations the API server copies to the pod."""
    record = after.annotations.get(SIZED_ANNOTATION)
    if record == before.annotations.get(SIZED_ANNOTATION):
        return []
    if record is None:
        recorded = SIZED_ANNOTATION in (sent.metadata.annotations or ())
        return [Operation("remove", _ANNOTATION_PATH)] if recorded else []
    if sent.metadata.annotations is None:
        return [Operation("add", "/metadata/annotations", {SIZED_ANNOTATION: record})]
    return [Operation("add", _ANNOTATION_PATH, record)]


def claim_patch(sent: StoredPod, before: Pod, after: Pod) -> list[Operation]:
    """Name podfit as the owner of the limits that it changed in someone else's resize.

    The API server has already credited them to the caller, and a resize cannot write the record.
    """
    if not sent.metadata.managed_fields:
        return []
    # The new entry replaces podfit's earlier one, so it must hold what that held.
    own = resized_limits(sent.metadata.managed_fields)
    pairs = zip(before.containers, after.containers)
    claim = claim_on_limits(new for old, new in pairs if new is not old or own.get(new.name))
    return [Operation("add", "/metadata/managedFields/-", claim)]


def _change(patch: list[Operation], path: str, sent: Quantities | None, memory: int | None) -> None:
    if memory is None:
        if sent and "memory" in sent:
            patch.append(Operation("remove", path + "/memory"))
    elif sent is None:
        patch.append(Operation("add", path, {"memory": spell(memory)}))
    else:
        patch.append(Operation("add", path + "/memory", spell(memory)))
