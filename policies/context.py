"""A request about one pod, and what bears on that pod.

Exemptions and overrides are applied here and nowhere else, so no two callers can disagree.
"""

from typing import Literal

from msgspec import Struct

from policies import overrides
from policies.cluster import Cluster, Namespace
from policies.findings import Finding
from policies.modes import Mode, Policy
from policies.nodes.node import Node
from policies.nodes.reserves import MemoryBreakdown, breakdown
from policies.parsing import Share
from policies.pod import Pod
from policies.settings import Settings

Exemption = Literal["namespace", "off", "listed", "mirror", "fargate", "invalid"]

MIRROR_ANNOTATION = "kubernetes.io/config.mirror"
KUBELET_PREFIX = "system:node:"
DAEMONSET_CONTROLLERS = (
    "system:serviceaccount:kube-system:daemon-set-controller",
    "system:kube-controller-manager",
)
_PLAIN_NAMESPACE = Namespace()


class Request(Struct, frozen=True, gc=False):
    pod: Pod
    namespace: str = "default"
    username: str = ""


class PodContext(Struct, frozen=True, gc=False):
    cluster: Cluster
    settings: Settings
    namespace: Namespace
    exemption: Exemption | None
    is_daemon: bool

    # These are the pod's own choice, or else its namespace's, or else the ConfigMap's.
    policy: Policy
    mode: Mode
    default_request: int
    limit_max: int | Share | None
    node_memory: int | None  # the size of a node that will be started for this pod
    ignored_overrides: tuple[Finding, ...]

    node: Node | None  # the pod's own, where the question is about that
    machine: MemoryBreakdown | None  # that node's memory, unless its size is made up

    @property
    def ceiling(self) -> int | None:
        """The greatest limit on the pod's own node, if there is one."""
        if self.machine is None or self.policy == "NO_LIMIT":
            return None
        return self.machine.allows(self.policy)

    @property
    def on_a_tiny_node(self) -> bool:
        """The reserves leave nothing of the pod's node, so podfit writes no limit there."""
        return self.machine is not None and self.machine.ceilings.get(self.policy) == 0


def context_of(request: Request, cluster: Cluster, node: Node | None = None) -> PodContext:
    pod, settings = request.pod, cluster.settings
    namespace = cluster.namespaces.get(request.namespace, _PLAIN_NAMESPACE)
    mode = namespace.mode or settings.mode
    if cluster.settings_unknown and mode != "off":
        mode = "audit"
    own = overrides.read_pod_overrides(pod, settings)
    return PodContext(
        cluster=cluster,
        settings=settings,
        namespace=namespace,
        exemption=_exemption(request, cluster, mode),
        # Anyone can write an ownerReference, so the requester must be the controller as well.
        is_daemon=pod.owner_kind == "DaemonSet" and request.username in DAEMONSET_CONTROLLERS,
        policy=own.policy or namespace.policy or settings.policy,
        mode=mode,
        default_request=settings.request if namespace.request is None else namespace.request,
        limit_max=namespace.limit_max or settings.limit_max,
        node_memory=own.node_memory,
        ignored_overrides=namespace.ignored_labels + own.ignored,
        node=node,
        machine=breakdown(node.memory, settings) if node and node.is_machine else None,
    )


def _exemption(request: Request, cluster: Cluster, mode: Mode) -> Exemption | None:
    pod = request.pod
    if request.namespace == "kube-system" or request.namespace == cluster.own_namespace:
        return "namespace"
    if mode == "off":
        return "off"
    if exempt := cluster.settings.exempt_labels:
        listed = (*exempt.get(request.namespace, ()), *exempt.get("*", ()))
        if any(labels.items() <= pod.labels.items() for labels in listed):
            return "listed"
    if MIRROR_ANNOTATION in pod.annotations and request.username.startswith(KUBELET_PREFIX):
        return "mirror"
    # Anyone can name a scheduler, but then only Fargate runs the pod, unless it also names a node.
    if pod.scheduler == "fargate-scheduler" and pod.node_name.partition("-")[0] in ("", "fargate"):
        return "fargate"
    return None
