"""Groups of nodes as a picture, or as JSON."""

from collections.abc import Iterator, Sequence
from datetime import UTC, datetime

from policies.head_room import Sample
from policies.modes import Policy
from policies.quantity import MIB, show
from policies.text import count
from webhook.cli.commands.nodes.groups import Group
from webhook.cli.output.containers import in_bytes
from webhook.cli.output.terminal import paint, paragraph

# With the label and the number, a row is 78 columns.
_BAR = 42
_SIZE_ROWS = {"label": "sold as", "capacity": "capacity, rounded up", "declared": "declared size"}


def picture(groups: Sequence[Group], policy: Policy) -> Iterator[str]:
    for group in groups:
        yield from _heading(group)
        yield from _breakdown_rows(group, policy)
        yield from _use_rows(group)
        for flag in group.flags:
            yield from paragraph(f"! {flag}", 2, "yellow")
        yield ""


def as_json(groups: Sequence[Group], policy: Policy) -> dict[str, object]:
    return {"policy": policy, "groups": [_group_json(group, policy) for group in groups]}


def _heading(group: Group) -> list[str]:
    first = group.nodes[0]
    about = {"shape": f"shape {first.name}", "hypothetical": "any node"}.get(
        first.origin, first.name
    )
    if len(group.nodes) > 1:
        about = count(len(group.nodes), "node")
        if any(node.memory != first.memory for node in group.nodes):
            about += f", shown as {first.name}, which offers least"
    return [paint(f"{show(group.breakdown.size)}: {about}", bold=True)]


def _size_source(group: Group) -> str:
    node = group.nodes[0]
    if node.origin != "live":
        return "declared"
    return "label" if node.memory.labelled else "capacity"


def _breakdown_rows(group: Group, policy: Policy) -> Iterator[str]:
    memory, breakdown = group.nodes[0].memory, group.breakdown
    size = breakdown.size
    yield _row(_SIZE_ROWS[_size_source(group)], size, size)
    if memory.capacity is not None:
        yield _row("capacity", memory.capacity, size)
    end = size - breakdown.huge_pages
    if breakdown.huge_pages:
        yield _row("- huge pages", breakdown.huge_pages, size, "magenta", start=end)
    for name, reserve in (
        ("kube", breakdown.kube),
        ("system", breakdown.system),
        ("extra", breakdown.extra),
    ):
        yield _row(f"- {name} reserve", reserve, size, "magenta", start=max(0, end - reserve))
        end -= reserve
    yield _row("computed allocatable", breakdown.allocatable, size, "green")
    if memory.allocatable is not None:
        yield _row("kubelet allocatable", memory.allocatable, size)
    if memory.schedulable and memory.schedulable != memory.allocatable:
        yield _row("overcommitted to", memory.schedulable, size)
    if policy in breakdown.ceilings:
        yield _row(f"ceiling ({policy})", breakdown.ceilings[policy], size, "green")
    else:
        yield f"  no ceiling ({policy})"


def _use_rows(group: Group) -> Iterator[str]:
    size, loads, working_sets = group.breakdown.size, group.loads, group.working_sets
    mean = ", mean" if len(group.nodes) > 1 else ""
    remarks = []
    if loads:
        yield _row(
            f"requested{mean}", sum(each.memory for each in loads) // len(loads), size, "cyan"
        )
        yield _row(f"limits{mean}", sum(each.limits for each in loads) // len(loads), size, "cyan")
        pods = count(sum(each.pods for each in loads), "pod")
        remarks.append(f"{pods}, {sum(each.best_effort for each in loads)} BestEffort")
    if working_sets:
        used = sum(each.working_set for each in working_sets) // len(working_sets)
        yield _row(f"working set{mean}", used, size, "blue")
        oldest = min(working_sets, key=lambda each: each.taken)
        remarks.append(f"working set at {_time(oldest)}, window {oldest.window}")
    if offers := group.head_room:
        yield _row("head room offered", sum(offers) // len(offers), size, "yellow")
        if loads:
            booked = sum(each.head_room for each in loads) // len(offers)
            yield _row("head room booked", booked, size, "yellow")
        if mean:
            remarks.append(f"head room is the mean of {count(len(offers), 'node')}")
    if remarks:
        yield from paragraph("; ".join(remarks), 2)


def _row(label: str, amount: int, size: int, colour: str | None = None, start: int = 0) -> str:
    cells = max(round(amount * _BAR / size), int(amount > 0))
    lead = max(0, min(start * _BAR // size, _BAR - cells))
    bar = paint("█" * min(cells, _BAR) + (">" if amount > size else ""), colour)
    return f"  {label:21}{amount // MIB:>8}Mi  {'·' * lead}{bar}{'·' * (_BAR - lead - cells)}"


def _group_json(group: Group, policy: Policy) -> object:
    memory, breakdown = group.nodes[0].memory, group.breakdown
    sizes = {
        "size": breakdown.size,
        "capacity": memory.capacity,
        "hugePages": breakdown.huge_pages,
        "kubeReserve": breakdown.kube,
        "systemReserve": breakdown.system,
        "extraReserve": breakdown.extra,
        "computedAllocatable": breakdown.allocatable,
        "kubeletAllocatable": memory.allocatable,
        "ceiling": breakdown.ceilings.get(policy),
    }
    report: dict[str, object] = {
        "nodes": [node.name for node in group.nodes],
        "origin": group.nodes[0].origin.replace("hypothetical", "wildcard"),  # as released
        **{name: in_bytes(amount) for name, amount in sizes.items()},
        "sizeFrom": _size_source(group),
        "flags": group.flags,
    }
    if group.loads:
        report["pods"] = sum(each.pods for each in group.loads)
        report["bestEffortPods"] = sum(each.best_effort for each in group.loads)
        report["requested"] = in_bytes(sum(each.memory for each in group.loads))
        report["limits"] = in_bytes(sum(each.limits for each in group.loads))
    if group.working_sets:
        oldest = min(group.working_sets, key=lambda each: each.taken)
        report["workingSet"] = in_bytes(sum(each.working_set for each in group.working_sets))
        report["timestamp"], report["window"] = _time(oldest), oldest.window
    if group.head_room:
        report["headRoomOffered"] = in_bytes(sum(group.head_room))
        if group.loads:
            report["headRoomBooked"] = in_bytes(sum(each.head_room for each in group.loads))
    return report


def _time(sample: Sample) -> str:
    return datetime.fromtimestamp(sample.taken, UTC).strftime("%Y-%m-%dT%H:%M:%SZ")
