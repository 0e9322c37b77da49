"""The one entry to the decision.

Exemptions, overrides and modes are applied here and nowhere else, so the server and the command
line cannot disagree.
"""

from collections.abc import Callable, Mapping, Sequence
from typing import Literal

from msgspec import Struct

from policies.cluster import Cluster
from policies.findings import Finding, Rule
from policies.judging.case import Case, Violation
from policies.judging.resize import raised_by
from policies.judging.rules import RULES
from policies.judging.warn_only import reason_to_admit
from policies.nodes.node import Node
from policies.nodes.placement import place
from policies.overrides import Effective, resolve
from policies.pod import HEAD_ROOM, SIZED_ANNOTATION, Pod, flaw
from policies.quantity import show
from policies.sizing.binding import size_for_node
from policies.sizing.creation import size, withdraw
from policies.sizing.derivation import Derivations
from policies.text import listing, quote

# "size" and "judge" are the two webhook calls for a pod, and "preview" is one after the other.
# "advise" is a preview of a workload's template, which changes and rejects nothing.
# "bind" sizes the limits of a stored pod for the node that was chosen for it.
Step = Literal["size", "judge", "preview", "advise", "bind"]
Exemption = Literal["namespace", "off", "listed", "mirror", "fargate", "invalid"]
# Told when sizing or a rule has finished, and whether it rejected, so that a caller can time it.
Observer = Callable[[str, bool], None]

MIRROR_ANNOTATION = "kubernetes.io/config.mirror"
KUBELET_PREFIX = "system:node:"
DAEMONSET_CONTROLLERS = (
    "system:serviceaccount:kube-system:daemon-set-controller",
    "system:kube-controller-manager",
)
_ANY_POD = Pod([])
_NO_HEAD_ROOM = Finding(
    "headroom",
    f"the pod asks for {HEAD_ROOM}, which no node offers, so it will stay Pending. "
    "To turn it on, set headRoom.enabled=true in podfit's chart.",
)


class Request(Struct, frozen=True, gc=False):
    step: Step
    pod: Pod
    namespace: str = "default"
    username: str = ""
    old_pod: Pod | None = None  # only for a resize
    node: Node | None = None  # only for "bind"
    # For "bind": of the containers whose limit has been resized, whether podfit did it last.
    own_limits: Mapping[str, bool] | None = None
    explain: bool = False


class Decision(Struct, frozen=True, gc=False):
    pod: Pod  # the very object that was asked about, unless it is to be changed
    findings: Sequence[Finding] = ()
    allowed: bool = True
    exemption: Exemption | None = None
    derivations: Derivations | None = None  # if the request asked to `explain`


def decide(request: Request, cluster: Cluster, observe: Observer = lambda *_: None) -> Decision:
    pod = written = request.pod
    step = request.step
    effective = resolve(pod, request.namespace, cluster)
    if exemption := _exemption(request, cluster, effective):
        return Decision(pod, exemption=exemption)
    derivations: Derivations | None = {} if request.explain else None
    if request.node:
        if cluster.sizes_at_binding and effective.mode != "audit":
            own_limits = request.own_limits or {}
            pod = size_for_node(pod, request.node, own_limits, cluster, effective, derivations)
        observe("sizing", False)
        return Decision(pod, derivations=derivations)

    notes: list[Finding] = []
    if step != "judge" and SIZED_ANNOTATION in pod.annotations:
        written, notes = withdraw(pod, cluster, effective)
    if flaw(written):
        return Decision(pod, exemption="invalid")

    # Anyone can write an ownerReference, so the requester must be the controller as well.
    daemon = pod.owner_kind == "DaemonSet" and request.username in DAEMONSET_CONTROLLERS
    findings = list(effective.ignored)
    allowed = True

    if step != "judge":
        pod, more = size(pod, written, cluster, effective, derivations, daemon=daemon)
        notes += more
        if effective.mode == "audit":
            pod, notes = request.pod, _would_set(request.pod, pod) or notes
        if step != "advise":
            findings += notes
        observe("sizing", False)

    if step != "size":
        raised = raised_by(request.old_pod, pod) if request.old_pod else None
        case = Case(
            pod, place(pod, cluster.index, effective.node_memory), cluster, effective, raised
        )
        for name, rule in RULES.items():
            rejects = False
            if violation := rule(case):
                reason = reason_to_admit(name, rule, violation, case, daemon=daemon)
                finding = _weigh(name, violation, reason, step, effective)
                findings.append(finding)
                rejects = finding.rejects
                allowed = allowed and not rejects
            observe(name, rejects)
        if pod.head_room and not (cluster.index.offering_head_room | cluster.index.hypothetical):
            findings.append(_NO_HEAD_ROOM)

    return Decision(request.pod if step == "advise" else pod, findings, allowed, None, derivations)


def injects_in(namespace: str, cluster: Cluster) -> bool:
    """Whether podfit could write values into any pod of this namespace."""
    request = Request("size", _ANY_POD, namespace)
    effective = resolve(_ANY_POD, namespace, cluster)
    if effective.policy == "NO_LIMIT" and not cluster.settings.pod_overrides:
        return False
    return effective.mode != "audit" and not _exemption(request, cluster, effective)


def _exemption(request: Request, cluster: Cluster, effective: Effective) -> Exemption | None:
    pod = request.pod
    if request.namespace == "kube-system" or request.namespace == cluster.own_namespace:
        return "namespace"
    if effective.mode == "off":
        return "off"
    for labels in cluster.settings.exempt_labels.get(request.namespace, ()):
        if labels.items() <= pod.labels.items():
            return "listed"
    if MIRROR_ANNOTATION in pod.annotations and request.username.startswith(KUBELET_PREFIX):
        return "mirror"
    # Anyone can name a scheduler, but then only Fargate runs the pod, unless it also names a node.
    if pod.scheduler == "fargate-scheduler" and pod.node_name.partition("-")[0] in ("", "fargate"):
        return "fargate"
    return None


def _weigh(
    rule: Rule, violation: Violation, reason: str | None, step: Step, effective: Effective
) -> Finding:
    """Turn a broken rule into a rejection or a warning."""
    message = violation.message
    if reason:
        return Finding(
            rule, f"{message} Admitted, because {reason}.", container=violation.container
        )
    if effective.mode != "enforce":
        subject = "its pods" if step == "advise" else "it"
        message += f" Admitted in {effective.mode} mode; enforce mode would reject {subject}."
    elif step == "advise":
        message = f"its pods will be rejected: {message}"
    rejects = effective.mode == "enforce" and step != "advise"
    return Finding(rule, message, rejects, would_reject=True, container=violation.container)


def _would_set(written: Pod, sized: Pod) -> list[Finding]:
    changed = [
        new for old, new in zip(written.containers, sized.containers, strict=True) if old != new
    ]
    if not changed:
        return []
    values = [
        f"{quote(each.name)} to request {show(each.request or 0)} and "
        + (f"limit {show(each.limit)}" if each.limit else "no limit")
        for each in changed
    ]
    message = f"unchanged in audit mode; enforce mode would set the memory of {listing(values)}."
    return [Finding("sizing", message, container=changed[0].name)]
