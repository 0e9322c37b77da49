"""An audit as text."""

from collections import Counter
from collections.abc import Iterator

from policies.quantity import MIB, round_down, show
from policies.running import State
from policies.text import count
from webhook.cli.commands.audit.audit import Audit
from webhook.cli.commands.audit.reach import Reach, Stop
from webhook.cli.commands.audit.totals import NodeTotals
from webhook.cli.commands.audit.wording import WORDING, about_quota, messages, pod_counts
from webhook.cli.output.containers import change_rows
from webhook.cli.output.terminal import paint, paragraph, table

_STATES: dict[State, str] = {
    "limited": "within the node's ceiling",
    "resizable": "`podfit fix` can resize these where they run",
    "needs_restart": "only a new pod would get the limit",
    "left_alone": "exempt, a special case, or a higher limit of the author's",
}
_STOPS: dict[Stop, str] = {
    "reservation": "the kubelet's reservation stops a runaway: a pod dies, and the node lives.",
    "nothing": "nothing stops a runaway before the whole node is out of memory. "
    "`podfit nodes -o kubelet` prints the reservations to set.",
}


def table_lines(audit: Audit) -> Iterator[str]:
    yield from _states(audit.states)
    counts = pod_counts(audit)
    columns = {wording.column: counts[c] for c, wording in WORDING.items() if wording.column}
    columns = {"PODS": audit.pods, **columns, "EXEMPT": audit.exempt}
    rows = [(name, *(str(each[name]) for each in columns.values())) for name in sorted(audit.pods)]
    yield from (*table([("NAMESPACE", *columns), *rows]), "")

    used_up = audit.quotas.used_up()
    if used_up:
        yield paint("Quota used up by podfit's limits", "red", bold=True)
        for quota in used_up:
            yield "  " + paint(f"ResourceQuota {quota.namespace}/{quota.name}", bold=True)
            yield from paragraph(about_quota(quota), 4)
        yield ""
    for concern, wording in WORDING.items():
        if workloads := audit.concerns[concern]:
            yield paint(wording.heading, wording.colour, bold=True)
            for (namespace, kind, name), tally in sorted(workloads.items()):
                title = paint(f"{kind} {namespace}/{name}", bold=True)
                yield f"  {title}  {count(tally.pods, 'pod')}"
                yield from table(change_rows(tally.changes), indent=4)
                for message in messages(concern, tally):
                    yield from paragraph(message, 4)
                for match in tally.special_cases:
                    yield from paragraph(f"special case {match}", 4)
            yield ""
    yield from _out_of_reach(audit.reach)
    yield from _added_requests(audit.nodes)

    totals = [f"{counts[c].total()} {wording.counted}" for c, wording in WORDING.items()]
    yield from paragraph(
        f"{count(audit.pods.total(), 'pod')}: {', '.join(totals)}, "
        f"{audit.exempt.total()} exempt; {count(len(used_up), 'quota')} used up"
    )


def _states(states: Counter[State]) -> Iterator[str]:
    total = states.total()
    share = f" ({states['limited'] * 100 // total}%)" if total else ""
    yield paint(
        f"{states['limited']} of {count(total, 'running container')} limited{share}", bold=True
    )
    yield from table(
        [(state, str(states[state]), words) for state, words in _STATES.items()], indent=2
    )
    yield ""


def _out_of_reach(reach: Reach) -> Iterator[str]:
    if not reach.beyond.total():
        return
    yield paint("Limits beyond what their node has left", bold=True)
    yield from paragraph(
        f"In enforce mode, {reach.beyond.total()} of {count(reach.limits, 'limit')} could not be "
        "reached, as the node would run out first. `podfit.limit.max` lowers those that are "
        "podfit's, and --policy tries a value.",
        2,
    )
    for stop, words in _STOPS.items():
        if reach.beyond[stop]:
            yield from paragraph(f"For {reach.beyond[stop]} of them, {words}", 2)
    yield ""


def _added_requests(nodes: NodeTotals) -> Iterator[str]:
    totals = nodes.by_size()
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
    if nodes.added_unscheduled:
        rows.append(("no node yet", "", "", _signed(nodes.added_unscheduled), ""))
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
