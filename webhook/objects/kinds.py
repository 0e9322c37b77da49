"""The kinds of object that podfit reads."""

from typing import Any

from webhook.objects.config_maps import POLICY_NAME, PolicyObject
from webhook.objects.custom_node_resources import NodeResourceObject, read_managers
from webhook.objects.device_classes import DeviceClassObject
from webhook.objects.hpas import HpaObject, read_hpa
from webhook.objects.kind import Kind
from webhook.objects.limit_ranges import LimitRangeObject, read_limit_range
from webhook.objects.meta import Object
from webhook.objects.namespaces import NamespaceObject, read_namespace
from webhook.objects.node_metrics import NodeMetricsObject, read_node_usage
from webhook.objects.node_pools import NodePoolObject, read_node_pool
from webhook.objects.nodes import NodeObject, read_node
from webhook.objects.pod_metrics import PodMetricsObject, read_pod_usage
from webhook.objects.pods import PodObject
from webhook.objects.quotas import QuotaObject, read_quota
from webhook.objects.runtime_classes import RuntimeClassObject, read_runtime_class
from webhook.objects.snapshot_notes import Note
from webhook.objects.stored_pods import RunningPod
from webhook.objects.webhook_configurations import NAME, Configuration

DEFAULT_NAMESPACE = "podfit-system"


def _exists(_: Object) -> bool:
    return True


NODES = Kind("v1", "Node", "nodes", NodeObject, read_node)
NAMESPACES = Kind("v1", "Namespace", "namespaces", NamespaceObject, read_namespace)
LIMIT_RANGES = Kind(
    "v1",
    "LimitRange",
    "limitranges",
    LimitRangeObject,
    read_limit_range,
    namespaced=True,
)
QUOTAS = Kind(
    "v1",
    "ResourceQuota",
    "resourcequotas",
    QuotaObject,
    read_quota,
    namespaced=True,
)
POLICY = Kind(
    "v1",
    "ConfigMap",
    "configmaps",
    PolicyObject,
    lambda each: each,
    name=POLICY_NAME,
    namespaced=True,
)
RUNTIME_CLASSES = Kind(
    "node.k8s.io/v1",
    "RuntimeClass",
    "runtimeclasses",
    RuntimeClassObject,
    read_runtime_class,
    optional=True,
)
HPAS = Kind(
    "autoscaling/v2",
    "HorizontalPodAutoscaler",
    "horizontalpodautoscalers",
    HpaObject,
    read_hpa,
    namespaced=True,
    optional=True,
)
DEVICE_CLASSES = Kind(
    "resource.k8s.io/v1",
    "DeviceClass",
    "deviceclasses",
    DeviceClassObject,
    lambda each: each.spec.extended_resource_name,
    optional=True,
)
NODE_POOLS = Kind(
    "karpenter.sh/v1",
    "NodePool",
    "nodepools",
    NodePoolObject,
    read_node_pool,
    optional=True,
)
# cluster-autoscaler writes this in whichever namespace it runs in.
AUTOSCALER_STATUS = Kind(
    "v1",
    "ConfigMap",
    "configmaps",
    Object,
    _exists,
    name="cluster-autoscaler-status",
    namespaced=True,
    optional=True,
)
NODE_RESOURCES = Kind(
    "node.katalyst.kubewharf.io/v1alpha1",
    "CustomNodeResource",
    "customnoderesources",
    NodeResourceObject,
    read_managers,
    optional=True,
)

# Only the command line reads these.
PODS = Kind("v1", "Pod", "pods", PodObject, lambda each: each, namespaced=True)
NODE_USAGE = Kind(
    "metrics.k8s.io/v1beta1",
    "NodeMetrics",
    "nodes",
    NodeMetricsObject,
    read_node_usage,
    optional=True,
)
POD_USAGE = Kind(
    "metrics.k8s.io/v1beta1",
    "PodMetrics",
    "pods",
    PodMetricsObject,
    read_pod_usage,
    optional=True,
)

NOTE = Kind("podfit.io/v1", "Snapshot", "snapshots", Note, lambda note: note)
# The same objects as `PODS`, with what more the commands read of them.
RUNNING_PODS = Kind("v1", "Pod", "pods", RunningPod, lambda pod: pod, namespaced=True)

# The server reads and writes these for its registration.
SECRET = Kind(
    "v1",
    "Secret",
    "secrets",
    Object,
    lambda secret: secret.metadata.resource_version,
    name="podfit-tls",
    optional=True,
)
MUTATING, VALIDATING = CONFIGURATIONS = [
    Kind(
        "admissionregistration.k8s.io/v1",
        kind,
        f"{kind.lower()}s",
        Configuration,
        lambda each: each,
        NAME,
        optional=True,
    )
    for kind in ("MutatingWebhookConfiguration", "ValidatingWebhookConfiguration")
]

AUTOSCALER_SIGNS: tuple[Kind[Any, Any], ...] = (NODE_POOLS, AUTOSCALER_STATUS)
# What a manifest can bring along to change the decision for the pods beside it.
IN_MANIFESTS: tuple[Kind[Any, Any], ...] = (NAMESPACES, LIMIT_RANGES, QUOTAS, HPAS, RUNTIME_CLASSES)
# What the node index is built from.
INDEXED: tuple[Kind[Any, Any], ...] = (POLICY, NODES, NODE_RESOURCES, DEVICE_CLASSES)
# All that a decision needs.
DECISIVE: tuple[Kind[Any, Any], ...] = (*INDEXED, *IN_MANIFESTS, *AUTOSCALER_SIGNS)
EVERY: tuple[Kind[Any, Any], ...] = (*DECISIVE, PODS, NODE_USAGE, POD_USAGE)
