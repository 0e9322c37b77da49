"""The Dockerfile's own steps, run as plain commands, so that no container engine is needed."""

import json
import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from tests.support.builders import node
from tests.support.programs import ROOT
from tests.support.replica import Replica

STEPS = [
    line.split(maxsplit=1)
    for line in (ROOT / "deploy/Dockerfile").read_text().splitlines()
    if line and not line.startswith("#")
]


@pytest.fixture(scope="module")
def installed(tmp_path_factory):
    """What the image has in /opt/podfit. Its source is gone."""
    tmp_path = tmp_path_factory.mktemp("image")
    source, installed = tmp_path / "src", tmp_path / "podfit"
    source.mkdir()
    allowed = (ROOT / ".dockerignore").read_text().split()
    python = Path(sys.executable).parent
    for instruction, argument in STEPS:
        if instruction == "COPY" and not argument.startswith("--from"):
            *names, target = argument.split()
            for name in names:
                assert f"!{name}" in allowed
                (shutil.copytree if (ROOT / name).is_dir() else shutil.copy)(
                    ROOT / name, source / target
                )
        elif instruction == "RUN":
            # With pip's cache, which the image does without to stay small.
            command = argument.replace("/opt/podfit", str(installed)).replace(" --no-cache-dir", "")
            environment = os.environ | {"PATH": f"{python}{os.pathsep}{os.environ['PATH']}"}
            done = subprocess.run(
                command, shell=True, cwd=source, env=environment, capture_output=True
            )
            assert done.returncode == 0, done.stderr
    shutil.rmtree(source)
    return installed


def test_the_install_steps_give_a_podfit_that_serves_and_needs_no_source(installed, tmp_path):
    (entry,) = json.loads(dict(STEPS)["ENTRYPOINT"].replace("/opt/podfit", str(installed)))
    (tmp_path / "cluster.json").write_text(json.dumps(node()))

    with Replica(tmp_path, "--snapshot=cluster.json", command=[entry], cwd=tmp_path) as replica:
        assert replica.ready().metric("podfit_nodes") == 1
    assert b"14744Mi" in subprocess.check_output([entry, "demo"], cwd=tmp_path)
    # These flags say that the bytecode holds whatever time a builder gives its source.
    assert {file.read_bytes()[4] for file in installed.glob("lib/*/*/aiohttp/*/*.pyc")} == {1}
    assert int(dict(STEPS)["USER"].partition(":")[0]) > 0
