"""A pod's account as text, or as JSON."""

from collections.abc import Iterator

from policies.pod import qos_class
from policies.quantity import show
from policies.text import count
from webhook.cli.commands.explain.advice import advice
from webhook.cli.output.containers import in_bytes, label, shown
from webhook.cli.output.reasons import EXEMPTIONS, arithmetic, reserves
from webhook.cli.output.terminal import paint, paragraph
from webhook.running.facts import Account, ContainerAccount, Setter

_SETTERS: dict[Setter | None, str] = {
    "podfit": ", set by podfit",
    "limitRange": ", a LimitRange's default",
    "resize": ", set by a resize that was not podfit's",
    "spec": ", set by the pod's author or another webhook",
    None: "",
}


def table_lines(account: Account) -> Iterator[str]:
    yield paint(f"Pod {account.namespace}/{account.name}", bold=True)
    yield from _rows(_about_pod(account))
    for found in account.containers:
        yield ""
        yield paint(f"Container {label(found.container)}", bold=True)
        yield from _rows(_about_container(found))
        for line in advice(found, account):
            yield from paragraph(f"-> {line}", 2, "yellow")
    for heading, lines in (
        ("Where it could run", account.placement),
        ("If it were created again, in enforce mode", account.findings),
    ):
        if lines:
            yield from ("", paint(heading, bold=True))
        for line in lines:
            yield from paragraph(line, 2)


def as_json(account: Account) -> object:
    return {
        "namespace": account.namespace,
        "name": account.name,
        "phase": account.status.phase or None,
        "reason": account.status.reason or None,
        "qosClass": qos_class(account.pod),
        "policy": account.effective.policy,
        "mode": account.effective.mode,
        "exempt": account.exemption,
        "node": account.pod.node_name or None,
        "nodeSize": in_bytes(account.memory.size if account.memory else None),
        "ceiling": in_bytes(account.ceiling),
        "containers": [_container_json(each, account) for each in account.containers],
        "placement": account.placement,
        "messages": account.findings,
    }


def _rows(rows: Iterator[tuple[str, str]]) -> Iterator[str]:
    for name, text in rows:
        yield from paragraph(f"{name:<14} {text}", 2, hanging=15)


def _about_pod(account: Account) -> Iterator[tuple[str, str]]:
    pod, memory, effective = account.pod, account.memory, account.effective
    state = (account.status.phase, account.status.reason, f"QoS class {qos_class(pod)}")
    yield "state", ", ".join(filter(None, state))
    exempt = f"; exempt: {EXEMPTIONS[account.exemption]}" if account.exemption else ""
    yield "podfit", f"mode {effective.mode}, policy {effective.policy}{exempt}"
    size = show(memory.size) if memory else "size unknown"
    yield "node", f"{pod.node_name} ({size})" if pod.node_name else "none yet"
    if memory and account.ceiling is not None:
        by_policy = f"{show(account.ceiling)}, under policy {effective.policy}"
        yield "node's ceiling", reserves(memory) if effective.policy == "DEFAULT" else by_policy
    if level := pod.pod_level:
        yield "whole pod", f"request {shown(level.request)}, limit {shown(level.limit)}"


def _about_container(found: ContainerAccount) -> Iterator[tuple[str, str]]:
    container = found.container
    yield "request", shown(container.request) + _SETTERS[found.request_set_by]
    yield "limit", shown(container.limit) + _SETTERS[found.limit_set_by]
    if found.derivation:
        yield "arithmetic", arithmetic(found.derivation)
    elif found.limit_set_by == "podfit":
        yield "arithmetic", "not known: the limit was sized for another node or other settings"
    if found.afresh and found.afresh.limit != container.limit:
        yield "if sized now", arithmetic(found.afresh)
    if (used := found.working_set) is not None:
        share = f", {used * 100 // container.limit}% of its limit" if container.limit else ""
        yield "working set", show(used) + share
    kill = found.oom_kill
    when = "none on record" if kill is None else kill.finished_at or "at an unknown time"
    restarts = f" ({count(found.restarts, 'restart')})" if found.restarts else ""
    yield "last OOM kill", when + restarts


def _container_json(found: ContainerAccount, account: Account) -> object:
    return {
        "name": found.container.name,
        "request": in_bytes(found.container.request),
        "requestSetBy": found.request_set_by,
        "limit": in_bytes(found.container.limit),
        "limitSetBy": found.limit_set_by,
        "arithmetic": found.derivation and arithmetic(found.derivation),
        "limitIfSizedNow": in_bytes(found.afresh.limit if found.afresh else None),
        "workingSet": in_bytes(found.working_set),
        "lastOomKill": found.oom_kill and {"at": found.oom_kill.finished_at},
        "restarts": found.restarts,
        "advice": list(advice(found, account)),
    }
