"""When podfit stands back: the one table of what it may do to a pod.

Creation, binding and the commands all ask here. A new case is a row, a test and a line in the
manual. Where several rows apply, podfit may do only what all of them allow.
"""

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from typing import Literal, get_args

from msgspec import Struct

from policies.context import PodContext
from policies.pod import SIZED_ANNOTATION, Pod, qos_class
from policies.text import quote
from policies.workloads import is_scaled_on_memory

# "Its own" values are those that podfit wrote earlier, and that the pod came with.
Action = Literal[
    "add requests",
    "guess requests",  # a request that it adds may be above 0
    "keep requests",  # leave its own in the pod
    "lower requests",  # make its own 0
    "add limits",  # and raise its own
    "keep limits",  # leave its own in the pod, and lower them
    "size init containers",  # those that run to their end
    "remove values",  # take its own out of the pod
    "resize",  # change a pod that is already stored
]

EVERYTHING: frozenset[Action] = frozenset(get_args(Action))
WRITE_NOTHING = EVERYTHING & {"remove values"}
ONLY_LOWER_LIMITS = EVERYTHING - {"add requests", "add limits"}
NO_LIMITS = EVERYTHING - {"add limits", "keep limits", "resize"}
REQUEST_0 = EVERYTHING - {"guess requests"}
KEEP_VALUES = EVERYTHING - {"lower requests", "remove values"}
NO_RESIZE = EVERYTHING - {"resize"}
NO_INIT_RESIZE = EVERYTHING - {"size init containers"}


@dataclass(frozen=True)
class SpecialCase:
    name: str
    # A test that finds an object returns its name, which then fills the {} in the reason.
    applies: Callable[[Pod, PodContext], object]
    may: frozenset[Action]
    reason: str
    warns: bool = False  # the pod's author is told if it leaves a container with no limit
    isolated: bool = False  # the pod cannot take a node's memory, whatever its limits are


def _capping_limit_range(pod: Pod, context: PodContext) -> str | None:
    for name, limit_range in context.namespace.limit_ranges.items():
        if limit_range.caps_memory:
            return name
    return None


def _guarding_quota(pod: Pod, context: PodContext) -> str | None:
    for quota in context.namespace.quotas:
        if quota.guards(pod):
            return quota.name
    return None


def _may_need_its_values(pod: Pod, context: PodContext) -> bool:
    if SIZED_ANNOTATION not in pod.annotations or pod.pod_level:
        return False
    return bool(context.namespace.limit_ranges or _guarding_quota(pod, context))


def _runs_in_a_vm(pod: Pod, context: PodContext) -> bool:
    runtime = context.cluster.runtime_classes.get(pod.runtime_class)
    return runtime is not None and runtime.in_a_vm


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
        lambda pod, context: context.settings.missing == "reject",
        ONLY_LOWER_LIMITS,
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
        _capping_limit_range,
        ONLY_LOWER_LIMITS,
        f"LimitRange {{}} applies, {_REFUSED}",
        warns=True,
    ),
    SpecialCase(
        "quota",
        _guarding_quota,
        ONLY_LOWER_LIMITS,
        f"ResourceQuota {{}} applies, {_REFUSED}",
        warns=True,
    ),
    SpecialCase(
        "values-needed",
        _may_need_its_values,
        KEEP_VALUES,
        "a LimitRange or a quota may need the values that the pod came with",
    ),
    SpecialCase(
        "kata",
        _runs_in_a_vm,
        NO_LIMITS,
        "limits would size its virtual machine, which already bounds its memory",
        isolated=True,
    ),
    SpecialCase(
        "hpa",
        lambda pod, context: is_scaled_on_memory(pod, context.namespace),
        REQUEST_0,
        "an HPA would scale the workload by a request that podfit made up",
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
        lambda pod, context: not context.cluster.sizes_at_binding,
        NO_RESIZE,
        "sizing by node needs Kubernetes 1.34, and a podfit.limit.basis of node",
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
        lambda pod, context: any(c.role == "init" for c in pod.containers),
        NO_INIT_RESIZE,
        "Kubernetes cannot resize an init container that is no sidecar",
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
        lambda pod, context: context.ceiling == 0,
        NO_RESIZE,
        "the reserves leave nothing of its node",
    ),
)
# The other rows are about resizing, which is no concern while a pod is being created.
AT_CREATION = tuple(row for row in SPECIAL_CASES if row.may not in (NO_RESIZE, NO_INIT_RESIZE))


class Match(Struct, frozen=True, gc=False):
    """A row that applies to a pod."""

    row: SpecialCase
    found: object

    @property
    def reason(self) -> str:
        return self.row.reason.format(quote(self.found) if isinstance(self.found, str) else "")


class Permissions(Struct, frozen=True, gc=False):
    may: frozenset[Action]
    matches: list[Match]

    def forbidding(self, action: Action) -> list[Match]:
        return [match for match in self.matches if action not in match.row.may]

    def has(self, name: str) -> bool:
        return any(match.row.name == name for match in self.matches)


def permissions_for(
    pod: Pod, context: PodContext, rows: Iterable[SpecialCase] = SPECIAL_CASES
) -> Permissions:
    may, matches = EVERYTHING, []
    for row in rows:
        if found := row.applies(pod, context):
            may &= row.may
            matches.append(Match(row, found))
    return Permissions(may, matches)
