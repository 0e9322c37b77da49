"""A node's working set, from metrics.k8s.io."""

from msgspec import Struct

from policies.quantity import AMOUNTS, Quantity
from webhook.objects.meta import Object, Wire


class Usage(Wire):
    memory: Quantity = None


class NodeMetricsObject(Object):
    timestamp: str = ""
    window: str = ""
    usage: Usage | None = None


class WorkingSet(Struct, frozen=True):
    memory: int
    timestamp: str
    window: str


def read_node_usage(node: NodeMetricsObject) -> WorkingSet | None:
    if node.usage is None:
        return None
    return WorkingSet(AMOUNTS[node.usage.memory], node.timestamp, node.window)
