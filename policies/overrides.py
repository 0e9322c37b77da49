"""What a namespace's labels, and a pod's annotations, choose instead of the ConfigMap."""

from collections.abc import Callable
from typing import TypeVar

from msgspec import Struct

from policies import parsing
from policies.cluster import Namespace
from policies.findings import Finding
from policies.modes import MODES, POLICIES, Policy
from policies.pod import MODE_LABEL, NODE_MEMORY_ANNOTATION, POLICY_ANNOTATION, POLICY_ENV, Pod
from policies.quantity import MAX
from policies.settings import Settings

_Value = TypeVar("_Value")
_MODE_ON_A_POD = Finding(
    "override",
    f"{MODE_LABEL} on a pod is ignored: it works only as a namespace's label. "
    "To exempt a workload, have it listed in the setting podfit.exempt.",
)


class PodOverrides(Struct, frozen=True, gc=False):
    policy: Policy | None = None
    node_memory: int | None = None
    ignored: tuple[Finding, ...] = ()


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
        policy=label("policy", policy, lambda text: parsing.read_choice(text, POLICIES)),
        mode=label("mode", mode, lambda text: parsing.read_choice(text, MODES)),
        request=label("request", request, parsing.read_request),
        limit_max=label("limit-max", limit_max, _read_limit_max),
        ignored_labels=tuple(ignored),
    )


def _read_limit_max(text: str) -> int | parsing.Share:
    return MAX if text.lower() == "none" else parsing.read_size_or_share(text)


def read_pod_overrides(pod: Pod, settings: Settings) -> PodOverrides:
    policy, node_memory = None, None
    ignored: tuple[Finding, ...] = ()
    if pod.env_policy is not None or POLICY_ANNOTATION in pod.annotations:
        policy, ignored = _own_policy(pod, settings)
    if MODE_LABEL in pod.labels or MODE_LABEL in pod.annotations:
        ignored += (_MODE_ON_A_POD,)
    if NODE_MEMORY_ANNOTATION in pod.annotations:
        try:
            node_memory = parsing.read_size(pod.annotations[NODE_MEMORY_ANNOTATION])
        except ValueError as error:
            message = f"annotation {NODE_MEMORY_ANNOTATION} is ignored: {error}."
            ignored += (Finding("override", message),)
    return PodOverrides(policy, node_memory, ignored)


def _own_policy(pod: Pod, settings: Settings) -> tuple[Policy | None, tuple[Finding, ...]]:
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
    return None, ignored
