"""What sizing at binding costs, on a real control plane with the real scheduler."""

import json
import random
import signal
import time
from statistics import mean, median

from tests.bench.inputs import TYPICAL, pod_spec, reviews
from tests.bench.measuring import cpu_seconds, microseconds_a_request, table, write_lines
from tests.support.builders import namespace, node, pod
from tests.support.control_plane import ControlPlane
from tests.support.programs import eventually, free_port, stop

# A burst is as many bindings as a scheduler with default settings sends at once.
BURST, BURSTS, ONE_BY_ONE = 100, 10, 100
# A cordoned node counts when a pod is created, but the scheduler puts nothing on it.
_LARGER = node("512Gi", "larger", spec={"unschedulable": True})
_SIDES = {
    "without bind.podfit.io": (["--no-bind"], [_LARGER], None),
    "no pod resized": ([], [], "unchanged"),
    "every pod resized": ([], [_LARGER], "resized"),
}


def with_the_real_scheduler(servers, folder):
    rows, idle = [], servers.podfit(10)
    file = write_lines(folder / "bodies", reviews(**TYPICAL))

    def a_mutate_call():
        return microseconds_a_request(idle.process, idle.url + "/mutate", file, seconds=1)

    for number, (name, side) in enumerate(_SIDES.items()):
        (folder / str(number)).mkdir()
        with ControlPlane(folder / str(number)) as plane:
            plane.start_controllers()
            rows.append((name, *_measure(servers, plane, a_mutate_call, *side)))
    header = (
        "pods bound a second",
        "created to bound, ms",
        "podfit, µs a pod",
        "API server, µs a pod",
        "podfit, in /mutate calls",
        "failed",
    )
    table(("bindings", *header), *rows)


def _measure(servers, plane, a_mutate_call, flags, more_nodes, outcome):
    rng = random.Random(0)

    def new_pod():
        spec = pod_spec(rng, **TYPICAL) | {"affinity": None, "nodeSelector": None}
        return pod(name=None, metadata={"generateName": "pod-"}) | {"spec": spec}

    plane.create_namespace(namespace("shop"))
    for each in [*(node("256Gi", f"node-{n}", cpu="64") for n in range(20)), *more_nodes]:
        plane.create(each)
    port = free_port()
    replica = servers.replica(
        f"--kubeconfig={plane.kubeconfig}", f"--url=https://127.0.0.1:{port}", *flags, port=port
    )
    eventually(
        lambda: "annotations" in plane.submit(new_pod(), "shop", dry_run=True).body["metadata"]
    )
    pods = "/api/v1/namespaces/shop/pods"
    query = {"watch": "true", "resourceVersion": "0", "fieldSelector": "spec.nodeName!="}
    events = plane.session.get(plane.url + pods, params=query, stream=True, timeout=60)
    bound = (
        line for line in events.iter_lines(chunk_size=None) if json.loads(line)["type"] == "ADDED"
    )

    waits = []
    for _ in range(ONE_BY_ONE):
        thing, began = new_pod(), time.perf_counter()
        plane.create(thing, "shop")
        next(bound)
        waits.append(time.perf_counter() - began)

    events.close()  # the API server would end a watch that falls behind in a burst

    # The scheduler is paused while the pods are created, so that only their binding is counted.
    scheduler, api_server = plane._processes["kube-scheduler"], plane._processes["kube-apiserver"]
    measured, total = (replica.process, api_server), BURST * BURSTS
    seconds, used, yardsticks = 0, [0, 0], []
    for _ in range(BURSTS):
        scheduler.send_signal(signal.SIGSTOP)
        for _ in range(BURST):
            plane.create(new_pod(), "shop")
        before, began = list(map(cpu_seconds, measured)), time.perf_counter()
        scheduler.send_signal(signal.SIGCONT)
        while plane.get(pods, fieldSelector="spec.nodeName=", limit=1)["items"]:
            time.sleep(0.05)
        seconds += time.perf_counter() - began
        for at, process in enumerate(measured):
            used[at] += cpu_seconds(process) - before[at]
        yardsticks.append(a_mutate_call())

    wanted, failed = (
        replica.metric("podfit_bindings_total", outcome=each) for each in (outcome, "failed")
    )
    assert not outcome or wanted + failed == total + ONE_BY_ONE
    stop(replica.process)
    return (
        f"{total / seconds:.0f}",
        f"{median(waits) * 1000:.1f}",
        *(f"{each / total * 1e6:.0f}" for each in used),
        f"{used[0] / total * 1e6 / mean(yardsticks):.1f}",
        f"{failed:.0f}",
    )
