"""Finding, starting and waiting for other programs."""

import contextlib
import os
import shutil
import socket
import subprocess
import time
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[2]
CHART = ROOT / "deploy/chart"
DATA = ROOT / "tests/data"
_ports_given = set()


def find(program):
    path = shutil.which(program, path=f"{ROOT / '.tools/bin'}{os.pathsep}{os.environ['PATH']}")
    if path is None:
        pytest.skip(
            "they need Kubernetes, helm and Prometheus: install micromamba or conda and run "
            "`make tools`, or put etcd, kube-*, kubectl, helm, prometheus and promtool on PATH"
        )
    return path


def run(program, *arguments, check=True, **options):
    command = [find(program), *map(str, arguments)]
    done = subprocess.run(command, capture_output=True, text=True, timeout=120, **options)
    assert not (check and done.returncode), done.stdout + done.stderr
    return done


def start(command, log, **options):
    with Path(log).open("ab") as file:
        return subprocess.Popen(list(map(str, command)), stdout=file, stderr=file, **options)


def stop(process):
    process.kill()
    process.wait()


def free_port():
    """One that no earlier call gave out, since its taker may not be listening yet."""
    while True:
        with socket.create_server(("127.0.0.1", 0)) as listener:
            port = listener.getsockname()[1]
        if port not in _ports_given:
            _ports_given.add(port)
            return port


def eventually(condition, seconds=30):
    """Return the condition's first true value. The time limit only keeps a failure from hanging."""
    deadline = time.monotonic() + seconds
    while time.monotonic() < deadline:
        with contextlib.suppress(OSError):
            if result := condition():
                return result
        time.sleep(0.03)
    result = condition()
    assert result, f"still {result!r} after {seconds} s"
    return result
