"""The command line, on small and large input."""

import json
import random
import subprocess
import sys
import time
from itertools import product
from statistics import median

import yaml

from tests.bench.inputs import TYPICAL, pod_spec
from tests.bench.measuring import table
from tests.support.builders import node, pod, workload
from tests.support.replica import PODFIT

# A child's peak includes what its parent held when it forked, so the child reports its own.
_REPORT_COST = """
import atexit, re, sys, time
peak = lambda: re.search(r"VmHWM:\\s+(\\d+)", open("/proc/self/status").read())[1]
atexit.register(lambda: print(time.process_time(), peak(), file=sys.stderr))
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


def measured(*arguments):
    """Seconds of CPU, which other work on the machine disturbs least, and peak MiB."""
    command = [sys.executable, "-c", _REPORT_COST, *map(str, arguments)]
    done = subprocess.run(command, stdout=subprocess.DEVNULL, stderr=subprocess.PIPE, text=True)
    assert done.returncode == 0, done.stderr
    seconds, peak = done.stderr.split()[-2:]
    return f"{float(seconds):.1f}", f"{int(peak) / 1024:.0f}"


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
    table(("`check`", "size", "CPU seconds", "peak MiB"), *_growth(folder))


def _growth(folder):
    """Each kind of input at a usual size, and at ten times that."""
    rng, file, cluster = random.Random(0), folder / "input.yaml", folder / "cluster.json"
    rows = []
    for total in (1_000, 10_000):
        specs = [pod_spec(rng, **TYPICAL) for _ in range(total)]
        jobs = [{"template": {"spec": {"template": {"spec": spec}}}} for spec in specs]
        job_set = {"apiVersion": "jobset.x-k8s.io/v1alpha2", "kind": "JobSet"}
        inputs = {
            "custom workloads": [{**job_set, "spec": {"replicatedJobs": [job]}} for job in jobs],
            "pod specs in one object": [{**job_set, "spec": {"replicatedJobs": jobs}}],
        }
        for name, things in inputs.items():
            file.write_text(yaml.dump_all(things, Dumper=_Unaliased))
            for flags in ([], ["-oyaml"]):
                cost = measured("check", file, "--node-memory=16Gi", *flags)
                rows.append((name + " as YAML" * len(flags), f"{total:,}", *cost))

        file.write_text(yaml.dump_all([pod()] * total, Dumper=_Unaliased))
        sizes = [node(f"{4 + number}Gi") for number in range(total // 2)]
        cluster.write_text(json.dumps({"items": sizes}))
        cost = measured("check", file, "--snapshot", cluster)
        rows.append(("pods, on half as many node sizes", f"{total:,}", *cost))
    for megabytes in (2, 20):
        file.write_text("- ab\n" * (megabytes * 200_000))
        rows.append(("a flat list", f"{megabytes} MB", *measured("check", file)))
    return sorted(rows, key=lambda row: row[0])


class _Unaliased(yaml.CSafeDumper):
    def ignore_aliases(self, data):
        return True


def fix(servers, _):
    """No pod has a limit yet, so the plan holds them all."""
    rows = []
    for pods, flags in ((1500, ["--apply"]), (15_000, []), (150_000, [])):
        api, kubeconfig = servers.replay(pods, nodes=pods // 30, stage="unsized")
        began = time.perf_counter()
        cost = measured("fix", f"--kubeconfig={kubeconfig}", *flags)
        seconds, calls = time.perf_counter() - began, api.calls()
        assert calls["POST pods"] == pods // 30
        assert calls["PATCH resize"] == pods * len(flags)
        rows.append((f"`{' '.join(['fix', *flags])}`", f"{pods:,}", f"{seconds:.0f}", *cost))
    table(("command", "pods", "seconds", "CPU seconds", "peak MiB"), *rows)


def audit_and_nodes(servers, folder):
    rows = []
    for pods in (15_000, 150_000):
        _, kubeconfig = servers.replay(pods)
        snapshot = folder / "snapshot.json"
        snapshot.write_text(timed(*PODFIT, "snapshot", f"--kubeconfig={kubeconfig}")[1].stdout)
        sources = {"the API": f"--kubeconfig={kubeconfig}", "a snapshot": f"--snapshot={snapshot}"}
        for command, (source, flag) in product(("audit", "nodes"), sources.items()):
            rows.append((f"`{command}` from {source}", f"{pods:,}", *measured(command, flag)))

        # Only for a Pending pod does `explain` read all the others, to see if its nodes are full.
        items = json.loads(snapshot.read_text())["items"]
        running = next(each["metadata"] for each in items if each["kind"] == "Pod")
        waiting = {"name": "waiting", "namespace": "default"}
        snapshot.write_text(json.dumps({"items": [*items, pod(metadata=waiting)]}))
        for state, named in (("running", running), ("Pending", waiting)):
            cost = measured(
                "explain", named["name"], "-n", named["namespace"], sources["a snapshot"]
            )
            rows.append((f"`explain` of a {state} pod, from a snapshot", f"{pods:,}", *cost))
    table(("5,000 nodes", "pods", "CPU seconds", "peak MiB"), *sorted(rows, key=lambda row: row[0]))
