"""The kinds of object that podfit reads: where each lives, and the fact that it boils down to."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, Generic, TypeVar

from webhook.files.policy import POLICY_NAME
from webhook.objects import defaults, namespaces, nodes, pods, usage
from webhook.objects.meta import Metadata, Object

WireT = TypeVar("WireT", bound=Object)
FactT = TypeVar("FactT")

DEFAULT_NAMESPACE = "podfit-system"


@dataclass(frozen=True, eq=False)
class Kind(Generic[WireT, FactT]):
    api_version: str
    kind: str
    plural: str
    wire: type[WireT]
    read: Callable[[WireT], FactT | None]  # None: this object makes no difference to podfit
    name: str | None = None  # of the only one that matters
    namespace: str | None = None
    optional: bool = False  # podfit can work without seeing these

    @property
    def group(self) -> str:
        return self.api_version.rpartition("/")[0]

    @property
    def resource(self) -> str:
        qualified = f"{self.plural}.{self.group}" if self.group else self.plural
        return f"{qualified}/{self.name}" if self.name else qualified

    def path(self, namespace: str | None = None) -> str:
        namespace = self.namespace or namespace
        scope = f"/namespaces/{namespace}" if namespace else ""
        return f"/{'apis' if self.group else 'api'}/{self.api_version}{scope}/{self.plural}"


class PolicyMetadata(Metadata):
    uid: str = ""


class PolicyObject(Object):
    metadata: PolicyMetadata
    data: dict[str, str] | None = None


def _exists(_: Object) -> bool:
    return True


NODES = Kind("v1", "Node", "nodes", nodes.NodeObject, nodes.read_node)
NAMESPACES = Kind(
    "v1", "Namespace", "namespaces", namespaces.NamespaceObject, namespaces.read_namespace
)
LIMIT_RANGES = Kind(
    "v1", "LimitRange", "limitranges", namespaces.LimitRangeObject, namespaces.read_limit_range
)
QUOTAS = Kind(
    "v1", "ResourceQuota", "resourcequotas", namespaces.QuotaObject, namespaces.read_quota
)
POLICY = Kind("v1", "ConfigMap", "configmaps", PolicyObject, lambda each: each, name=POLICY_NAME)
RUNTIME_CLASSES = Kind(
    "node.k8s.io/v1",
    "RuntimeClass",
    "runtimeclasses",
    defaults.RuntimeClassObject,
    defaults.read_runtime_class,
    optional=True,
)
NODE_POOLS = Kind("karpenter.sh/v1", "NodePool", "nodepools", Object, _exists, optional=True)
AUTOSCALER_STATUS = Kind(
    "v1",
    "ConfigMap",
    "configmaps",
    Object,
    _exists,
    name="cluster-autoscaler-status",
    namespace="kube-system",
    optional=True,
)
NODE_RESOURCES = Kind(
    "node.katalyst.kubewharf.io/v1alpha1",
    "CustomNodeResource",
    "customnoderesources",
    nodes.NodeResourceObject,
    nodes.read_managers,
    optional=True,
)

# Only the command line reads these.
PODS = Kind("v1", "Pod", "pods", pods.PodObject, lambda each: each)
NODE_USAGE = Kind(
    "metrics.k8s.io/v1beta1",
    "NodeMetrics",
    "nodes",
    usage.NodeMetricsObject,
    usage.read_node_usage,
    optional=True,
)
POD_USAGE = Kind(
    "metrics.k8s.io/v1beta1",
    "PodMetrics",
    "pods",
    usage.PodMetricsObject,
    usage.read_pod_usage,
    optional=True,
)

AUTOSCALER_SIGNS: tuple[Kind[Any, Any], ...] = (NODE_POOLS, AUTOSCALER_STATUS)
# What a manifest can bring along to change the decision for the pods beside it.
CONTEXT: tuple[Kind[Any, Any], ...] = (NAMESPACES, LIMIT_RANGES, QUOTAS, RUNTIME_CLASSES)
# All that a decision needs.
DECISIVE: tuple[Kind[Any, Any], ...] = (POLICY, NODES, NODE_RESOURCES, *CONTEXT, *AUTOSCALER_SIGNS)
EVERY: tuple[Kind[Any, Any], ...] = (*DECISIVE, PODS, NODE_USAGE, POD_USAGE)
