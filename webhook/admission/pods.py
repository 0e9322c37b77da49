"""The webhooks that answer from the cache alone: those for pods and for workloads."""

from policies.decide import Decision, Request
from webhook.admission.handler import UNTOUCHED, Answer, Dependencies
from webhook.admission.patch import record_patch, value_patch
from webhook.admission.review import Review, template_changed
from webhook.objects.pods import read_pod
from webhook.runtime import logs


async def size_pod(review: Review, body: bytes, deps: Dependencies) -> Answer:
    sent = review.sent
    # A container from an earlier webhook gets its LimitRange defaults only after this call.
    pod = read_pod(deps.view.defaulter.limited(sent, review.namespace))
    decision = deps.decide(Request("size", pod, review.namespace, review.user_info.username))
    if decision.pod is pod:
        return Answer(decision.findings)
    patch = value_patch(sent, pod, decision.pod) + record_patch(sent, pod, decision.pod)
    return Answer(decision.findings, patch)


async def judge_pod(review: Review, body: bytes, deps: Dependencies) -> Answer:
    old = read_pod(review.old_object) if review.old_object else None
    if old and not old.node_name and review.user_info.username == deps.view.own_username:
        # This is podfit's own resize at binding, for a node that this replica may not know yet.
        return UNTOUCHED
    decision = deps.decide(
        Request("judge", read_pod(review.sent), review.namespace, review.user_info.username, old)
    )
    if not decision.findings:
        return UNTOUCHED
    _log_rejection(review, decision)
    return Answer(decision.findings, allowed=decision.allowed)


async def advise_workload(review: Review, body: bytes, deps: Dependencies) -> Answer:
    if review.sent.metadata.controller or (review.old_object and not template_changed(body)):
        return UNTOUCHED
    defaulter = deps.view.defaulter
    request = defaulter.request_for("advise", review.kind.kind, review.sent, review.namespace)
    return Answer(deps.decide(request).findings)


def _log_rejection(review: Review, decision: Decision) -> None:
    if broken := [finding for finding in decision.findings if finding.would_reject]:
        logs.info(
            "pod would be rejected" if decision.allowed else "pod rejected",
            namespace=review.namespace,
            name=review.sent.metadata.any_name,
            operation=review.operation,
            dry_run=bool(review.dry_run),
            rules=[finding.rule for finding in broken],
            message=" ".join(finding.message for finding in broken),
        )
