"""What the text and the JSON of an audit both say."""

from collections import Counter
from collections.abc import Iterator
from typing import NamedTuple

from policies.quantity import show
from webhook.cli.commands.audit.audit import Audit
from webhook.cli.commands.audit.totals import Concern, Excess, QuotaTotal, Tally
from webhook.cli.output.containers import span


class _Wording(NamedTuple):
    heading: str
    colour: str
    column: str
    counted: str
    other: str = ""  # what an excess holds against the limit


WORDING: dict[Concern, _Wording] = {
    "aboveCeiling": _Wording(
        "Limit above its own node's ceiling",
        "red",
        "ABOVE CEILING",
        "above the ceiling",
        "its node allows",
    ),
    "noLimit": _Wording("Running with no limit", "yellow", "NO LIMIT", "with no limit"),
    "defaultRequest": _Wording(
        "Scaled by an HPA on podfit's default request", "red", "", "scaled on a default request"
    ),
    "rejected": _Wording("Would be rejected", "red", "REJECTED", "would be rejected"),
    "refusedByOthers": _Wording(
        "Would be refused by another policy", "red", "", "would be refused by another policy"
    ),
    "changed": _Wording("Would be changed", "cyan", "CHANGED", "would be changed"),
    "aboveLimit": _Wording(
        "Working set above the limit that it would get",
        "red",
        "OUTGROWN",
        "would outgrow the new limit",
        "it uses",
    ),
    "scaledOnMemory": _Wording("Request 0 under an HPA", "cyan", "", "with request 0 for an HPA"),
}


def pod_counts(audit: Audit) -> dict[str, Counter[str]]:
    """The pods that raise each concern, by namespace."""
    counts: dict[str, Counter[str]] = {concern: Counter() for concern in audit.concerns}
    for concern, workloads in audit.concerns.items():
        for (namespace, _, _), tally in workloads.items():
            counts[concern][namespace] += tally.pods
    return counts


def messages(concern: Concern, tally: Tally) -> Iterator[str]:
    yield from tally.messages
    by_subject: dict[str, list[Excess]] = {}
    for excess in tally.excesses:
        by_subject.setdefault(excess.subject, []).append(excess)
    for subject, group in by_subject.items():
        limits, others = span([each.limit for each in group]), span([each.other for each in group])
        yield f"{subject} a limit of {limits}, but {WORDING[concern].other} {others}."


def about_quota(quota: QuotaTotal) -> str:
    return (
        f"the pods' memory limits add up to {show(quota.used)} of the {show(quota.allowed)} "
        f"allowed, and podfit set {show(quota.by_podfit)} of that, so new pods are refused. "
        "Give the pods limits of their own, or by a LimitRange, and delete those that podfit sized."
    )
