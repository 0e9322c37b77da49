"""What follows from a broken rule: a rejection, or only a warning."""

from collections.abc import Callable

from policies.findings import Finding, Rule
from policies.judging.case import Case, Violation, case_of
from policies.judging.rules import RULES
from policies.modes import Mode
from policies.pod import SIZED_ANNOTATION
from policies.sizing.draft import draft_of

Verdict = Callable[[Rule, Violation, Mode], Finding]


def pod_verdict(rule: Rule, violation: Violation, mode: Mode) -> Finding:
    message, rejects = violation.message, mode == "enforce"
    if not rejects:
        message += f" Admitted in {mode} mode; enforce mode would reject it."
    return Finding(rule, message, rejects, would_reject=True, container=violation.container)


def template_verdict(rule: Rule, violation: Violation, mode: Mode) -> Finding:
    """A workload itself is never rejected."""
    message = f"its pods will be rejected: {violation.message}"
    if mode != "enforce":
        message = (
            f"{violation.message} Admitted in {mode} mode; enforce mode would reject its pods."
        )
    return Finding(rule, message, would_reject=True, container=violation.container)


def excused(rule: Rule, violation: Violation, case: Case) -> Finding | None:
    """The warning for a violation that must not reject the pod in any mode."""
    if reason := _reason_to_admit(rule, violation, case):
        message = f"{violation.message} Admitted, because {reason}."
        return Finding(rule, message, container=violation.container)
    return None


def _reason_to_admit(rule: Rule, violation: Violation, case: Case) -> str | None:
    if case.context.is_daemon:
        return "rejecting a DaemonSet's pod could take its node down"
    if violation.uncertainty or rule == "required":
        return violation.uncertainty
    if rule == "limit" and case.context.settings.excess == "warn":
        return "podfit.limit.excess is warn"
    # Settings, nodes or the pod can change after the mutating call, and two replicas can differ.
    # By the time of a resize, though, anyone may have edited the record.
    if SIZED_ANNOTATION in case.pod.annotations and not case.is_resize:
        remaining = RULES[rule](case_of(draft_of(case.pod).written, case.context))
        return remaining.uncertainty if remaining else "podfit itself wrote the value"
    return None
