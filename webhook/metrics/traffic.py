"""Counters and histograms of admissions."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator
from functools import partial
from itertools import chain, product
from time import perf_counter
from typing import Literal, get_args

from prometheus_client.core import GaugeMetricFamily, Metric
from prometheus_client.registry import Collector

from policies.context import Exemption
from policies.decide import Decision, Observer
from policies.findings import Finding
from policies.judging.rules import RULES
from policies.pod import Pod
from webhook.metrics.families import Histogram, Labels, counters, histograms

# The API server's own buckets, from 0.005 up, and finer ones for where podfit's answers fall.
SECONDS = (0.0001, 0.00025, 0.0005, 0.001, 0.0025, 0.005, 0.025, 0.1, 0.5, 1.0, 2.5)
BYTES = (256, 1024, 4096, 16384, 65536, 262144, 1048576)
_OPERATIONS = ("CREATE", "UPDATE", "DELETE", "CONNECT")
_ERRORS = {400: "bad_request", 408: "timeout", 413: "too_large", 500: "crash", 503: "overloaded"}
BindingOutcome = Literal["resized", "unchanged", "skipped", "failed"]

# Few enough that settling them delays no request by much.
_CALLS_A_BATCH = 256


class Call:
    """The series of one webhook and operation. Each pair is indexed by `rejected` or `dry_run`."""

    def __init__(self, traffic: "Traffic", name: str, kind: str, operation: str) -> None:
        self.traffic = traffic
        both = (False, True)
        self._whole = [traffic.webhook_seconds[name, operation, each, kind] for each in both]
        self._step = [traffic.step_seconds[operation, each, kind] for each in both]
        self._parts: dict[str, list[Histogram]] = {
            part: [traffic.controller_seconds[part, operation, each, kind] for each in both]
            for part in (("sizing",) if kind == "admit" else ("sizing", *RULES))
        }
        self._size = traffic.response_bytes[(kind,)]
        self._answered = [(200, each, kind) for each in both]
        self._began = self._lapped = 0.0
        self._unsettled = 0

    def begin(self) -> Observer:
        # A decision never awaits, so one stopwatch serves every request.
        self._began = self._lapped = perf_counter()
        return self._lap

    def _lap(self, part: str, rejected: bool) -> None:
        now = perf_counter()
        self._parts[part][rejected].observe(now - self._lapped)
        self._lapped = now

    def decided(self, decision: Decision) -> Decision:
        self._step[not decision.allowed].observe(perf_counter() - self._began)
        if decision.exemption:
            self.traffic.exemptions[decision.exemption] += 1
        return decision

    def answered(self, seconds: float, size: int, rejected: bool, dry_run: bool) -> None:
        self._whole[rejected].observe(seconds)
        self._size.observe(size)
        self.traffic.requests[self._answered[dry_run]] += 1
        self._unsettled = (self._unsettled + 1) % _CALLS_A_BATCH
        if not self._unsettled:
            for histogram in chain(self._whole, self._step, [self._size], *self._parts.values()):
                histogram.settle()


class Traffic(Collector):
    def __init__(self) -> None:
        seconds = partial(Histogram, SECONDS)
        self.webhook_seconds: dict[Labels, Histogram] = defaultdict(seconds)
        self.step_seconds: dict[Labels, Histogram] = defaultdict(seconds)
        self.controller_seconds: dict[Labels, Histogram] = defaultdict(seconds)
        self.response_bytes: dict[Labels, Histogram] = defaultdict(partial(Histogram, BYTES))
        self.in_flight = self.injected_requests = self.injected_limits = 0
        # Series that start at 0 let an alert see their first increase.
        self.requests: dict[Labels, int] = defaultdict(int)
        self.requests.update({(200, False, kind): 0 for kind in ("admit", "validate")})
        self.errors = dict.fromkeys(_ERRORS.values(), 0)
        self.exemptions = dict.fromkeys(get_args(Exemption), 0)
        self.bindings = dict.fromkeys(get_args(BindingOutcome), 0)
        self.findings: Counter[tuple[str, bool, bool]] = Counter()
        for rule, outcome in product(RULES, ((True, True), (False, True), (False, False))):
            self.findings[rule, *outcome] = 0
        self._calls: dict[tuple[str, str, str], Call] = {}

    def call(self, name: str, kind: str, operation: str) -> Call:
        key = name, kind, operation if operation in _OPERATIONS else "other"
        if key not in self._calls:
            self._calls[key] = Call(self, *key)
        return self._calls[key]

    def count_findings(self, findings: Iterable[Finding]) -> None:
        for finding in findings:
            self.findings[finding.rule, finding.rejects, finding.would_reject] += 1

    def count_injected(self, before: Pod, after: Pod) -> None:
        for old, new in zip(before.containers, after.containers):
            if new.request != old.request and new.request is not None:
                self.injected_requests += 1
            if new.limit != old.limit and new.limit:
                self.injected_limits += 1

    def failed(self, code: int, kind: str, *, dry_run: bool = False) -> None:
        self.requests[code, dry_run, kind] += 1
        self.errors[_ERRORS[code]] += 1

    def collect(self) -> Iterator[Metric]:
        yield histograms(
            "podfit_webhook_admission_duration_seconds",
            "Time from a request's headers to its answer, by registered webhook.",
            ["name", "operation", "rejected", "type"],
            self.webhook_seconds,
        )
        yield histograms(
            "podfit_step_admission_duration_seconds",
            "Time of the decision alone.",
            ["operation", "rejected", "type"],
            self.step_seconds,
        )
        yield histograms(
            "podfit_controller_admission_duration_seconds",
            "Time of sizing, and of each rule.",
            ["name", "operation", "rejected", "type"],
            self.controller_seconds,
        )
        yield histograms(
            "podfit_response_size_bytes", "Size of each answer.", ["type"], self.response_bytes
        )
        yield GaugeMetricFamily(
            "podfit_requests_in_flight", "Requests that are being read or answered.", self.in_flight
        )
        yield counters(
            "podfit_requests_total",
            "Admission requests, by HTTP status.",
            ["code", "dry_run", "type"],
            self.requests.items(),
        )
        yield counters(
            "podfit_findings_total",
            "Findings on pods, by whether they rejected or warned, and what enforce mode would do.",
            ["rule", "outcome", "would_reject"],
            [
                ((rule, "rejected" if rejects else "warned", would_reject), number)
                for (rule, rejects, would_reject), number in self.findings.items()
            ],
        )
        yield counters(
            "podfit_injected_values_total",
            "Memory requests and limits written into containers.",
            ["field"],
            [(("request",), self.injected_requests), (("limit",), self.injected_limits)],
        )
        yield counters(
            "podfit_bindings_total",
            "Bindings, by what became of the pod's limits. A failure leaves the first ones.",
            ["outcome"],
            [((outcome,), number) for outcome, number in self.bindings.items()],
        )
        yield counters(
            "podfit_exemptions_total",
            "Calls that passed a pod through untouched.",
            ["reason"],
            [((reason,), number) for reason, number in self.exemptions.items()],
        )
        yield counters(
            "podfit_errors_total",
            "Requests that got no decision, so that failurePolicy applied.",
            ["reason"],
            [((reason,), number) for reason, number in self.errors.items()],
        )
