"""HorizontalPodAutoscalers."""

from msgspec import field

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


def read_hpa(hpa: HpaObject) -> ScaleTarget | None:
    """What it scales, if it does so by memory in use as a share of the request."""
    for metric in hpa.spec.metrics or ():
        each = metric.resource or metric.container_resource
        if each and each.name == "memory" and each.target and each.target.type == "Utilization":
            return hpa.spec.scale_target_ref
    return None
