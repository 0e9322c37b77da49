"""How every command shows a pod's requests and limits."""

from collections.abc import Collection, Iterable

from policies.pod import Container, Pod
from policies.quantity import UNIT, round_up, show
from webhook.cli.output.terminal import table

# One container, before podfit and after it.
Change = tuple[Container, Container]


def in_bytes(memory: int | None) -> int | None:
    return None if memory is None else round_up(memory, UNIT) // UNIT


def shown(memory: int | None) -> str:
    return "none" if memory is None else show(memory)


def span(amounts: Collection[int | None]) -> str:
    """One amount, or the range of several, such as "1Gi to 4Gi" or "none or 1Gi"."""
    known = [each for each in amounts if each is not None]
    ends = dict.fromkeys([show(min(known)), show(max(known))] if known else [])
    return " or ".join(filter(None, ["none" if None in amounts else "", " to ".join(ends)]))


def label(container: Container) -> str:
    return container.name if container.role == "app" else f"{container.name} ({container.role})"


def container_json(pod: Pod) -> list[dict[str, object]]:
    return [
        {"name": each.name, "request": in_bytes(each.request), "limit": in_bytes(each.limit)}
        for each in pod.containers
    ]


def by_container(changes: Iterable[Change]) -> Iterable[list[Change]]:
    grouped: dict[str, list[Change]] = {}
    for change in changes:
        grouped.setdefault(change[1].name, []).append(change)
    return grouped.values()


def change_rows(changes: Iterable[Change]) -> list[tuple[str, str, str]]:
    """A row for each container. Several pods may each bring a change for it."""
    return [
        (label(group[0][1]), _change(group, "request"), _change(group, "limit"))
        for group in by_container(changes)
    ]


def change_lines(before: Pod, after: Pod, indent: int) -> list[str]:
    rows = change_rows(zip(before.containers, after.containers, strict=True))
    if level := after.pod_level:
        rows.append(
            ("(whole pod)", f"request {shown(level.request)}", f"limit {shown(level.limit)}")
        )
    return table(rows, indent)


def _change(changes: list[Change], part: str) -> str:
    old = [getattr(before, part) for before, _ in changes]
    new = [getattr(after, part) for _, after in changes]
    return f"{part} {span(new)}" if old == new else f"{part} {span(old)} -> {span(new)}"
