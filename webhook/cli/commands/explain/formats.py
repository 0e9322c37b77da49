"""What is known of one pod, as text, or as JSON."""

from collections.abc import Iterator
from dataclasses import dataclass

from policies.context import Exemption
from policies.pod import qos_class
from policies.quantity import show
from policies.sizing.record import recorded_node_size
from policies.text import count
from webhook.cli.commands.explain.advice import advice, pod_advice
from webhook.cli.output.containers import in_bytes, label, shown
from webhook.cli.output.reasons import EXEMPTIONS, arithmetic, reserves, special_cases_json
from webhook.cli.output.terminal import paint, paragraph
from webhook.running.facts import ContainerFacts, PodFacts, Setter

_SETTERS: dict[Setter | None, str] = {
    "podfit": ", set by podfit",
    "limitRange": ", a LimitRange's default",
    "resize": ", set by a resize that was not podfit's",
    "spec": ", set by the pod's author or another webhook",
    None: "",
}
_UNREAD = "podfit's settings and the nodes are left out, so this has only what the pod tells: "


@dataclass(frozen=True)
class Explanation:
    facts: PodFacts
    containers: list[ContainerFacts]
    placement: list[str]  # for a pod that has no node yet
    unread: str | None  # why nothing is known but the pod itself


def table_lines(explanation: Explanation) -> Iterator[str]:
    facts, metadata = explanation.facts, explanation.facts.wire.metadata
    yield paint(f"Pod {metadata.namespace}/{metadata.name}", bold=True)
    yield from _rows(_about_pod(explanation))
    yield from _advice_lines(pod_advice(facts))
    for found in explanation.containers:
        yield ""
        yield paint(f"Container {label(found.container)}", bold=True)
        yield from _rows(_about_container(found, explanation))
        yield from _advice_lines(advice(found, facts))
    for heading, lines in (
        ("Where it could run", explanation.placement),
        ("If it were created again, in enforce mode", _messages(explanation)),
        ("What could not be read", [_UNREAD + explanation.unread] if explanation.unread else []),
    ):
        if lines:
            yield from ("", paint(heading, bold=True))
        for line in lines:
            yield from paragraph(line, 2)


def as_json(explanation: Explanation) -> object:
    facts, context = explanation.facts, explanation.facts.context
    status = facts.wire.status
    return {
        "namespace": facts.wire.metadata.namespace,
        "name": facts.wire.metadata.name,
        "phase": status.phase or None,
        "reason": status.reason or None,
        "qosClass": qos_class(facts.pod),
        "policy": None if explanation.unread else context.policy,
        "mode": None if explanation.unread else context.mode,
        "exempt": _exemption(facts),
        "specialCases": special_cases_json(facts.special_cases),
        "node": facts.pod.node_name or None,
        "nodeSize": in_bytes(context.machine.size if context.machine else None),
        "ceiling": in_bytes(context.ceiling),
        "advice": list(pod_advice(facts)),
        "containers": [_container_json(each, facts) for each in explanation.containers],
        "placement": explanation.placement,
        "messages": _messages(explanation),
        "unread": explanation.unread,
    }


def _exemption(facts: PodFacts) -> Exemption | None:
    return "off" if facts.context.mode == "off" else facts.afresh.exemption


def _messages(explanation: Explanation) -> list[str]:
    findings = () if explanation.unread else explanation.facts.afresh.findings
    return [each.message for each in findings]


def _advice_lines(sentences: Iterator[str]) -> Iterator[str]:
    for sentence in sentences:
        yield from paragraph(f"-> {sentence}", 2, "yellow")


def _rows(rows: Iterator[tuple[str, str]]) -> Iterator[str]:
    for name, text in rows:
        yield from paragraph(f"{name:<14} {text}", 2, hanging=15)


def _about_pod(explanation: Explanation) -> Iterator[tuple[str, str]]:
    facts = explanation.facts
    pod, context, memory = facts.pod, facts.context, facts.context.machine
    status, exemption = facts.wire.status, _exemption(facts)
    state = (status.phase, status.reason, f"QoS class {qos_class(pod)}")
    yield "state", ", ".join(filter(None, state))
    exempt = f"; exempt: {EXEMPTIONS[exemption]}" if exemption else ""
    if not explanation.unread:
        yield "podfit", f"mode {context.mode}, policy {context.policy}{exempt}"
    yield from (("special case", str(match)) for match in facts.special_cases)
    size = show(memory.size) if memory else "size unknown"
    yield "node", f"{pod.node_name} ({size})" if pod.node_name else "none yet"
    if not memory and (recorded := recorded_node_size(pod)):
        yield "sized for", f"a node of {show(recorded)}, by its record"
    if memory and context.ceiling is not None:
        by_policy = f"{show(context.ceiling)}, under policy {context.policy}"
        yield "node's ceiling", reserves(memory) if context.policy == "DEFAULT" else by_policy
    if level := pod.pod_level:
        yield "whole pod", f"request {shown(level.request)}, limit {shown(level.limit)}"


def _about_container(found: ContainerFacts, explanation: Explanation) -> Iterator[tuple[str, str]]:
    container, facts = found.container, explanation.facts
    if state := found.state:
        yield "protection", f"{state.state}: {state.reason}"
    yield "request", shown(container.request) + _SETTERS[found.request_set_by]
    yield "limit", shown(container.limit) + _SETTERS[found.limit_set_by]
    if found.derivation:
        yield "arithmetic", arithmetic(found.derivation, facts.pod, facts.context.policy)
    elif found.limit_set_by == "podfit" and not explanation.unread:
        yield "arithmetic", "not known: the limit was sized for another node or other settings"
    if found.afresh and found.afresh.limit != container.limit:
        yield "if sized now", arithmetic(found.afresh, facts.afresh.pod, facts.context.policy)
    if (used := found.working_set) is not None:
        share = f", {used * 100 // container.limit}% of its limit" if container.limit else ""
        yield "working set", show(used) + share
    kill = found.oom_kill
    when = "none on record" if kill is None else kill.finished_at or "at an unknown time"
    restarts = f" ({count(found.restarts, 'restart')})" if found.restarts else ""
    yield "last OOM kill", when + restarts


def _container_json(found: ContainerFacts, facts: PodFacts) -> object:
    return {
        "name": found.container.name,
        "state": found.state and found.state.state,
        "stateReason": found.state and found.state.reason,
        "remedy": found.state and found.state.remedy,
        "request": in_bytes(found.container.request),
        "requestSetBy": found.request_set_by,
        "limit": in_bytes(found.container.limit),
        "limitSetBy": found.limit_set_by,
        "arithmetic": found.derivation
        and arithmetic(found.derivation, facts.pod, facts.context.policy),
        "limitIfSizedNow": in_bytes(found.afresh.limit if found.afresh else None),
        "workingSet": in_bytes(found.working_set),
        "lastOomKill": found.oom_kill and {"at": found.oom_kill.finished_at},
        "restarts": found.restarts,
        "advice": list(advice(found, facts)),
    }
