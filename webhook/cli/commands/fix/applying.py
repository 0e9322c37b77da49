"""Carrying out a plan's resizes, and hearing what the kubelets made of them."""

import asyncio
from collections.abc import Callable
from contextlib import suppress

from policies.pod import SIZED_ANNOTATION
from policies.running import assess
from webhook.cli.commands.fix.plan import Resize
from webhook.client.api import Api
from webhook.client.pacing import for_each
from webhook.errors import ApiError
from webhook.objects.kinds import PODS
from webhook.objects.stored_pods import StoredPod, is_staying, read_stored_pod
from webhook.running.mending import mended, resize

# A status that the kubelet writes between our reading and our writing costs one attempt.
_ATTEMPTS = 4
_WAIT_SECONDS = 4


async def apply(api: Api, resizes: list[Resize], advance: Callable[[], None]) -> None:
    async def one(step: Resize) -> None:
        for _ in range(_ATTEMPTS):
            try:
                await _write(api, step)
                break
            except ApiError as error:
                step.outcome, step.cause = "failed", error.safe_cause
                if error.status == 404:
                    step.outcome, step.cause = "noLongerNeeded", None
                if error.status != 409:
                    break
        advance()

    await for_each(resizes, one)
    with suppress(TimeoutError, ApiError):
        async with asyncio.timeout(_WAIT_SECONDS):
            while waiting := [
                each for each in resizes if each.limits and each.outcome == "written"
            ]:
                await for_each(waiting, lambda step: _hear_from_the_kubelet(api, step))


async def _write(api: Api, step: Resize) -> None:
    step.outcome, step.cause = "noLongerNeeded", None
    if (wire := await _read(api, step)) is None:
        return
    pod = read_stored_pod(wire)
    resizable = {
        each.container.name for each in assess(pod, step.context) if each.state == "resizable"
    }
    names = resizable.intersection(step.limits)
    sized = mended(pod, names, step.context)
    if names:
        await resize(api, wire, pod, sized)
        step.outcome = "written"
    # A resize cannot write the record. Until this does, `managedFields` name podfit's limits.
    if (record := sized.annotations.get(SIZED_ANNOTATION)) != pod.annotations.get(SIZED_ANNOTATION):
        metadata = {"uid": wire.metadata.uid, "annotations": {SIZED_ANNOTATION: record}}
        await api.patch(PODS.path(step.pod.namespace, step.pod.name), {"metadata": metadata})


async def _hear_from_the_kubelet(api: Api, step: Resize) -> None:
    if (wire := await _read(api, step)) is None:
        step.outcome = "noLongerNeeded"
    elif wire.status.observed_generation >= wire.metadata.generation > 0:
        stored = read_stored_pod(wire).stored
        if stored and not step.limits.keys().isdisjoint(stored.held_back):
            step.outcome = "heldBack"
        elif not wire.status.condition("PodResizeInProgress"):
            step.outcome = "applied"


async def _read(api: Api, step: Resize) -> StoredPod | None:
    """None if the pod of the plan is gone, or going."""
    wire = await api.one(PODS, step.pod.namespace, step.pod.name)
    return wire if wire and wire.metadata.uid == step.pod.uid and is_staying(wire) else None
