"""All that a decision knows besides the pod."""

from collections.abc import Collection, Mapping

from msgspec import Struct

from policies.findings import Finding
from policies.judging.limit_ranges import LimitRange
from policies.judging.quotas import Quota
from policies.modes import Mode, Policy
from policies.nodes.index import NodeIndex
from policies.nodes.pools import PoolIndex
from policies.parsing import Share
from policies.quantity import Quantity
from policies.selectors import Toleration
from policies.settings import Settings

Version = tuple[int, int]
# Before this release, a resize could not lower or add a memory limit without a restart.
RESIZES_SINCE = (1, 34)


class MemoryHpa(Struct, frozen=True, gc=False):
    """An HPA that scales this workload by its use of memory, as a share of the request."""

    kind: str
    name: str
    whole_pod: bool  # it adds up all containers, and does not go by a single one


class Namespace(Struct, frozen=True, gc=False):
    """What its labels say, and the objects in it that bear on sizing."""

    policy: Policy | None = None
    mode: Mode | None = None
    request: int | None = None
    limit_max: int | Share | None = None
    resource_override: bool | None = None  # OpenShift's ClusterResourceOverride is on for it
    ignored_labels: tuple[Finding, ...] = ()
    limit_ranges: Mapping[str, LimitRange] = {}
    quotas: tuple[Quota, ...] = ()
    memory_hpas: Mapping[str, Collection[MemoryHpa]] = {}  # by the name of their workload


class RuntimeClass(Struct, frozen=True):
    overhead: dict[str, Quantity]
    node_selector: dict[str, str]
    tolerations: list[Toleration]
    in_a_vm: bool


class Cluster(Struct, frozen=True):
    settings: Settings
    index: NodeIndex
    pools: PoolIndex
    namespaces: Mapping[str, Namespace] = {}  # only those that differ from the default
    own_namespace: str = "podfit-system"
    # An autoscaler is present whose largest node podfit cannot read, unlike that of a NodePool.
    autoscaler: bool = False
    runtime_classes: Mapping[str, RuntimeClass] = {}
    stale: bool = False
    # The settings are mere defaults, because the ConfigMap has been invalid since start-up.
    settings_unknown: bool = False
    version: Version = RESIZES_SINCE  # of Kubernetes
    can_resize: bool = True  # false where podfit is not called at binding

    @property
    def sizes_at_binding(self) -> bool:
        return self.can_resize and self.version >= RESIZES_SINCE and self.settings.basis == "node"
