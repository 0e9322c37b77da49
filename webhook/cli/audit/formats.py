"""A survey as text, or as JSON."""

from collections.abc import Iterator

from policies.pod import Pod
from policies.quantity import MIB, round_down, show
from policies.text import count
from webhook.cli.audit.survey import Concern, Owner, Survey, Tally
from webhook.cli.containers import change_lines, container_json, in_bytes
from webhook.cli.terminal import paint, paragraph, table

_HEADINGS: dict[Concern, tuple[str, str]] = {
    "rejected": ("Would be rejected", "red"),
    "changed": ("Would be changed", "cyan"),
    "aboveLimit": ("Working set above the limit that it would get", "red"),
    "aboveCeiling": ("Limit above its own node's ceiling", "yellow"),
}


def table_lines(survey: Survey) -> Iterator[str]:
    for concern, workloads in survey.concerns.items():
        if not workloads:
            continue
        yield paint(*_HEADINGS[concern], bold=True)
        for (namespace, kind, name), tally in sorted(workloads.items()):
            yield (
                "  "
                + paint(f"{kind} {namespace}/{name}", bold=True)
                + f"  {count(tally.pods, 'pod')}"
            )
            yield from change_lines(Pod(tally.before), Pod(tally.after), indent=4)
            for message in tally.messages:
                yield from paragraph(message, 4)
        yield ""
    yield from _totals(survey)
    rejected, changed = (_pods(survey, concern) for concern in ("rejected", "changed"))
    yield (
        f"{count(survey.pods, 'pod')}: {rejected} would be rejected, {changed} changed, "
        f"{survey.exempt} exempt"
    )


def as_json(survey: Survey) -> object:
    return {
        "pods": survey.pods,
        "exempt": survey.exempt,
        **{
            str(concern): [_tally_json(*each) for each in sorted(workloads.items())]
            for concern, workloads in survey.concerns.items()
        },
        "sizes": [
            {
                "size": in_bytes(total.size),
                "nodes": total.nodes,
                "free": in_bytes(total.free),
                "added": in_bytes(total.added),
                "overfullNodes": total.overfull,
            }
            for total in survey.totals()
        ],
        "addedUnscheduled": in_bytes(survey.added_unscheduled),
    }


def _totals(survey: Survey) -> Iterator[str]:
    totals = survey.totals()
    yield paint("Added requests against free memory", bold=True)
    rows = [
        (
            show(t.size),
            str(t.nodes),
            show(round_down(t.free, MIB)),
            _signed(t.added),
            str(t.overfull),
        )
        for t in totals
    ]
    if survey.added_unscheduled:
        rows.append(("no node yet", "", "", _signed(survey.added_unscheduled), ""))
    yield from table([("NODE SIZE", "NODES", "FREE", "ADDED", "NODES OVERFULL"), *rows], indent=2)
    for total in totals:
        if total.added > total.free:
            excess = show(total.added - total.free)
            warning = (
                f"! the pods on {show(total.size)} nodes would request {excess} "
                "more than is free there, so some could be stranded in Pending. "
                "Lower the default request, or add nodes."
            )
            yield from paragraph(warning, 2, "red")
    yield ""


def _signed(memory: int) -> str:
    return f"-{show(-memory)}" if memory < 0 else show(memory)


def _pods(survey: Survey, concern: Concern) -> int:
    return sum(tally.pods for tally in survey.concerns[concern].values())


def _tally_json(owner: Owner, tally: Tally) -> object:
    report = {
        **dict(zip(("namespace", "kind", "name"), owner, strict=True)),
        "pods": tally.pods,
        "example": tally.example,
        "messages": tally.messages,
    }
    if tally.after:
        report["containers"] = container_json(Pod(tally.after))
        report["written"] = container_json(Pod(tally.before))
    return report
