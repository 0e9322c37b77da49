"""`podfit check` beside Kyverno's CLI, with a policy that does the like."""

import json
import os
import random
import re
import resource
import subprocess
import time
from statistics import median

import yaml

from policies.quantity import UNIT, parse
from tests.bench.inputs import TYPICAL, pod_spec
from tests.bench.measuring import HERE, table
from tests.support.builders import container, memory_of, pod
from tests.support.programs import find
from tests.support.replica import PODFIT

ROUNDS = 5
# With no other variable, Python keeps its bytecode, as it does once podfit is installed.
_ENVIRONMENT = {"KUBECONFIG": os.devnull}


def side_by_side(_, folder):
    rng, file = random.Random(0), folder / "pods.yaml"
    sides = {
        "podfit": [*PODFIT, "check", file, "--node-memory=16Gi"],
        "Kyverno": [find("kyverno"), "apply", HERE / "kyverno.yaml", "--resource", file],
    }
    for refused in (container("app", "64Gi", "64Gi"), container("app", "1Gi", "64Gi")):
        _write(file, [pod(refused)])
        podfit, kyverno = (_run(command, status=1)[0] for command in sides.values())
        assert "1 rejected" in podfit
        assert "fail: 1, warn: 0, error: 0" in kyverno

    typical = [pod(name=f"pod-{n}") | {"spec": pod_spec(rng, **TYPICAL)} for n in range(2000)]
    bare = [
        pod(container("app", f"{n + 1}Mi"), container("log"), name=f"pod-{n}") for n in range(2000)
    ]
    rows = []
    for name, pods in (
        ("one pod", typical[:1]),
        ("2,000 bare pods", bare),
        ("2,000 typical pods", typical),
    ):
        _write(file, pods)
        sized = _sized_by_podfit(sides["podfit"])
        assert len(sized) == len(pods)
        assert sized == _sized_by_kyverno(sides["Kyverno"])
        # The sides take turns, so that other work on the machine disturbs both alike.
        rounds = [[_run(command)[1] for command in sides.values()] for _ in range(ROUNDS)]
        for clock in ("wall", "CPU"):
            ours, theirs = (
                median(each[clock] for each in side) for side in zip(*rounds, strict=True)
            )
            rows.append((name, clock, f"{ours:.2f}", f"{theirs:.2f}", f"{theirs / ours:.1f}"))
    table(("`check`", "seconds", *sides, "times as fast"), *rows)


def _write(file, pods):
    file.write_text("---\n".join(map(yaml.safe_dump, pods)))


def _run(command, status=0):
    """What it printed, and the seconds that it took."""

    def clocks():
        usage = resource.getrusage(resource.RUSAGE_CHILDREN)
        return {"wall": time.perf_counter(), "CPU": usage.ru_utime + usage.ru_stime}

    before = clocks()
    done = subprocess.run(command, capture_output=True, text=True, env=_ENVIRONMENT)
    assert done.returncode == status, done.stderr
    return done.stdout, {clock: now - before[clock] for clock, now in clocks().items()}


def _sized_by_podfit(command):
    results = json.loads(_run([*command, "-ojson"])[0])["results"]
    return {
        result["name"]: [(each["request"], each["limit"]) for each in result["containers"]]
        for result in results
    }


def _sized_by_kyverno(command):
    printed = re.findall(r"(?ms)^apiVersion:.*?^---", _run(command)[0])
    return {
        each["metadata"]["name"]: [
            (parse(request) // UNIT, parse(limit) // UNIT) for request, limit in memory_of(each)
        ]
        for each in (yaml.load(text.removesuffix("---"), yaml.CSafeLoader) for text in printed)
    }
