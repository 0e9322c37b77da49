"""Katalyst's CustomNodeResources."""

from webhook.objects.meta import Object
from webhook.objects.nodes import Katalyst, NodeMetadata


class NodeResourceObject(Object):
    metadata: NodeMetadata


def read_managers(resource: NodeResourceObject) -> tuple[bool, bool] | None:
    """Whether the node's CPU manager and memory manager are on, if either is."""
    katalyst = resource.metadata.annotations or Katalyst()
    cpu = katalyst.overcommit_cpu_manager == "static"
    memory = katalyst.overcommit_memory_manager == "Static"
    return (cpu, memory) if cpu or memory else None
