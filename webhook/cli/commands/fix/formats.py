"""A plan, before or after it is carried out, as text or as JSON."""

import shlex
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence

from policies.text import count, listing, printable, quote
from webhook.cli.commands.fix.plan import Outcome, Plan, Resize, Steps
from webhook.cli.output.containers import in_bytes, span
from webhook.cli.output.terminal import paint, paragraph
from webhook.running.facts import Workload

_OUTCOMES: dict[Outcome, str] = {
    "planned": "to resize",
    "applied": "resized",
    "written": "resized, but not yet confirmed by the kubelet (run `podfit fix` in a minute)",
    "heldBack": "held back by the kubelet until they use less, page cache included",
    "noLongerNeeded": "gone or changed meanwhile",
    "failed": "failed",
}
_BEFORE_APPLYING = (
    "An added limit cannot be taken away again, except by replacing the pod. A JVM keeps the heap "
    "size that it started with, and so does GOMEMLIMIT: restart those instead, if that could "
    "exceed the new limit."
)


def table_lines(plan: Plan, kubectl: Sequence[str]) -> Iterator[str]:
    commands = []
    for workload, steps in sorted(plan.workloads.items()):
        namespace, kind, name = workload
        yield paint(f"{kind} {namespace}/{name}", bold=True)
        for line, colour in _steps_lines(steps):
            yield from paragraph(line, 2, colour)
        if steps.restarts and (command := _restart_command(workload, steps, kubectl)):
            commands.append(f"  {printable(command)}")
        elif steps.restarts:
            yield from paragraph("Replace these pods when you can. New ones get their limits.", 2)
        yield ""
    if commands:
        yield from (paint("To restart the rest:", bold=True), *commands, "")
    for caveat in _caveats(plan):
        yield from paragraph(caveat, 0, "yellow", hanging=0)
    outcomes = Counter(each.outcome for each in plan.resizes) or Counter({"planned": 0})
    totals = [
        f"{count(outcomes[each], 'pod')} {words}"
        for each, words in _OUTCOMES.items()
        if each in outcomes
    ]
    everything = plan.workloads.values()
    totals.append(f"{sum(len(steps.pods_to_restart) for steps in everything)} to restart")
    totals.append(f"{sum(len(set().union(*steps.skips.values())) for steps in everything)} skipped")
    yield from paragraph("; ".join(totals))


def as_json(plan: Plan, kubectl: Sequence[str], *, applied: bool) -> object:
    return {
        "applied": applied,
        "workloads": [
            {
                **dict(zip(("namespace", "kind", "name"), workload, strict=True)),
                "resize": list(map(_resize_json, steps.resizes)),
                "skip": [{"reason": why, "pods": pods} for why, pods in steps.skips.items()],
                "restart": [{"reason": why, "pods": pods} for why, pods in steps.restarts.items()],
                "command": _restart_command(workload, steps, kubectl) if steps.restarts else None,
            }
            for workload, steps in sorted(plan.workloads.items())
        ],
        "notes": list(_caveats(plan)),
    }


def _steps_lines(steps: Steps) -> Iterator[tuple[str, str]]:
    limits = defaultdict(list)
    failures = defaultdict(list)
    for step in steps.resizes:
        for name, change in step.limits.items():
            limits[name].append(change)
        if step.outcome in ("failed", "heldBack"):
            failures[step.cause or "the kubelet is holding the resize back"].append(step.pod.name)
    for name, changes in limits.items():
        old, new = zip(*changes, strict=True)
        pods = count(len(changes), "pod")
        yield f"resize {pods}: container {quote(name)}: limit {span(old)} -> {span(new)}", "green"
    for verb, reasons, colour in (
        ("not done for", failures, "red"),
        ("skip", steps.skips, "yellow"),
        ("restart", steps.restarts, "cyan"),
    ):
        for reason, names in reasons.items():
            yield f"{verb} {count(len(names), 'pod')} ({listing(names)}): {reason}", colour


def _restart_command(workload: Workload, steps: Steps, kubectl: Sequence[str]) -> str | None:
    """None where nothing would make the pod again, or podfit cannot know that something would."""
    namespace, kind, name = workload
    if kind in ("Deployment", "StatefulSet", "DaemonSet"):
        return shlex.join(
            [*kubectl, "rollout", "restart", f"{kind.lower()}/{name}", "-n", namespace]
        )
    if kind in ("ReplicaSet", "ReplicationController"):
        return shlex.join([*kubectl, "delete", "pod", *steps.pods_to_restart, "-n", namespace])
    return None


def _caveats(plan: Plan) -> Iterator[str]:
    yield from plan.caveats
    if plan.inactive:
        yield f"Left out, since podfit only audits there: {listing(sorted(plan.inactive))}."
    if plan.resizes and plan.unmeasured:
        yield (
            f"metrics-server has no working sets for {count(plan.unmeasured, 'pod')}. Those go "
            "ahead: a kubelet holds back a limit that is below the use, and kills nothing for it."
        )
    for step in plan.records:
        if step.outcome == "failed":
            name = f"{step.pod.namespace}/{step.pod.name}"
            yield f"The record of pod {name} was not written: {step.cause}"
    if plan.resizes:
        yield _BEFORE_APPLYING


def _resize_json(step: Resize) -> object:
    containers = [
        {"name": name, "limit": in_bytes(old), "newLimit": in_bytes(new)}
        for name, (old, new) in step.limits.items()
    ]
    return {
        "pod": step.pod.name,
        "containers": containers,
        "outcome": step.outcome,
        "cause": step.cause,
    }
