"""The webhooks that answer from the cache alone: those for pods and for workloads."""

from policies import decide
from policies.context import Request
from policies.decide import Decision
from webhook.admission.handler import UNTOUCHED, Answer, Dependencies
from webhook.admission.patch import claim_patch, record_patch, value_patch
from webhook.admission.review import Review, objects_reader, template_changed
from webhook.objects.defaulting import request_for, with_limit_ranges
from webhook.objects.pods import read_pod
from webhook.objects.stored_pods import StoredPod, read_stored_pod
from webhook.runtime import logs

_read_stored_pods = objects_reader(StoredPod)


async def size_pod(review: Review, body: bytes, deps: Dependencies) -> Answer:
    sent, view, call = review.sent, deps.view, deps.call
    # A container from an earlier webhook gets its LimitRange defaults only after this call.
    pod = read_pod(with_limit_ranges(sent, review.namespace, view.cluster))
    request = Request(pod, review.namespace, review.user_info.username)
    decision = call.decided(decide.size_pod(request, view.cluster, call.begin()))
    call.traffic.count_findings(decision.findings)
    if decision.pod is pod:
        return Answer(decision.findings)
    call.traffic.count_injected(pod, decision.pod)
    patch = value_patch(sent, pod, decision.pod) + record_patch(sent, pod, decision.pod)
    return Answer(decision.findings, patch)


async def size_resize(review: Review, body: bytes, deps: Dependencies) -> Answer:
    pods, call = _read_stored_pods(body), deps.call
    if pods.old_object is None:
        return UNTOUCHED
    old, pod = read_stored_pod(pods.old_object), read_pod(pods.object)
    request = Request(pod, review.namespace, review.user_info.username)
    sized = call.decided(decide.size_resize(request, old, deps.view.cluster, call.begin())).pod
    if sized is pod:
        return UNTOUCHED
    return Answer(patch=value_patch(pods.object, pod, sized) + claim_patch(pods.object, pod, sized))


async def judge_pod(review: Review, body: bytes, deps: Dependencies) -> Answer:
    view, call = deps.view, deps.call
    request = Request(read_pod(review.sent), review.namespace, review.user_info.username)
    if review.old_object is None:
        decision = call.decided(decide.judge_pod(request, view.cluster, call.begin()))
    elif request.username == view.own_username and not request.pod.node_name:
        # This is podfit's own resize at binding, for a node that this replica may not know yet.
        return UNTOUCHED
    else:
        old = read_pod(review.old_object)
        decision = call.decided(decide.judge_resize(request, old, view.cluster, call.begin()))
    if not decision.findings:
        return UNTOUCHED
    call.traffic.count_findings(decision.findings)
    _log_rejection(review, decision)
    return Answer(decision.findings, allowed=decision.allowed)


async def advise_workload(review: Review, body: bytes, deps: Dependencies) -> Answer:
    """Its findings are not counted, since those of its pods will be."""
    if review.sent.metadata.controller or (review.old_object and not template_changed(body)):
        return UNTOUCHED
    view, call = deps.view, deps.call
    request = request_for(review.kind.kind, review.sent, review.namespace, view.cluster)
    return Answer(call.decided(decide.judge_template(request, view.cluster, call.begin())).findings)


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
