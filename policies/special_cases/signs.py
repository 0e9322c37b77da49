"""How podfit recognises those special cases that take more than a line."""

from policies.cluster import RESIZES_SINCE
from policies.context import PodContext
from policies.pod import SIZED_ANNOTATION, Pod
from policies.sizing.draft import draft_of
from policies.workloads import memory_hpas


def capping_limit_range(pod: Pod, context: PodContext) -> str | None:
    for name, limit_range in context.namespace.limit_ranges.items():
        if limit_range.caps_memory:
            return name
    return None


def guarding_quota(pod: Pod, context: PodContext) -> str | None:
    for quota in context.namespace.quotas:
        if quota.guards(pod):
            return quota.name
    return None


def needs_its_values(pod: Pod, context: PodContext) -> bool:
    if SIZED_ANNOTATION not in pod.annotations or pod.pod_level:
        return False
    ranges = context.namespace.limit_ranges.values()
    return any(each.concerns_memory for each in ranges) or bool(guarding_quota(pod, context))


def needs_its_requests(pod: Pod, context: PodContext) -> bool:
    if SIZED_ANNOTATION not in pod.annotations or pod.pod_level:
        return False
    return any(each.requests is not None and each.counts(pod) for each in context.namespace.quotas)


def lacks_a_default(pod: Pod, context: PodContext) -> str | None:
    for name, limit_range in context.namespace.limit_ranges.items():
        if pod.stored and limit_range.defaults - pod.stored.stated_by_all:
            return name
    return None


def would_mislead_an_hpa(pod: Pod, context: PodContext) -> bool:
    """An HPA gives up if a container lacks a request, but it takes a request of 0 for one."""
    hpas = memory_hpas(pod, context.namespace)
    if not hpas or not any(each.whole_pod for each in hpas):
        return False
    requests = [each.request for each in draft_of(pod).written.containers if each.role != "init"]
    return any(requests) and None in requests


def is_kueues_single_pod(pod: Pod, context: PodContext) -> bool:
    # In a manifest, a bare pod has its queue, but not yet the label that Kueue adds.
    queued = "kueue.x-k8s.io/queue-name" in pod.labels and not pod.owner_kind
    managed = queued or pod.labels.get("kueue.x-k8s.io/managed") == "true"
    return managed and "kueue.x-k8s.io/pod-group-name" not in pod.labels


def runs_in_a_vm(pod: Pod, context: PodContext) -> bool:
    runtime = context.cluster.runtime_classes.get(pod.runtime_class)
    return runtime is not None and runtime.in_a_vm


def has_an_old_kubelet(pod: Pod, context: PodContext) -> bool:
    version = context.node.kubelet_version if context.node else None
    return version is not None and version < RESIZES_SINCE
