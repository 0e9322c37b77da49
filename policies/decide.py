"""The questions that podfit answers about a pod, one function each.

The webhooks and the commands all ask here, so they cannot disagree.
"""

from collections.abc import Callable, Mapping, Sequence
from functools import partial

from msgspec import Struct
from msgspec.structs import replace

from policies.cluster import Cluster
from policies.context import Exemption, PodContext, Request, context_of
from policies.findings import Finding
from policies.judging.case import Case, case_of, case_of_resize
from policies.judging.rules import RULES
from policies.judging.units import mistaken_units
from policies.judging.verdicts import Verdict, excused, pod_verdict, template_verdict
from policies.nodes.node import Node
from policies.pod import HEAD_ROOM, Pod, flaw
from policies.quantity import show
from policies.sizing import binding, creation, resizing
from policies.sizing.draft import Derivation
from policies.text import listing, quote

# Told when sizing or a rule has finished, and whether it rejected, so that a caller can time it.
Observer = Callable[[str, bool], None]

_NO_HEAD_ROOM = Finding(
    "headroom",
    f"the pod asks for {HEAD_ROOM}, which no node offers, so it will stay Pending. "
    "To turn it on, set headRoom.enabled=true in podfit's chart.",
)


class Decision(Struct, frozen=True, gc=False):
    pod: Pod  # the very object that was asked about, unless it is to be changed
    context: PodContext
    findings: Sequence[Finding] = ()
    exemption: Exemption | None = None
    derivations: Mapping[str, Derivation] = {}  # of each limit that podfit set, by container
    case: Case | None = None  # what the rules went by, if they were checked

    @property
    def allowed(self) -> bool:
        return not (self.findings and any(finding.rejects for finding in self.findings))


def _unobserved(part: str, rejected: bool) -> None:
    pass


def size_pod(request: Request, cluster: Cluster, observe: Observer = _unobserved) -> Decision:
    """Fill in a new pod's missing requests and limits."""
    pod, context = request.pod, context_of(request, cluster)
    if context.exemption:
        return Decision(pod, context, exemption=context.exemption)
    draft, findings = creation.first_draft(pod, context)
    if flaw(draft.written):
        return Decision(pod, context, exemption="invalid")
    sized, warnings = creation.size(draft, context)
    findings += warnings
    if context.mode == "audit":
        sized, findings = pod, _would_set(pod, sized) or findings
    observe("sizing", False)
    findings[:0] = context.ignored_overrides
    return Decision(sized, context, findings, derivations=draft.derivations)


def judge_pod(request: Request, cluster: Cluster, observe: Observer = _unobserved) -> Decision:
    """Check a new pod against the rules."""
    return _judge(_as_sent(request, cluster), case_of, pod_verdict, observe)


def judge_resize(
    request: Request, old: Pod, cluster: Cluster, observe: Observer = _unobserved
) -> Decision:
    """Check the values that a resize of the `old` pod raises."""
    return _judge(_as_sent(request, cluster), partial(case_of_resize, old), pod_verdict, observe)


def judge_template(request: Request, cluster: Cluster, observe: Observer = _unobserved) -> Decision:
    """Warn if a workload's pods would be rejected once they are sized."""
    sized = size_pod(request, cluster, observe)
    # What there is to say of sizing is said when each pod comes.
    quiet = replace(sized, findings=[each for each in sized.findings if each.rule != "sizing"])
    return _judge(quiet, case_of, template_verdict, observe)


def size_for_node(
    request: Request, node: Node, cluster: Cluster, observe: Observer = _unobserved
) -> Decision:
    """Size a stored pod's limits for its own node."""
    pod, context = request.pod, context_of(request, cluster, node)
    if context.exemption:
        return Decision(pod, context, exemption=context.exemption)
    sized, derivations = (pod, {}) if context.mode == "audit" else binding.size(pod, context)
    observe("sizing", False)
    return Decision(sized, context, derivations=derivations)


def size_resize(
    request: Request, old: Pod, cluster: Cluster, observe: Observer = _unobserved
) -> Decision:
    """Keep podfit's limits where they are, in a resize of the `old` pod by someone else."""
    # The API server will drop all but the new resources, so the rest is read from the old pod.
    pod, context = request.pod, context_of(replace(request, pod=old), cluster)
    if context.exemption:
        return Decision(pod, context, exemption=context.exemption)
    sized = pod if context.mode == "audit" else resizing.hold_limits(old, pod, context)
    observe("sizing", False)
    return Decision(sized, context)


def preview(request: Request, cluster: Cluster, node: Node | None = None) -> Decision:
    """A new pod's whole way: sized, judged and, if it is admitted, bound to the `node`."""
    created = _judge(size_pod(request, cluster), case_of, pod_verdict, _unobserved)
    if node is None or created.exemption or not created.allowed:
        return created
    bound = size_for_node(replace(request, pod=created.pod), node, cluster)
    return replace(created, pod=bound.pod, derivations={**created.derivations, **bound.derivations})


def injects_in(namespace: str, cluster: Cluster) -> bool:
    """Whether podfit could write values into any pod of this namespace."""
    context = context_of(Request(Pod([]), namespace), cluster)
    if context.policy == "NO_LIMIT" and not cluster.settings.pod_overrides:
        return False
    return context.mode != "audit" and not context.exemption


def _as_sent(request: Request, cluster: Cluster) -> Decision:
    pod, context = request.pod, context_of(request, cluster)
    if exemption := context.exemption or ("invalid" if flaw(pod) else None):
        return Decision(pod, context, exemption=exemption)
    return Decision(pod, context, context.ignored_overrides)


def _judge(
    so_far: Decision,
    make_case: Callable[[Pod, PodContext], Case],
    verdict: Verdict,
    observe: Observer,
) -> Decision:
    if so_far.exemption:
        return so_far
    case, findings = make_case(so_far.pod, so_far.context), list(so_far.findings)
    for name, rule in RULES.items():
        rejects = False
        if violation := rule(case):
            finding = excused(name, violation, case) or verdict(name, violation, case.context.mode)
            findings.append(finding)
            rejects = finding.rejects
        observe(name, rejects)
    findings += mistaken_units(case.pod)
    index = case.context.cluster.index
    if case.pod.head_room and not (index.offering_head_room | index.hypothetical):
        findings.append(_NO_HEAD_ROOM)
    return replace(so_far, findings=findings, case=case)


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
