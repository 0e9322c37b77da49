"""Warnings for a quota or an HPA that comes after pods which podfit has sized.

The server does not know a namespace's pods, so these say what to look for. They reject nothing.
"""

from policies.decide import injects_in
from policies.findings import Finding
from policies.text import quote
from webhook.admission.handler import UNTOUCHED, Answer, Dependencies
from webhook.admission.review import Review, objects_reader
from webhook.objects.hpas import HpaObject, read_hpa
from webhook.objects.quotas import QuotaObject, read_quota

_read_quotas = objects_reader(QuotaObject)
_read_hpas = objects_reader(HpaObject)


async def advise_quota(review: Review, body: bytes, deps: Dependencies) -> Answer:
    quotas = _read_quotas(body)
    is_new = _counts_limits(quotas.object) and not _counts_limits(quotas.old_object)
    if not is_new or not injects_in(review.namespace, deps.view.cluster):
        return UNTOUCHED
    return _warn(
        "this quota counts limits.memory, and pods that podfit has sized here have limits near the "
        "size of their node. If any are running, they can use it up and block every rollout; "
        f"`podfit audit -n {review.namespace}` shows that.",
        "to free the quota: delete it, give the pods limits of their own or a LimitRange default, "
        "restart them, and apply it again.",
    )


async def advise_hpa(review: Review, body: bytes, deps: Dependencies) -> Answer:
    hpas = _read_hpas(body)
    target = read_hpa(hpas.object)
    if not target or (hpas.old_object and read_hpa(hpas.old_object) == target):
        return UNTOUCHED
    if not injects_in(review.namespace, deps.view.cluster):
        return UNTOUCHED
    return _warn(
        f"if {quote(target.name)} states no memory request, pods that it already has carry "
        "podfit's default, and this HPA would scale by that. Set a request, or restart them."
    )


def _counts_limits(wire: QuotaObject | None) -> bool:
    quota = read_quota(wire) if wire else None
    return quota is not None and quota.limits is not None


def _warn(*messages: str) -> Answer:
    return Answer([Finding("sizing", message) for message in messages])
