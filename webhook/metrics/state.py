"""Gauges, computed from the current state at each scrape. They remember nothing."""

import platform
from collections.abc import Callable, Iterator, Sequence
from typing import Any, Protocol

from prometheus_client.core import GaugeMetricFamily, Metric
from prometheus_client.registry import Collector

from certs.context import ReloadingContext
from policies.modes import MODES, POLICIES
from policies.nodes.index import NodeIndex
from policies.nodes.reserves import reserves_too_little
from policies.quantity import UNIT, spell
from webhook.cache.view import View
from webhook.client.watch import Watch
from webhook.metrics.families import counters, gauges
from webhook.objects.kinds import REFINEMENTS
from webhook.runtime import clock, logs
from webhook.version import __version__

# More node sizes than any cloud sells. Nodes of rarer sizes are counted as "other".
MAX_SIZES = 50


class Certificates(Protocol):
    """How the job that keeps the certificate current is doing."""

    tls: ReloadingContext | None

    @property
    def failures(self) -> int: ...


class State(Collector):
    def __init__(
        self,
        view: View,
        certificates: Certificates,
        watches: Sequence[Watch[Any, Any]],
        dropped_connections: Callable[[], int] = lambda: 0,
    ) -> None:
        self._view = view
        self._certificates = certificates
        self._watches = watches
        self._dropped_connections = dropped_connections

    def collect(self) -> Iterator[Metric]:
        view, tls = self._view, self._certificates.tls
        cluster = view.cluster
        mode = "audit" if cluster.settings_unknown else cluster.settings.mode
        yield from _node_gauges(cluster.index)
        yield gauges(
            "podfit_policy",
            "1 for the cluster-wide policy in force, 0 for the others.",
            ["policy"],
            [([each], each == cluster.settings.policy) for each in POLICIES],
        )
        yield gauges(
            "podfit_mode",
            "1 for the cluster-wide mode in force, 0 for the others.",
            ["mode"],
            [([each], each == mode) for each in MODES],
        )
        yield GaugeMetricFamily(
            "podfit_policy_valid",
            "0 while the policy ConfigMap is invalid, or is required and missing.",
            view.policy_valid,
        )
        yield GaugeMetricFamily(
            "podfit_autoscaler_detected",
            "1 while a node autoscaler is taken to be present.",
            cluster.autoscaler or bool(cluster.pools.nodes),
        )
        yield gauges(
            "podfit_certificate_expiration_timestamp_seconds",
            "When the serving certificate, and the newest CA, expire.",
            ["certificate"],
            [
                ([name], at.timestamp())
                for name, at in (tls.identity.expiries if tls else {}).items()
            ],
        )
        yield counters(
            "podfit_certificate_errors_total",
            "Failures to register or to get a certificate, and stored certificates not yet valid.",
            [],
            [((), self._certificates.failures)],
        )
        yield gauges(
            "podfit_watch_last_confirmed_timestamp_seconds",
            "When the cached copy of a resource was last known to be current; 0 if never.",
            ["resource"],
            [
                ([watch.kind.resource], _timestamp(watch.confirmed))
                for watch in self._watches
                # A right that was withheld on purpose must not raise the alert for a stale cache.
                if watch.confirmed is not None or watch.kind not in REFINEMENTS
            ],
        )
        yield counters(
            "podfit_watch_errors_total",
            "Lists and watches that failed.",
            ["resource"],
            [([watch.kind.resource], watch.failures) for watch in self._watches],
        )
        yield counters(
            "podfit_connections_dropped_total",
            "Connections that were closed because too many were open.",
            [],
            [((), self._dropped_connections())],
        )
        yield counters(
            "podfit_log_lines_dropped_total",
            "Log lines that were lost because nobody read stderr.",
            [],
            [((), logs.dropped())],
        )
        yield gauges(
            "podfit_build_info",
            "Always 1.",
            ["version", "python_version"],
            [([__version__, platform.python_version()], 1)],
        )


def _timestamp(moment: float | None) -> float:
    return 0 if moment is None else clock.time_of_day() - (clock.now() - moment)


def _node_gauges(index: NodeIndex) -> Iterator[Metric]:
    sizes = [
        (index.allocatable.top(index.sizes.get(size) & index.live), number)
        for size, number in index.live_sizes.most_common(MAX_SIZES)
    ]
    others = index.live.bit_count() - sum(number for _, number in sizes)
    yield gauges(
        "podfit_nodes",
        "Live nodes, by their sold size or else their rounded capacity.",
        ["size"],
        [([spell(breakdown.size)], number) for breakdown, number in sizes]
        + ([(["other"], others)] if others else []),
    )
    yield gauges(
        "podfit_node_reserved_bytes",
        "Memory that the policy reserves on a node of this size.",
        ["size", "reserve"],
        [
            ([spell(breakdown.size), reserve], getattr(breakdown, reserve) // UNIT)
            for breakdown, _ in sizes
            for reserve in ("kube", "system", "extra")
        ],
    )
    yield gauges(
        "podfit_node_allocatable_bytes",
        "The greatest computed allocatable among the live nodes of this size.",
        ["size"],
        [([spell(breakdown.size)], breakdown.allocatable // UNIT) for breakdown, _ in sizes],
    )
    yield GaugeMetricFamily(
        "podfit_nodes_underreserved",
        "Live nodes whose kubelet reserves less memory than the policy's kube and system reserves.",
        sum(
            node.origin == "live" and reserves_too_little(node, breakdown)
            for node, breakdown in zip(index.nodes, index.breakdowns, strict=True)
        ),
    )
