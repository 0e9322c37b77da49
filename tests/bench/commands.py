"""The command line, on small and large input."""

import random
import subprocess
import sys
import time
from itertools import product
from statistics import median

import yaml

from tests.bench.inputs import TYPICAL, pod_spec
from tests.bench.measuring import table
from tests.support.builders import pod, workload
from tests.support.replica import PODFIT

# A child's peak includes what its parent held when it forked, so the child reports its own.
_REPORT_PEAK = """
import atexit, re, sys
peak = lambda: re.search(r"VmHWM:\\s+(\\d+)", open("/proc/self/status").read())[1]
atexit.register(lambda: print(peak(), file=sys.stderr))
import webhook.__main__
"""
_PARSE = "import sys, yaml\nfor _ in yaml.load_all(open(sys.argv[1], 'rb'), yaml.CSafeLoader): pass"


def timed(*command, runs=1):
    seconds = []
    for _ in range(runs):
        began = time.perf_counter()
        done = subprocess.run(list(map(str, command)), capture_output=True, text=True)
        seconds.append(time.perf_counter() - began)
        assert done.returncode == 0, done.stderr
    return median(seconds), done


def check(_, folder):
    rng = random.Random(0)
    deployments = [
        workload("Deployment", {**pod(), "spec": pod_spec(rng, **TYPICAL)}, f"app-{n}")
        for n in range(10_000)
    ]
    one, many = folder / "one.yaml", folder / "many.yaml"
    one.write_text(yaml.safe_dump(deployments[0]))
    many.write_text(yaml.dump_all(deployments, Dumper=yaml.CSafeDumper))

    parsing, _ = timed(sys.executable, "-c", _PARSE, many, runs=3)
    checking, done = timed(*PODFIT, "check", many, "--node-memory=16Gi", runs=3)
    assert "10000 admitted" in done.stdout
    table(
        ("command", "seconds"),
        ("`podfit --help`", f"{timed(*PODFIT, '--help', runs=9)[0]:.2f}"),
        (
            "`check`, one file",
            f"{timed(*PODFIT, 'check', one, '--node-memory=16Gi', runs=9)[0]:.2f}",
        ),
        (f"`check`, 10,000 workloads ({many.stat().st_size / 1e6:.0f} MB)", f"{checking:.1f}"),
        ("PyYAML's C loader alone, on the same file", f"{parsing:.1f}"),
    )


def audit_and_nodes(servers, folder):
    rows = []
    for pods in (15_000, 150_000):
        _, kubeconfig = servers.replay(pods)
        snapshot = folder / "snapshot.json"
        snapshot.write_text(timed(*PODFIT, "snapshot", f"--kubeconfig={kubeconfig}")[1].stdout)
        sources = {"the API": f"--kubeconfig={kubeconfig}", "a snapshot": f"--snapshot={snapshot}"}
        for command, (source, flag) in product(("audit", "nodes"), sources.items()):
            seconds, done = timed(sys.executable, "-c", _REPORT_PEAK, command, flag)
            peak = int(done.stderr.split()[-1]) / 1024
            rows.append(
                (f"`{command}` from {source}", f"{pods:,}", f"{seconds:.1f}", f"{peak:.0f}")
            )
    table(("5,000 nodes", "pods", "seconds", "peak MiB"), *sorted(rows))
