"""What bears on each namespace's pods, kept current one namespace at a time.

A quota's change must cost the same among ten thousand namespaces as among ten.
"""

from typing import Any

from msgspec.structs import replace

from policies.cluster import MemoryHpa, Namespace
from webhook.objects import kinds
from webhook.objects.kind import AnyKind
from webhook.objects.meta import Key

KINDS = (kinds.NAMESPACES, kinds.LIMIT_RANGES, kinds.QUOTAS, kinds.HPAS)


class Namespaces:
    def __init__(self) -> None:
        self._current: dict[str, Namespace] = {}
        self._facts: dict[str, dict[tuple[AnyKind, str], Any]] = {}
        self._changed: set[str] = set()

    def put(self, kind: AnyKind, key: Key, fact: object) -> None:
        namespace = key[1] if kind is kinds.NAMESPACES else key[0]
        facts = self._facts.setdefault(namespace, {})
        if fact is None:
            facts.pop((kind, key[1]), None)
        else:
            facts[kind, key[1]] = fact
        self._changed.add(namespace)

    def current(self) -> dict[str, Namespace]:
        """Always the same mapping. Decisions never await, so none sees it change."""
        for name in self._changed:
            if facts := self._facts[name]:
                self._current[name] = _combined(name, facts)
            else:
                del self._facts[name]
                self._current.pop(name, None)
        self._changed = set()
        return self._current


def _combined(namespace: str, facts: dict[tuple[AnyKind, str], Any]) -> Namespace:
    def of(wanted: AnyKind) -> dict[str, Any]:
        return {name: fact for (kind, name), fact in facts.items() if kind is wanted}

    hpas: dict[str, list[MemoryHpa]] = {}
    for hpa in of(kinds.HPAS).values():
        hpas.setdefault(hpa.name, []).append(hpa)
    return replace(
        facts.get((kinds.NAMESPACES, namespace)) or Namespace(),
        limit_ranges=of(kinds.LIMIT_RANGES),
        quotas=tuple(of(kinds.QUOTAS).values()),
        memory_hpas=hpas,
    )
