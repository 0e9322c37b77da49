"""Plain numbers as Prometheus metric families.

One thread writes and reads podfit's numbers, so they need no locks. The library's own instruments
take one for each label lookup and each observation, and a request makes several of both.
"""

from bisect import bisect_right
from collections.abc import Iterable, Mapping, Sequence
from typing import Any

from prometheus_client.core import (
    CounterMetricFamily,
    GaugeMetricFamily,
    HistogramMetricFamily,
    Metric,
)

Labels = tuple[str | int | bool, ...]
Series = Iterable[tuple[Sequence[Any], float]]


class Histogram:
    """`observe` only appends. The owner calls `settle` now and then, to count a whole batch."""

    def __init__(self, bounds: Sequence[float]) -> None:
        self.buckets = dict.fromkeys([*bounds, float("inf")], 0)
        self.total = 0.0
        self._fresh: list[float] = []
        self.observe = self._fresh.append

    def settle(self) -> None:
        if self._fresh:
            self._fresh.sort()
            for bound in self.buckets:
                self.buckets[bound] += bisect_right(self._fresh, bound)
            self.total += sum(self._fresh)
            self._fresh.clear()


def histograms(
    name: str, description: str, labels: list[str], series: Mapping[Labels, Histogram]
) -> Metric:
    family = HistogramMetricFamily(name, description, labels=labels)
    for values, histogram in series.items():
        histogram.settle()
        # As Go writes them ("1", not "1.0"), so that `le` matches the API server's.
        buckets = [(f"{le:.7g}".replace("inf", "+Inf"), n) for le, n in histogram.buckets.items()]
        family.add_metric(_texts(values), buckets, histogram.total)
    return family


def counters(name: str, description: str, labels: list[str], series: Series) -> Metric:
    return _filled(CounterMetricFamily(name, description, labels=labels), series)


def gauges(name: str, description: str, labels: list[str], series: Series) -> Metric:
    return _filled(GaugeMetricFamily(name, description, labels=labels), series)


def _filled(family: CounterMetricFamily | GaugeMetricFamily, series: Series) -> Metric:
    for values, number in series:
        family.add_metric(_texts(values), number)
    return family


def _texts(values: Sequence[Any]) -> list[str]:
    return [str(value).lower() if isinstance(value, bool) else str(value) for value in values]
