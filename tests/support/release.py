"""Earlier releases of podfit, out of the repository's history."""

import io
import subprocess
import tarfile

import pytest

from tests.support.programs import ROOT

COMMITS = {"0.1.0": "66d5909", "0.2.0": "1231d28"}


def release(version, folder):
    """Unpack it under this folder, and return its root."""
    command = ["git", "archive", COMMITS[version], "webhook", "policies", "certs", "deploy/chart"]
    archive = subprocess.run(command, cwd=ROOT, capture_output=True)
    if archive.returncode:
        pytest.skip("they need a clone with its whole history")
    with tarfile.open(fileobj=io.BytesIO(archive.stdout)) as files:
        files.extractall(folder / version, filter="data")
    return folder / version
