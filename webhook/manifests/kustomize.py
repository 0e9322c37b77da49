"""Kustomizations: what one refers to, and what it builds."""

import os
import shutil
import subprocess
from collections.abc import Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from webhook.errors import InputError
from webhook.files.documents import MAX_MEBIBYTES, parse
from webhook.files.text import read_text, source_name

_NAMES = ("kustomization.yaml", "kustomization.yml", "Kustomization")
_RESOURCES = ("resources", "bases")
# With no other key, every workload comes out of a build as it stands in its file.
_HARMLESS = {
    *("apiVersion", "kind", "metadata", "buildMetadata", "sortOptions", *_RESOURCES),
    *("configMapGenerator", "secretGenerator", "generatorOptions"),
}
_LONGEST_PATH = 4096


@dataclass(frozen=True)
class Kustomization:
    file: Path
    changes: bool
    resources: list[Path]
    components: list[Path]
    other_files: set[Path]  # patches and the like; also any other text, which then names no file


def real(path: str | Path) -> Path:
    """The same for every way to spell one file."""
    return Path(os.path.realpath(str(path).replace("\0", "")))


def file_in(folder: Path) -> Path | None:
    return next((folder / name for name in _NAMES if os.access(folder / name, os.F_OK)), None)


def read(file: Path) -> Kustomization:
    source = source_name(str(file))
    document = next(parse(read_text(str(file), MAX_MEBIBYTES), source), None)
    if document and not isinstance(document.data, dict):
        raise document.error("a kustomization must be a mapping")
    data = document.data if document else {}

    def paths(keys: Iterable[str]) -> list[Path]:
        texts = dict.fromkeys(_texts([data.get(key) for key in keys]))
        return [real(file.parent / text) for text in texts if len(text) < _LONGEST_PATH]

    changes = any(value for key, value in data.items() if key not in _HARMLESS)
    others = paths(data.keys() - {"metadata", *_RESOURCES})
    return Kustomization(file, changes, paths(_RESOURCES), paths(["components"]), set(others))


def with_their_bases(folders: Iterable[str]) -> set[Path]:
    """These kustomizations' folders, and those of all the local ones that they build on."""
    found: set[Path] = set()
    waiting = list(map(real, folders))
    while waiting:
        folder = waiting.pop()
        if folder not in found and (file := file_in(folder)):
            found.add(folder)
            with suppress(InputError):  # its build reports that
                each = read(file)
                waiting += each.resources + each.components
    return found


def build(folder: str) -> str:
    """What `kubectl apply -k` would send."""
    source = source_name(folder)
    if not file_in(Path(folder)):
        raise InputError(source, None, f"-k needs a folder that holds a {_NAMES[0]}")
    if shutil.which("kubectl"):
        command = ["kubectl", "kustomize"]
    elif shutil.which("kustomize"):
        command = ["kustomize", "build"]
    else:
        raise InputError(source, None, "-k needs kubectl or kustomize on PATH")
    done = subprocess.run(
        [*command, str(Path(folder).absolute())],
        stdin=subprocess.DEVNULL,
        capture_output=True,
        encoding="utf-8",
        errors="replace",
    )
    if done.returncode:
        lines = [line for line in done.stderr.splitlines() if not line.startswith("# Warning")]
        raise InputError(source, None, f"`{' '.join(command)}` failed: {' '.join(lines)}")
    return done.stdout


def _texts(value: object) -> Iterator[str]:
    if isinstance(value, str):
        yield value
        yield value.partition("=")[2] or value  # a generator's file may be given as key=path
    elif isinstance(value, list | dict):
        for inner in value.values() if isinstance(value, dict) else value:
            yield from _texts(inner)
