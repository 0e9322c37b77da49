"""Servers on one core, load on the other, and what the kernel says that they used."""

import json
import os
import re
import time
from pathlib import Path

from tests.support.programs import run

HERE = Path(__file__).parent
LOAD_CORE, SERVER_CORE = sorted(os.sched_getaffinity(0))[:2]
PINNED = ("taskset", "-c", str(SERVER_CORE))


def cpu_seconds(process):
    """By the process's own CPU clock, as clock_getcpuclockid(3) names it. /proc has only ticks."""
    return time.clock_gettime(~process.pid << 3 | 2)


def resident_mebibytes(process, field="VmRSS"):
    status = Path(f"/proc/{process.pid}/status").read_text()
    return int(re.search(rf"{field}:\s+(\d+)", status)[1]) / 1024


def write_lines(path, things):
    path.write_text("".join(json.dumps(thing, separators=(",", ":")) + "\n" for thing in things))
    return path


def wrk(url, bodies, seconds, connections=16, pause_ms=0, keep_alive=True):
    """The number of requests, their p99 and their slowest, in milliseconds."""
    options = [f"-d{seconds}s", f"-c{connections}", "-t1", "-s", HERE / "load.lua"]
    options += [] if keep_alive else ["-H", "Connection: close"]
    done = run(
        "wrk",
        *(*options, url, "--", bodies),
        env={**os.environ, "PAUSE_MS": str(pause_ms)},
        preexec_fn=lambda: os.sched_setaffinity(0, {LOAD_CORE}),
    )
    requests, failed, p99, slowest = map(float, done.stdout.splitlines()[-1].split())
    assert requests > 0
    assert failed == 0, done.stdout
    return requests, p99 / 1000, slowest / 1000


def microseconds_a_request(process, url, bodies, seconds=2, **options):
    before = cpu_seconds(process)
    requests, *_ = wrk(url, bodies, seconds, **options)
    return (cpu_seconds(process) - before) / requests * 1e6


def paced_p99(url, bodies, seconds=4, pause_ms=8):
    """Four connections that pause between requests: about 450 a second."""
    return wrk(url, bodies, seconds, connections=4, pause_ms=pause_ms)[1]


def table(*rows):
    header, *body = ([str(cell) for cell in row] for row in rows)
    for row in (header, ["---"] * len(header), *body):
        print(f"| {' | '.join(row)} |")
    print(flush=True)
