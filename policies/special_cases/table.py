"""The one table of what podfit may do to a pod.

Creation, binding and the commands all ask here. A new case is a row, a test and a line in the
manual. Where several rows apply, podfit may do only what all of them allow.
"""

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from typing import Literal, get_args

from msgspec import Struct

from policies.cluster import RESIZES_SINCE
from policies.context import PodContext
from policies.pod import Pod, qos_class
from policies.sizing.draft import VPA_ANNOTATION
from policies.special_cases import signs
from policies.text import quote
from policies.workloads import memory_hpas

# "Its own" values are those that podfit wrote earlier, and that the pod came with.
Action = Literal[
    "add requests",
    "guess requests",  # a request that it adds may be above 0
    "keep requests",  # leave its own in the pod
    "lower requests",  # make its own 0
    "add limits",  # and raise its own
    "keep limits",  # leave its own in the pod, and lower them
    "size init containers",  # those that run to their end
    "remove requests",  # take its own out of the pod
    "remove limits",
    "resize",  # change a pod that is already stored
    "resize while it runs",
]

_ALL: frozenset[Action] = frozenset(get_args(Action))
WRITE_NOTHING = _ALL & {"remove requests", "remove limits"}
ONLY_LOWER_LIMITS = _ALL - {"add requests", "add limits"}
NO_LIMITS = _ALL - {"add limits", "keep limits", "resize"}
NO_REQUESTS = _ALL - {"add requests", "keep requests"}
REQUEST_0 = _ALL - {"guess requests"}
KEEP_REQUESTS = _ALL - {"remove requests"}
KEEP_VALUES = KEEP_REQUESTS - {"lower requests", "remove limits"}
NO_RESIZE = _ALL - {"resize"}
NO_LIVE_RESIZE = _ALL - {"resize while it runs"}
NO_INIT_RESIZE = _ALL - {"size init containers"}


@dataclass(frozen=True)
class SpecialCase:
    name: str
    # A test that finds an object returns its name, which then fills the {} in the reason.
    applies: Callable[[Pod, PodContext], object]
    may: frozenset[Action]
    reason: str
    warns: bool = False  # the pod's author is told if it leaves a container with no limit
    isolated: bool = False  # the pod cannot take a node's memory, whatever its limits are


_KUBEBLOCKS_LABEL = "workloads.kubeblocks.io/managed-by"
_REFUSED = "so any added value could get the pod refused"

SPECIAL_CASES = (
    SpecialCase(
        "no-limit",
        lambda pod, context: context.policy == "NO_LIMIT",
        NO_LIMITS & ONLY_LOWER_LIMITS,
        "the policy is NO_LIMIT",
    ),
    SpecialCase(
        "values-required",
        lambda pod, context: context.settings.missing == "reject" and context.policy != "NO_LIMIT",
        ONLY_LOWER_LIMITS & KEEP_VALUES,
        "podfit.missing is reject",
    ),
    SpecialCase(
        "pod-level",
        lambda pod, context: pod.pod_level,
        WRITE_NOTHING,
        f"it has pod-level resources, {_REFUSED}",
        warns=True,
    ),
    SpecialCase(
        "limit-range",
        signs.capping_limit_range,
        ONLY_LOWER_LIMITS,
        f"LimitRange {{}} applies, {_REFUSED}",
        warns=True,
    ),
    SpecialCase(
        "quota",
        signs.guarding_quota,
        ONLY_LOWER_LIMITS,
        f"ResourceQuota {{}} applies, {_REFUSED}",
        warns=True,
    ),
    SpecialCase(
        "values-needed",
        signs.needs_its_values,
        KEEP_VALUES,
        "a LimitRange or a quota may need the values that the pod came with",
    ),
    SpecialCase(
        "requests-needed",
        signs.needs_its_requests,
        KEEP_REQUESTS,
        "a quota needs the requests that the pod came with",
    ),
    SpecialCase(
        "kubeblocks",
        lambda pod, context: pod.owner_kind == "InstanceSet" or _KUBEBLOCKS_LABEL in pod.labels,
        WRITE_NOTHING,
        "KubeBlocks recreates a pod whose memory differs from its template",
    ),
    SpecialCase(
        "resource-override",
        lambda pod, context: context.namespace.resource_override,
        WRITE_NOTHING,
        "OpenShift's ClusterResourceOverride would derive requests from podfit's limit",
    ),
    SpecialCase(
        "koordinator",
        lambda pod, context: pod.labels.get("koordinator.sh/qosClass") == "BE",
        WRITE_NOTHING,
        "Koordinator suppresses its batch pods only while they are BestEffort",
    ),
    SpecialCase(
        "kata",
        signs.runs_in_a_vm,
        NO_LIMITS,
        "limits would size its virtual machine, which already bounds its memory",
        isolated=True,
    ),
    SpecialCase(
        "hpa",
        lambda pod, context: memory_hpas(pod, context.namespace),
        REQUEST_0,
        "an HPA would scale the workload by a request that podfit made up",
    ),
    SpecialCase(
        "hpa-beside-request",
        signs.would_mislead_an_hpa,
        NO_REQUESTS,
        "an HPA would divide the whole pod's use by the requests of its other containers",
        warns=True,
    ),
    SpecialCase(
        "daemon-set",
        lambda pod, context: context.is_daemon,
        REQUEST_0,
        "the extra reserve pays for a DaemonSet's pods",
    ),
    SpecialCase(
        "node-name",
        lambda pod, context: pod.node_name and not context.node,
        REQUEST_0,
        "no scheduler looks for free memory for a pod that names its node",
    ),
    SpecialCase(
        "not-by-node",
        lambda pod, context: context.settings.basis != "node" or not context.cluster.can_resize,
        NO_RESIZE,
        "podfit is set not to size by node",
    ),
    SpecialCase(
        "old-kubernetes",
        lambda pod, context: context.cluster.version < RESIZES_SINCE,
        NO_RESIZE,
        "before 1.34, Kubernetes cannot lower or add a limit without a restart",
    ),
    SpecialCase(
        "dra",
        lambda pod, context: pod.has_claims and context.cluster.version < (1, 37),
        NO_RESIZE,
        "before 1.37, Kubernetes cannot resize a pod that has DRA claims",
    ),
    SpecialCase(
        "kueue",
        signs.is_kueues_single_pod,
        NO_RESIZE,
        "Kueue deletes a single pod that differs from its Workload",
    ),
    SpecialCase(
        "late-limit-range",
        signs.lacks_a_default,
        NO_RESIZE,
        "a resize would also bring in the defaults of LimitRange {}, which came after the pod",
    ),
    SpecialCase(
        "windows",
        lambda pod, context: pod.windows,
        NO_RESIZE,
        "Kubernetes cannot resize a Windows pod",
    ),
    SpecialCase(
        "qos-class",
        lambda pod, context: qos_class(pod) != "Burstable",
        NO_RESIZE,
        "a resize may not take a pod out of BestEffort or Guaranteed",
    ),
    SpecialCase(
        "init-container",
        lambda pod, context: (
            context.cluster.version < (1, 36) and any(c.role == "init" for c in pod.containers)
        ),
        NO_INIT_RESIZE,
        "before 1.36, Kubernetes cannot resize an init container that is no sidecar",
    ),
    SpecialCase(
        "virtual-node",
        lambda pod, context: context.node and not context.machine,
        NO_RESIZE,
        "the size of a virtual or a Fargate node describes no machine",
        isolated=True,
    ),
    SpecialCase(
        "tiny-node",
        lambda pod, context: context.on_a_tiny_node,
        NO_RESIZE,
        "the reserves leave nothing of its node",
    ),
    SpecialCase(
        "old-kubelet",
        signs.has_an_old_kubelet,
        NO_LIVE_RESIZE,
        "before 1.34, a kubelet may kill a container that it resizes",
    ),
    SpecialCase(
        "resize-off",
        lambda pod, context: pod.stored and not pod.stored.kubelet_resizes,
        NO_LIVE_RESIZE,
        "its kubelet does not resize pods in place",
    ),
    SpecialCase(
        "vpa",
        lambda pod, context: VPA_ANNOTATION in pod.annotations,
        NO_LIVE_RESIZE,
        "VPA may evict a pod whose resize the kubelet holds back",
    ),
    SpecialCase(
        "strimzi",
        lambda pod, context: pod.owner_kind == "StrimziPodSet",
        NO_LIVE_RESIZE,
        "Strimzi restarts a pod whose resize the kubelet holds back",
    ),
)
# The other rows are about resizing, which is no concern while a pod is being created.
AT_CREATION = tuple(
    row for row in SPECIAL_CASES if row.may not in (NO_RESIZE, NO_INIT_RESIZE, NO_LIVE_RESIZE)
)


class Match(Struct, frozen=True, gc=False):
    """A row that applies to a pod."""

    row: SpecialCase
    found: object

    def __str__(self) -> str:
        return f"{self.row.name}: {self.reason}"

    @property
    def reason(self) -> str:
        return self.row.reason.format(quote(self.found) if isinstance(self.found, str) else "")


class Permissions(Struct, frozen=True, gc=False):
    may: frozenset[Action]
    matches: list[Match]

    def forbidding(self, *actions: Action) -> list[Match]:
        return [match for match in self.matches if not match.row.may.issuperset(actions)]

    def has(self, name: str) -> bool:
        return any(match.row.name == name for match in self.matches)


def permissions_for(
    pod: Pod, context: PodContext, rows: Iterable[SpecialCase] = SPECIAL_CASES
) -> Permissions:
    may, matches = _ALL, []
    for row in rows:
        if found := row.applies(pod, context):
            may &= row.may
            matches.append(Match(row, found))
    return Permissions(may, matches)
