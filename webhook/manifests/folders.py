"""Which files to judge, and what in a folder must be built or rendered before it can be judged.

Judged as it stands, a kustomize patch would pass for a whole workload, and a Helm template would
be an error. So each is set aside, and its kustomization or its chart is listed as not checked.
"""

import os
import shlex
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from webhook.errors import InputError
from webhook.files.text import source_name
from webhook.manifests import kustomize
from webhook.manifests.kustomize import Kustomization, real

_SUFFIXES = (".yaml", ".yml", ".json")
_CHART = "Chart.yaml"
# A chart's templates, the charts that it depends on, and values for its tests.
_CHART_FOLDERS = ("templates", "charts", "ci")


@dataclass(frozen=True)
class Unchecked:
    source: str
    line: int
    reason: str
    command: str | None = None  # the one that would check it

    @property
    def message(self) -> str:
        return f"{self.reason}; run `{self.command}`" if self.command else self.reason


class Folders:
    """`built` are the folders of the kustomizations that this run builds, and so does check."""

    def __init__(self, paths: Sequence[str], built: Sequence[str], exclude: Sequence[str]) -> None:
        self.unchecked: dict[Path, Unchecked] = {}
        self.errors: list[InputError] = []
        patterns = (pattern.removeprefix("**/") for pattern in exclude)
        self._exclude = [pattern for pattern in patterns if Path(pattern).parts]
        self._absolute = [str(real(each)) for each in exclude if Path(each).is_absolute()]
        self._kustomizations: dict[Path, Kustomization] = {}
        paths = [path for path in paths if not self._is_in_excluded(Path(path))]
        self.named = {path for path in paths if not path or not Path(path).is_dir()}
        found = [
            file for path in paths for file in ([path] if path in self.named else self._walk(path))
        ]

        self._resources = {
            path for each in self._kustomizations.values() for path in each.resources
        }
        self._roots = set(map(real, paths))
        aside = self._set_aside(kustomize.with_their_bases(built)) - set(map(real, self.named))
        self.files = [
            file
            for file in dict.fromkeys(found)
            if not (aside and real(file) in aside) and not self._is_excluded(Path(file))
        ]

    def is_stray(self, file: str) -> bool:
        """Whether it lies unused in a kustomization's folder, as a switched-off patch does."""
        if not self._kustomizations or file in self.named:
            return False
        path = real(file)
        return path not in self._resources and any(p in self._kustomizations for p in path.parents)

    def _walk(self, top: str) -> Iterator[str]:
        def unreadable(error: OSError) -> None:
            self.errors.append(InputError(source_name(error.filename), None, str(error.strerror)))

        if Path(top).name == "templates" and (Path(top).parent / _CHART).is_file():
            self._list_chart(Path(top).parent)
            return
        for text, folders, names in os.walk(top, onerror=unreadable):
            folder, is_chart = Path(text), _CHART in names
            folders[:] = sorted(
                name
                for name in folders
                if not name.startswith(".")
                and not (is_chart and name in _CHART_FOLDERS)
                and not self._is_excluded(folder / name)
            )
            if is_chart:
                self._list_chart(folder)
            if file := kustomize.file_in(folder):
                try:
                    self._kustomizations[real(folder)] = kustomize.read(file)
                except InputError as error:
                    self.errors += [] if self._is_excluded(file) else [error]
                    continue  # any file beside it may be a patch
            for name in () if is_chart else sorted(names):
                if name.lower().endswith(_SUFFIXES) and not name.startswith("."):
                    yield str(folder / name)

    def _list_chart(self, folder: Path) -> None:
        if not self._is_excluded(folder / _CHART):
            command = f"helm template {shlex.quote(str(folder))} | podfit check -"
            reason = "a Helm chart must be rendered"
            self._list(folder / _CHART, reason, command)

    def _set_aside(self, built: set[Path]) -> set[Path]:
        """The files that count only as part of a kustomization."""
        changing = {folder for folder, each in self._kustomizations.items() if each.changes}
        # A base is still judged if some kustomization at the top takes it as it stands.
        tops = self._kustomizations.keys() - self._resources - built
        aside = self._reached(changing | built, without=set())
        aside -= self._reached(tops, without=changing)
        users = {part: each for each in self._kustomizations.values() for part in each.components}
        for folder, each in self._kustomizations.items():
            aside |= {real(each.file), *each.other_files}
            if folder in built or self._is_excluded(each.file):
                continue
            if each.changes:
                reason = "this kustomization changes its resources"
            elif not all(map(self._is_read, each.resources)):
                reason = "this kustomization has resources from elsewhere"
            else:
                continue
            # A component cannot be built alone, but only as a part of another kustomization.
            to_build = users.get(folder, each).file.parent
            command = f"podfit check -k {shlex.quote(str(to_build))}"
            self._list(each.file, reason, command)
        return aside

    def _reached(self, folders: set[Path], without: set[Path]) -> set[Path]:
        """These kustomizations, with their resources, those of their bases, and so on."""
        found: set[Path] = set()
        while folders := folders - found - without:
            found |= folders
            known = filter(None, map(self._kustomizations.get, folders))
            folders = {resource for each in known for resource in each.resources}
        return found

    def _list(self, file: Path, reason: str, command: str) -> None:
        self.unchecked[real(file)] = Unchecked(
            source_name(str(file)), 1, reason, source_name(command)
        )

    def _is_read(self, resource: Path) -> bool:
        with suppress(OSError, ValueError):  # a URL may be no valid path at all
            return resource.exists() and not self._roots.isdisjoint([resource, *resource.parents])
        return False

    def _is_excluded(self, path: Path) -> bool:
        """A pattern is matched against the end of the path, a name at a time."""
        return any(map(path.match, self._exclude)) or any(
            each.match(pattern)
            for pattern in self._absolute
            for each in (real(path), *real(path).parents)
        )

    def _is_in_excluded(self, path: Path) -> bool:
        """The folders above an absolute path, such as /builds/test, are no part of a repository."""
        return any(map(self._is_excluded, [path, *(() if path.is_absolute() else path.parents)]))
