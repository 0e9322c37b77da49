"""The manual's pages and their code blocks."""

import os
import re
import subprocess
import sys
from pathlib import Path

from tests.support.programs import ROOT

PAGES = sorted([*ROOT.glob("*.md"), *ROOT.glob("docs/*.md")])


def blocks(page, *languages):
    """Each block's commands, and the output that it shows: None for a block that shows none."""
    for language, text in re.findall(r"```(\w+)\n(.*?)```", page.read_text(), re.DOTALL):
        if language in languages:
            yield text.removeprefix("$ ").split("\n", 1) if language == "console" else (text, None)


def shell(commands, folder=ROOT, **variables):
    """Run commands as a reader would, with both streams together as on a terminal."""
    path = os.pathsep.join(
        [str(Path(sys.executable).parent), str(ROOT / ".tools/bin"), os.environ["PATH"]]
    )
    return subprocess.run(
        ["bash", "-ec", commands],
        cwd=folder,
        env={**os.environ, "PATH": path, **variables},
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        text=True,
        timeout=120,
    )
