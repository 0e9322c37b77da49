"""The working sets of a pod's containers, from metrics.k8s.io."""

from datetime import datetime

from policies.head_room import Sample
from policies.quantity import AMOUNTS
from webhook.objects.meta import Object, Wire
from webhook.objects.node_metrics import Usage


class ContainerMetrics(Wire):
    name: str = ""
    usage: Usage | None = None


class PodMetricsObject(Object):
    timestamp: datetime | None = None
    containers: list[ContainerMetrics] | None = None


def read_pod_usage(pod: PodMetricsObject) -> dict[str, int]:
    return {each.name: AMOUNTS[each.usage.memory] for each in pod.containers or () if each.usage}


def read_pod_sample(pod: PodMetricsObject) -> Sample | None:
    used = sum(read_pod_usage(pod).values())
    return Sample(used, pod.timestamp.timestamp()) if pod.timestamp else None
