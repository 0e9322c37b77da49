"""What the API server adds to a pod before it calls a webhook. Templates and files lack it."""

from msgspec.structs import replace

from policies.cluster import Cluster
from policies.context import DAEMONSET_CONTROLLERS, Request
from policies.judging.limit_ranges import LimitRange
from webhook.objects.pods import ContainerSpec, PodObject, Resources, read_pod, template_of


def request_for(kind: str, workload: PodObject, namespace: str, cluster: Cluster) -> Request:
    """The request that the API server would make for this pod, or for this workload's pods."""
    template = with_limit_ranges(template_of(kind, workload), namespace, cluster)
    spec = template.spec
    if runtime := cluster.runtime_classes.get(spec.runtime_class_name):
        spec = replace(
            spec,
            overhead=spec.overhead or runtime.overhead,
            node_selector=runtime.node_selector | (spec.node_selector or {}),
            tolerations=[*(spec.tolerations or ()), *runtime.tolerations],
        )
    pod = read_pod(replace(template, spec=spec))
    if kind != "Pod":
        pod = replace(pod, owner_kind=kind, owner_name=workload.metadata.name)
    return Request(pod, namespace, DAEMONSET_CONTROLLERS[0] if kind == "DaemonSet" else "")


def with_limit_ranges(pod: PodObject, namespace: str, cluster: Cluster) -> PodObject:
    found = cluster.namespaces.get(namespace)
    if not found or not found.limit_ranges:
        return pod
    init, containers = pod.spec.init_containers or [], pod.spec.containers or []
    for limit_range in found.limit_ranges.values():
        init = [_limited(each, limit_range) for each in init]
        containers = [_limited(each, limit_range) for each in containers]
    return replace(pod, spec=replace(pod.spec, init_containers=init, containers=containers))


def _limited(container: ContainerSpec, limit_range: LimitRange) -> ContainerSpec:
    resources = container.resources or Resources()
    limits = resources.limits or {}
    # A written limit is copied to a missing request first, and so beats the default request.
    requests = limit_range.default_requests | limits | (resources.requests or {})
    limits = limit_range.default_limits | limits
    return replace(container, resources=replace(resources, requests=requests, limits=limits))
