"""The settings in force for one pod: its own choice, then its namespace's, then the ConfigMap."""

from collections.abc import Callable
from typing import TypeVar

from msgspec import Struct

from policies import parsing
from policies.cluster import Cluster, Namespace
from policies.findings import Finding
from policies.modes import MODES, POLICIES, Mode, Policy
from policies.pod import MODE_LABEL, NODE_MEMORY_ANNOTATION, POLICY_ANNOTATION, POLICY_ENV, Pod
from policies.quantity import MAX
from policies.settings import Settings

_Value = TypeVar("_Value")
_PLAIN_NAMESPACE = Namespace()
_MODE_ON_A_POD = Finding(
    "override",
    f"{MODE_LABEL} on a pod is ignored: it works only as a namespace's label. "
    "To exempt a workload, have it listed in the setting podfit.exempt.",
)


class Effective(Struct, frozen=True, gc=False):
    settings: Settings
    policy: Policy
    mode: Mode
    request: int
    limit_max: int | None
    node_memory: int | None  # the size of a node that will be started for this pod
    namespace: Namespace
    ignored: tuple[Finding, ...]


def read_namespace(
    policy: str | None, mode: str | None, request: str | None, limit_max: str | None
) -> Namespace:
    """Read the values of a namespace's `podfit.io/` labels."""
    ignored = []

    def label(name: str, text: str | None, read: Callable[[str], _Value]) -> _Value | None:
        try:
            return None if text is None else read(text)
        except ValueError as error:
            message = f"namespace label podfit.io/{name} is ignored: {error}."
            ignored.append(Finding("override", message))
            return None

    return Namespace(
        label("policy", policy, lambda text: parsing.read_choice(text, POLICIES)),
        label("mode", mode, lambda text: parsing.read_choice(text, MODES)),
        label("request", request, parsing.read_request),
        label("limit-max", limit_max, _read_limit_max),
        tuple(ignored),
    )


def _read_limit_max(text: str) -> int:
    return MAX if text.lower() == "none" else parsing.read_size(text)


def resolve(pod: Pod, namespace_name: str, cluster: Cluster) -> Effective:
    settings = cluster.settings
    namespace = cluster.namespaces.get(namespace_name, _PLAIN_NAMESPACE)
    ignored = namespace.ignored_labels

    mode = namespace.mode or settings.mode
    if cluster.settings_unknown and mode != "off":
        mode = "audit"

    policy = namespace.policy or settings.policy
    if pod.env_policy is not None or POLICY_ANNOTATION in pod.annotations:
        policy, complaints = _own_policy(pod, policy, settings)
        ignored += complaints

    if MODE_LABEL in pod.labels or MODE_LABEL in pod.annotations:
        ignored += (_MODE_ON_A_POD,)

    node_memory = None
    if NODE_MEMORY_ANNOTATION in pod.annotations:
        try:
            node_memory = parsing.read_size(pod.annotations[NODE_MEMORY_ANNOTATION])
        except ValueError as error:
            message = f"annotation {NODE_MEMORY_ANNOTATION} is ignored: {error}."
            ignored += (Finding("override", message),)

    request = settings.request if namespace.request is None else namespace.request
    limit_max = namespace.limit_max or settings.limit_max
    return Effective(settings, policy, mode, request, limit_max, node_memory, namespace, ignored)


def _own_policy(
    pod: Pod, inherited: Policy, settings: Settings
) -> tuple[Policy, tuple[Finding, ...]]:
    ignored: tuple[Finding, ...] = ()
    for source, text in (
        (f"annotation {POLICY_ANNOTATION}", pod.annotations.get(POLICY_ANNOTATION)),
        (f"env {POLICY_ENV}", pod.env_policy),
    ):
        if text is None:
            continue
        try:
            policy = parsing.read_choice(text, POLICIES)
        except ValueError:
            # The value stays out of the message: it may come from the pod's env.
            cause = f"it is not one of {', '.join(POLICIES)}"
        else:
            if policy in settings.pod_overrides:
                return policy, ignored
            cause = f"podfit.pod.overrides does not allow {policy}"
        ignored += (Finding("override", f"{source} is ignored: {cause}."),)
    return inherited, ignored
