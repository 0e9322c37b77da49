"""Exit status 1 means a rejection, and nothing else."""

import os
import subprocess

import pytest

from tests.support.builders import pod
from tests.support.command import podfit, write
from tests.support.manual import shell
from tests.support.replica import PODFIT

CHECK = "podfit check a.yaml --node-memory 16Gi"


@pytest.mark.parametrize(
    ("command", "said"),
    [
        (f"{CHECK} >/dev/full", "podfit: error: No space left on device\n"),
        ("podfit --help >/dev/full", "podfit: error: No space left on device\n"),
        (f"{CHECK} >&-", "podfit: error: stdout is closed\n"),
        ("podfit check - <&-", "podfit: error: <stdin>: is closed\n"),
        ("podfit check missing.yaml 2>/dev/full", ""),
    ],
)
def test_a_stream_that_fails_gives_2_and_its_cause(command, said, tmp_path):
    if "/dev/full" in command and not os.access("/dev/full", os.W_OK):
        pytest.skip("they need Linux's /dev/full")
    write("a.yaml", pod())

    done = shell(command, tmp_path)

    assert (done.returncode, done.stdout) == (2, said)


def test_a_closed_pipe_ends_it_quietly():
    reading, writing = os.pipe()
    os.close(reading)
    command = [*PODFIT, "check", write("a.yaml", pod()), "--node-memory=16Gi"]

    done = subprocess.run(command, stdout=writing, stderr=subprocess.PIPE, timeout=60)

    os.close(writing)
    assert (done.returncode, done.stderr) == (141, b"")


def test_a_crash_gives_2(monkeypatch):
    monkeypatch.setattr("webhook.cli.commands.policy.given_policy", lambda _: 1 / 0)

    done = podfit("policy", "a.yaml")

    assert (done.exit_code, "ZeroDivisionError" in done.stderr) == (2, True)
