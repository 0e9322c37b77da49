"""The controller's two jobs, on a stand-in for the API server of a large cluster."""

import re
import time
from statistics import median

from tests.bench.measuring import cpu_seconds, resident_mebibytes, table
from tests.support.programs import eventually, stop

PODS_A_NODE, ROUNDS = 30, 5
EVENTS, SCRAPES = 2000, 100
INTERVAL, PASSES = 15, 2


def start_events_and_scrapes(servers, _):
    sides, starts = [], []
    for nodes in (500, 5000):
        api, kubeconfig = servers.replay(nodes * PODS_A_NODE, nodes=nodes)
        controller = servers.controller("controller", f"--kubeconfig={kubeconfig}")
        _until_idle(controller)
        starts.append(cpu_seconds(controller.process))
        assert _limited(controller) == 2 * nodes * PODS_A_NODE
        sides.append((api, controller))

    def relabel(api, controller):
        api.order(f"relabel/{EVENTS}")
        _until_idle(controller)

    nodes = iter(range(ROUNDS * len(sides)))

    def remove_a_node(api, controller):
        api.order(f"remove/{next(nodes)}")
        _until_idle(controller)

    def list_again(api, controller):
        pages = api.calls()["GET pods"]
        api.order("expire/pods")
        eventually(lambda: api.calls()["GET pods"] > pages)
        _until_idle(controller)

    table(
        ("controller", "500 nodes, 15,000 pods", "5,000 nodes, 150,000 pods"),
        ("CPU to start and count, s", *(f"{each:.1f}" for each in starts)),
        ("a pod's event, µs", *(f"{each / EVENTS * 1e6:.0f}" for each in _cost(sides, relabel))),
        ("a scrape, µs", *(f"{each / SCRAPES * 1e6:.0f}" for each in _cost(sides, _scrape))),
        ("a node leaves, ms", *(f"{each * 1e3:.0f}" for each in _cost(sides, remove_a_node))),
        ("listing the pods again, s", *(f"{each:.1f}" for each in _cost(sides, list_again, 1))),
        ("peak MiB", *(f"{resident_mebibytes(each.process, 'VmHWM'):.0f}" for _, each in sides)),
    )


def head_room(servers, _):
    rows = []
    for nodes, share in ((500, 0.1), (5000, 0.1), (5000, 1)):
        api, kubeconfig = servers.replay(nodes * PODS_A_NODE, nodes=nodes, share_asking=share)
        flags = [f"--kubeconfig={kubeconfig}", f"--interval={INTERVAL}s"]
        controller = servers.controller("head-room", *flags)
        process = controller.process
        eventually(lambda api=api: api.calls()["PATCH status"], 300)
        starting = cpu_seconds(process)
        eventually(lambda api=api: api.calls()["SAMPLE nodes"] > PASSES, 300)
        a_pass = (cpu_seconds(process) - starting) / PASSES
        peak = resident_mebibytes(process, "VmHWM")
        (scrapes,) = _cost([(api, controller)], _scrape, rounds=1)
        size = f"{nodes:,}", f"{nodes * PODS_A_NODE:,}", f"{share:.0%}"
        times = f"{starting:.1f} s", f"{a_pass:.2f} s", f"{scrapes / SCRAPES * 1000:.1f} ms"
        rows.append((*size, *times, f"{peak:.0f} MiB"))
        stop(process)
        stop(api.process)
    costs = "CPU to start", "CPU for each interval", "CPU for a scrape", "memory at its peak"
    table(("nodes", "pods", "pods that ask", *costs), *rows)


def _cost(sides, work, rounds=ROUNDS):
    """Seconds of the controller's CPU on each side. The sides take turns."""

    def once(api, controller):
        before = cpu_seconds(controller.process)
        work(api, controller)
        return cpu_seconds(controller.process) - before

    return map(median, zip(*([once(*side) for side in sides] for _ in range(rounds)), strict=True))


def _scrape(_, controller):
    for _ in range(SCRAPES):
        controller.session.get(controller.url + "/metrics").raise_for_status()


def _limited(controller):
    text = controller.session.get(controller.url + "/metrics").text
    return float(re.search(r'mode="enforce",state="limited"} (\S+)', text)[1])


def _until_idle(controller):
    before = -1
    while (now := cpu_seconds(controller.process)) - before > 0.005:
        before = now
        time.sleep(1)
