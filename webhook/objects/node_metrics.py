"""A node's working set, from metrics.k8s.io."""

from datetime import datetime

from policies.head_room import Sample
from policies.quantity import AMOUNTS, Quantity
from webhook.objects.meta import Object, Wire


class Usage(Wire):
    memory: Quantity = None


class NodeMetricsObject(Object):
    timestamp: datetime | None = None
    window: str = ""
    usage: Usage | None = None


def read_node_usage(node: NodeMetricsObject) -> Sample | None:
    # No running node uses nothing, so a zero stands for a missing figure.
    working_set = AMOUNTS[node.usage.memory] if node.usage else 0
    if node.timestamp is None or not working_set:
        return None
    return Sample(working_set, node.timestamp.timestamp(), node.window)
