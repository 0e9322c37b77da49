"""A replica that watches 5,000 nodes: start-up, memory, and latency under churn."""

import time
from concurrent.futures import ThreadPoolExecutor
from statistics import median

from tests.bench.inputs import TYPICAL, realistic_node, reviews
from tests.bench.measuring import paced_p99, resident_mebibytes, table, write_lines, wrk
from tests.bench.peers import check_answers
from tests.support.control_plane import ControlPlane


def start_up_and_memory(servers, folder):
    asked = list(reviews(**TYPICAL))
    file = write_lines(folder / "bodies", asked)
    with ControlPlane(folder) as plane:
        with ThreadPoolExecutor(4) as pool:
            list(pool.map(lambda number: plane.create(realistic_node(number)), range(5000)))
        seconds = []
        for _ in range(3):
            began = time.monotonic()
            replica = servers.replica(f"--kubeconfig={plane.kubeconfig}", "--no-register")
            seconds.append(time.monotonic() - began)
        assert replica.metric("podfit_nodes") == 5000
        check_answers(servers.wrap(replica), asked)
        wrk(replica.url + "/mutate", file, 5)
        before, sent = resident_mebibytes(replica.process), 0
        while sent < 1_000_000:
            sent += wrk(replica.url + "/mutate", file, 10)[0]
        table(
            ("one replica, 5,000 nodes on a real API server", "measured"),
            ("ready after", f"{median(seconds):.1f} s"),
            ("resident", f"{before:.0f} MiB"),
            (
                f"resident after {sent:,.0f} more requests",
                f"{resident_mebibytes(replica.process):.0f} MiB",
            ),
            ("resident at its peak", f"{resident_mebibytes(replica.process, 'VmHWM'):.0f} MiB"),
        )


def under_churn(servers, folder):
    file = write_lines(folder / "bodies", reviews(**TYPICAL))
    api, kubeconfig = servers.replay(pods=0)
    replica = servers.replica(f"--kubeconfig={kubeconfig}", "--no-register")
    quiet, busy, rates = [], [], []
    for _ in range(5):
        time.sleep(2)  # for the last rebuild to end
        quiet.append(paced_p99(replica.url + "/mutate", file, 6))
        first = api.session.post(f"{api.url}/churn").json()
        busy.append(paced_p99(replica.url + "/mutate", file, 6))
        rates.append((api.session.post(f"{api.url}/churn").json() - first) / 6)
    peak = resident_mebibytes(replica.process, "VmHWM")
    table(
        ("5,000 nodes", "p99 ms"),
        ("quiet", f"{median(quiet):.2f}"),
        (
            f"{median(rates):.0f} heartbeats and 2 nodes coming or going a second",
            f"{median(busy):.2f}",
        ),
        ("ratio", f"{median(busy) / median(quiet):.1f}x"),
        ("resident at its peak", f"{peak:.0f} MiB"),
    )
