"""All that a decision knows besides the pod."""

from collections.abc import Collection, Mapping

from msgspec import Struct

from policies.findings import Finding
from policies.judging.limit_ranges import LimitRange
from policies.judging.quotas import Quota
from policies.modes import Mode, Policy
from policies.nodes.index import NodeIndex
from policies.nodes.pools import PoolIndex
from policies.quantity import Quantity
from policies.selectors import Toleration
from policies.settings import Settings


class Namespace(Struct, frozen=True, gc=False):
    """Its `podfit.io/` labels, and the objects in it that bear on sizing."""

    policy: Policy | None = None
    mode: Mode | None = None
    request: int | None = None
    limit_max: int | None = None
    ignored_labels: tuple[Finding, ...] = ()
    limit_ranges: Mapping[str, LimitRange] = {}
    quotas: tuple[Quota, ...] = ()
    # The kinds, by name, of the workloads that an HPA scales on memory utilisation.
    scaled_on_memory: Mapping[str, Collection[str]] = {}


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
    can_resize: bool = True  # Kubernetes is new enough, and podfit is called at binding

    @property
    def sizes_at_binding(self) -> bool:
        return self.can_resize and self.settings.basis == "node"
