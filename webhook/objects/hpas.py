"""HorizontalPodAutoscalers."""

from msgspec import field

from policies.cluster import MemoryHpa
from webhook.objects.meta import Object, Wire


class ScaleTarget(Wire):
    kind: str = ""
    name: str = ""


class MetricTarget(Wire):
    type: str = ""


class ResourceMetric(Wire):
    name: str = ""
    target: MetricTarget | None = None


class Metric(Wire):
    resource: ResourceMetric | None = None
    container_resource: ResourceMetric | None = None


class HpaSpec(Wire):
    scale_target_ref: ScaleTarget = field(default_factory=ScaleTarget)
    metrics: list[Metric] | None = None


class HpaObject(Object):
    spec: HpaSpec = field(default_factory=HpaSpec)


def read_hpa(hpa: HpaObject) -> MemoryHpa | None:
    metrics, target = hpa.spec.metrics or (), hpa.spec.scale_target_ref
    whole_pod = any(_is_memory_utilisation(each.resource) for each in metrics)
    if whole_pod or any(_is_memory_utilisation(each.container_resource) for each in metrics):
        return MemoryHpa(target.kind, target.name, whole_pod)
    return None


def _is_memory_utilisation(metric: ResourceMetric | None) -> bool:
    target = metric.target if metric and metric.name == "memory" else None
    return target is not None and target.type == "Utilization"
