"""The labels that Kubernetes, the clouds and the autoscalers put on a node by themselves."""

import fnmatch
import re

KARPENTER_LABEL = "karpenter.sh/nodepool"
TYPE_LABEL = "node.kubernetes.io/instance-type"
# These give a node's size as it was sold, in MiB, and its number of CPUs.
MEMORY_LABELS = (
    "karpenter.k8s.aws/instance-memory",
    "eks.amazonaws.com/instance-memory",
    "karpenter.azure.com/sku-memory",
)
CPU_LABELS = (
    "karpenter.k8s.aws/instance-cpu",
    "eks.amazonaws.com/instance-cpu",
    "karpenter.azure.com/sku-cpu",
)
# Labels that autoscalers put on the nodes that they start: Karpenter before its NodePools, Cast AI,
# and Spot Ocean. podfit cannot read how large their nodes may be.
AUTOSCALER_LABELS = (
    "karpenter.sh/provisioner-name",
    "provisioner.cast.ai/managed-by",
    "spotinst.io/node-lifecycle",
)
# The clouds' managed node groups have these. Karpenter starts no node for a pod that selects one.
_OF_NODE_GROUPS = (
    "eks.amazonaws.com/nodegroup*",
    "eks.amazonaws.com/capacityType",
    "eks.amazonaws.com/sourceLaunchTemplate*",
    "alpha.eksctl.io/*",
    "cloud.google.com/gke-nodepool",
    "kubernetes.azure.com/agentpool",
    # AKS's older labels have no domain.
    "agentpool",
    "storageprofile",
    "storagetier",
    "accelerator",
)
_OF_ANY_NODE = (
    "kubernetes.io/os",
    "kubernetes.io/arch",
    "beta.kubernetes.io/*",
    "node.kubernetes.io/*",
    "topology.*",
    "failure-domain.*",
    "karpenter.*",
    "nvidia.com/gpu.present",
    "eks.amazonaws.com/*",
    "k8s.io/cloud-provider-aws",
    "cloud.google.com/*",
    "*.gke.io/*",
    "kubernetes.azure.com/*",
)


def any_of(*patterns: str) -> re.Pattern[str]:
    return re.compile("|".join(map(fnmatch.translate, patterns)))


_NODE_GROUP = any_of(*_OF_NODE_GROUPS)
_WELL_KNOWN = any_of(*_OF_ANY_NODE, *_OF_NODE_GROUPS)


def is_well_known(key: str) -> bool:
    return _WELL_KNOWN.match(key) is not None


def karpenter_may_set(key: str) -> bool:
    """Whether a NodePool that does not mention this label can still serve a pod that selects it."""
    return is_well_known(key) and not _NODE_GROUP.match(key)


def is_topology(key: str) -> bool:
    return key.startswith("topology.kubernetes.io/")
