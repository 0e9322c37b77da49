"""The kinds of object that podfit reads."""

from webhook.objects.config_maps import POLICY_NAME, PolicyObject
from webhook.objects.custom_node_resources import NodeResourceObject, read_managers
from webhook.objects.daemon_sets import DaemonSetObject, read_daemon_set
from webhook.objects.device_classes import DeviceClassObject, read_device_class
from webhook.objects.hpas import HpaObject, read_hpa
from webhook.objects.kind import AnyKind, Kind, WireT
from webhook.objects.leases import LeaseObject, read_renewal
from webhook.objects.limit_ranges import LimitRangeObject, read_limit_range
from webhook.objects.meta import Object
from webhook.objects.namespaces import NamespaceObject, read_namespace
from webhook.objects.node_metrics import NodeMetricsObject, read_node_usage
from webhook.objects.node_pools import NodePoolObject, read_node_pool
from webhook.objects.nodes import NodeObject, read_node
from webhook.objects.pod_metrics import PodMetricsObject, read_pod_usage
from webhook.objects.quotas import QuotaObject, read_quota
from webhook.objects.runtime_classes import RuntimeClassObject, read_runtime_class
from webhook.objects.snapshot_notes import Note
from webhook.objects.stored_pods import StoredPod
from webhook.objects.webhook_configurations import NAME, Configuration

DEFAULT_NAMESPACE = "podfit-system"
_METRICS = "metrics.k8s.io/v1beta1"
_KATALYST = "node.katalyst.kubewharf.io/v1alpha1"


def _itself(wire: WireT) -> WireT:
    return wire


NODES = Kind("v1", "Node", NodeObject, read_node)
NAMESPACES = Kind("v1", "Namespace", NamespaceObject, read_namespace)
LIMIT_RANGES = Kind("v1", "LimitRange", LimitRangeObject, read_limit_range)
QUOTAS = Kind("v1", "ResourceQuota", QuotaObject, read_quota)
POLICY = Kind("v1", "ConfigMap", PolicyObject, _itself, name=POLICY_NAME)
RUNTIME_CLASSES = Kind(
    "node.k8s.io/v1", "RuntimeClass", RuntimeClassObject, read_runtime_class, optional=True
)
HPAS = Kind("autoscaling/v2", "HorizontalPodAutoscaler", HpaObject, read_hpa, optional=True)
DEVICE_CLASSES = Kind(
    "resource.k8s.io/v1", "DeviceClass", DeviceClassObject, read_device_class, optional=True
)
NODE_POOLS = Kind("karpenter.sh/v1", "NodePool", NodePoolObject, read_node_pool, optional=True)
# cluster-autoscaler writes this in whichever namespace it runs in.
AUTOSCALER_STATUS = Kind(
    "v1", "ConfigMap", Object, lambda _: True, name="cluster-autoscaler-status", optional=True
)
AUTOSCALER_LEASE = Kind(
    "coordination.k8s.io/v1",
    "Lease",
    LeaseObject,
    read_renewal,
    name="cluster-autoscaler",
    optional=True,
)
DAEMON_SETS = Kind("apps/v1", "DaemonSet", DaemonSetObject, read_daemon_set, optional=True)
NODE_RESOURCES = Kind(
    _KATALYST, "CustomNodeResource", NodeResourceObject, read_managers, optional=True
)

# The webhook server never lists these.
PODS = Kind("v1", "Pod", StoredPod, _itself)
NODE_USAGE = Kind(_METRICS, "NodeMetrics", NodeMetricsObject, read_node_usage, optional=True)
POD_USAGE = Kind(_METRICS, "PodMetrics", PodMetricsObject, read_pod_usage, optional=True)
NOTE = Kind("podfit.io/v1", "Snapshot", Note, _itself)

# The server reads and writes these for its registration.
SECRET = Kind("v1", "Secret", Object, _itself, name="podfit-tls", optional=True)
MUTATING, VALIDATING = CONFIGURATIONS = [
    Kind("admissionregistration.k8s.io/v1", kind, Configuration, _itself, name=NAME, optional=True)
    for kind in ("MutatingWebhookConfiguration", "ValidatingWebhookConfiguration")
]

AUTOSCALER_SIGNS: tuple[AnyKind, ...] = (NODE_POOLS, AUTOSCALER_STATUS)
# The right to read these may be withheld, and podfit then goes on as if there were none.
REFINEMENTS: tuple[AnyKind, ...] = (AUTOSCALER_LEASE, DAEMON_SETS)
# What a manifest can bring along to change the decision for the pods beside it.
IN_MANIFESTS: tuple[AnyKind, ...] = (NAMESPACES, LIMIT_RANGES, QUOTAS, HPAS, RUNTIME_CLASSES)
# What the node index is built from.
INDEXED: tuple[AnyKind, ...] = (POLICY, NODES, NODE_RESOURCES, DEVICE_CLASSES, DAEMON_SETS)
# All that a decision needs.
DECISIVE: tuple[AnyKind, ...] = (*INDEXED, *IN_MANIFESTS, *AUTOSCALER_SIGNS, AUTOSCALER_LEASE)
EVERY: tuple[AnyKind, ...] = (*DECISIVE, PODS, NODE_USAGE, POD_USAGE)
