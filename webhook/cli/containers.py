"""How every command shows a pod's requests and limits."""

from policies.pod import Pod
from policies.quantity import UNIT, round_up, show
from webhook.cli.terminal import table


def in_bytes(memory: int | None) -> int | None:
    return None if memory is None else round_up(memory, UNIT) // UNIT


def container_json(pod: Pod) -> list[dict[str, object]]:
    return [
        {"name": each.name, "request": in_bytes(each.request), "limit": in_bytes(each.limit)}
        for each in pod.containers
    ]


def change_lines(before: Pod, after: Pod, indent: int) -> list[str]:
    rows = [
        (
            new.name if new.role == "app" else f"{new.name} ({new.role})",
            f"request {_change(old.request, new.request)}",
            f"limit {_change(old.limit, new.limit)}",
        )
        for old, new in zip(before.containers, after.containers, strict=True)
    ]
    if level := after.pod_level:
        rows.append(
            ("(whole pod)", f"request {_shown(level.request)}", f"limit {_shown(level.limit)}")
        )
    return table(rows, indent)


def _change(old: int | None, new: int | None) -> str:
    return _shown(new) if old == new else f"{_shown(old)} -> {_shown(new)}"


def _shown(memory: int | None) -> str:
    return "none" if memory is None else show(memory)
