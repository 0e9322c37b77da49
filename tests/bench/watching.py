"""A replica that watches a large cluster: start-up, memory, and latency under churn."""

import time
from concurrent.futures import ThreadPoolExecutor
from statistics import median

from tests.bench.inputs import TYPICAL, realistic_node, reviews
from tests.bench.measuring import (
    cpu_seconds,
    paced_p99,
    resident_mebibytes,
    table,
    write_lines,
    wrk,
)
from tests.bench.peers import check_answers
from tests.support.control_plane import ControlPlane
from tests.support.programs import stop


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
        while sent < 200_000:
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
    rows = []
    for nodes, unlike in ((5000, False), (5000, True), (50_000, True)):
        api, kubeconfig = servers.replay(nodes=nodes, unlike=unlike)
        replica = servers.replica(f"--kubeconfig={kubeconfig}", "--no-register")
        url, idle = replica.url + "/mutate", resident_mebibytes(replica.process)
        quiet = paced_p99(url, file, 6)
        first = api.order("churn/nodes")
        _, busy, slowest = wrk(url, file, 25, connections=4, pause_ms=8)
        assert api.order("churn/nodes") - first > 25 * 400
        peak = resident_mebibytes(replica.process, "VmHWM")
        name = f"{nodes:,}, {'all unlike' if unlike else 'in 10 pools'}"
        rows.append(
            (name, f"{idle:.0f}", f"{peak:.0f}", f"{quiet:.1f}", f"{busy:.1f}", f"{slowest:.0f}")
        )
        stop(replica.process)
        stop(api.process)
    table(
        ("nodes", "idle MiB", "peak MiB", "quiet p99 ms", "p99 ms under churn", "slowest ms"), *rows
    )


def with_changing_quotas(servers, folder):
    file = write_lines(folder / "bodies", reviews(**TYPICAL))
    rows = []
    for namespaces in (10, 10_000):
        api, kubeconfig = servers.replay(nodes=200, namespaces=namespaces)
        replica = servers.replica(f"--kubeconfig={kubeconfig}", "--no-register")
        api.order("churn/resourcequotas")
        before = cpu_seconds(replica.process)
        p99 = paced_p99(replica.url + "/mutate", file, 15)
        share = (cpu_seconds(replica.process) - before) / 15
        rows.append(
            (
                f"{namespaces:,}",
                f"{share:.1%}",
                f"{p99:.1f}",
                f"{resident_mebibytes(replica.process):.0f}",
            )
        )
        stop(replica.process)
        stop(api.process)
    table(("namespaces", "of a core", "p99 ms", "MiB"), *rows)
