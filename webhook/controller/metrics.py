"""The controller's metrics on containers. A scrape only reads counts that are kept current."""

from collections.abc import Iterator
from itertools import product

from prometheus_client.core import Metric
from prometheus_client.registry import Collector

from policies.modes import MODES
from policies.running import STATES
from webhook.controller.census import Census
from webhook.controller.repairs import Repairs
from webhook.controller.watching import Watches
from webhook.metrics.families import counters, gauges


class ContainerMetrics(Collector):
    def __init__(self, watches: Watches, census: Census, repairs: Repairs) -> None:
        self._watches, self._census, self._repairs = watches, census, repairs

    def collect(self) -> Iterator[Metric]:
        if self._census.complete and self._watches.current:
            yield gauges(
                "podfit_containers",
                "Running containers, by their namespace's mode and how well a limit bounds them.",
                ["mode", "state"],
                [(each, self._census.containers[each]) for each in product(MODES, STATES)],
            )
        yield counters(
            "podfit_repairs_total",
            "Resizes of pods that the webhook missed.",
            ["outcome"],
            [([outcome], number) for outcome, number in self._repairs.outcomes.items()],
        )
