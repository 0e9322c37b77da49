"""Karpenter's NodePools."""

from msgspec import field

from policies.nodes.node import Taint
from policies.nodes.pool_bounds import Pool
from policies.nodes.requirements import by_key
from policies.nodes.well_known import KARPENTER_LABEL
from policies.selectors import Requirement
from webhook.objects.meta import Metadata, Object, Quantities, Wire, amounts


class TemplateMetadata(Wire):
    labels: dict[str, str] | None = None


class TemplateSpec(Wire):
    requirements: list[Requirement] | None = None
    taints: list[Taint] | None = None


class Template(Wire):
    metadata: TemplateMetadata = field(default_factory=TemplateMetadata)
    spec: TemplateSpec = field(default_factory=TemplateSpec)


class NodePoolSpec(Wire):
    template: Template = field(default_factory=Template)
    limits: Quantities | None = None
    replicas: int | None = None  # a static pool keeps this many nodes, whatever is Pending


class NodePoolMetadata(Metadata):
    deletion_timestamp: str | None = None


class NodePoolObject(Object):
    metadata: NodePoolMetadata
    spec: NodePoolSpec | None = None  # the snapshots of podfit 0.1.0 left it out


def read_node_pool(pool: NodePoolObject) -> Pool:
    name = pool.metadata.name
    if pool.spec is None:
        return Pool(name)
    template, limits = pool.spec.template, pool.spec.limits or {}
    labels = {**(template.metadata.labels or {}), KARPENTER_LABEL: name}
    requirements = [Requirement(key, "In", (value,)) for key, value in labels.items()]
    return Pool(
        name,
        by_key(requirements + (template.spec.requirements or [])),
        tuple(template.spec.taints or ()),
        amounts({key: limits[key] for key in ("memory", "cpu") if key in limits}),
        grows=pool.spec.replicas is None and not pool.metadata.deletion_timestamp,
    )
