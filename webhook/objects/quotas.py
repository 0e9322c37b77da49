"""ResourceQuotas."""

from msgspec import field

from policies.judging.quotas import Quota
from policies.selectors import Requirement
from webhook.objects.meta import Object, Quantities, Wire, amounts, never_negative


class ScopeRequirement(Wire):
    scope_name: str = ""
    operator: str = ""
    values: tuple[str, ...] | None = None


class ScopeSelector(Wire):
    match_expressions: list[ScopeRequirement] | None = None


class QuotaSpec(Wire):
    hard: Quantities | None = None
    scopes: list[str] | None = None
    scope_selector: ScopeSelector | None = None


class QuotaObject(Object):
    spec: QuotaSpec = field(default_factory=QuotaSpec)


def read_quota(quota: QuotaObject) -> Quota | None:
    """None for a quota that memory makes no difference to."""
    spec = quota.spec
    selected = spec.scope_selector.match_expressions if spec.scope_selector else None
    scopes = [Requirement(name, "Exists") for name in spec.scopes or ()]
    scopes += [Requirement(s.scope_name, s.operator, s.values or ()) for s in selected or ()]
    hard = amounts(
        never_negative({name: each for name, each in (spec.hard or {}).items() if "memory" in name})
    )
    requests = min(
        (hard[name] for name in ("memory", "requests.memory") if name in hard), default=None
    )
    if requests is None and "limits.memory" not in hard and not scopes:
        return None
    return Quota(quota.metadata.name, requests, hard.get("limits.memory"), tuple(scopes))
