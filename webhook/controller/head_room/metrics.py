"""The metrics of head room."""

from collections.abc import Iterator

from prometheus_client.core import GaugeMetricFamily, Metric
from prometheus_client.registry import Collector

from policies.quantity import UNIT
from webhook.controller.head_room.offering import Offering
from webhook.controller.watching import Watches
from webhook.metrics.families import counters, gauges


class HeadRoomMetrics(Collector):
    def __init__(self, watches: Watches, offering: Offering) -> None:
        self._watches, self._offering = watches, offering

    def collect(self) -> Iterator[Metric]:
        ledger = self._offering.ledger
        yield gauges(
            "podfit_head_room_nodes",
            "Ready nodes, by whether their memory use was sampled in the last 3 minutes.",
            ["measured"],
            [([each], ledger.measured[each]) for each in (True, False)],
        )
        yield gauges(
            "podfit_head_room_bytes",
            "Head room on all nodes together.",
            ["state"],
            [
                (["offered"], ledger.offered_in_all // UNIT),
                (["booked"], ledger.booked_in_all // UNIT),
            ],
        )
        yield GaugeMetricFamily(
            "podfit_head_room_paused",
            "1 while no offer is written, because nodes, pods or the policy cannot be read.",
            not self._watches.current,
        )
        yield counters(
            "podfit_head_room_writes_total",
            "Writes of a node's offer.",
            ["result"],
            [([result], number) for result, number in self._offering.writes.items()],
        )
