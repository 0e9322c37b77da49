"""Reading files, folders, kustomizations and stdin: the workloads, and what bears on them."""

import re
from bisect import bisect_right
from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path

from webhook.errors import InputError
from webhook.files import documents
from webhook.files.documents import Document, PlaceholderError, parse
from webhook.files.objects import decode_readable, dotted, misspelling, objects_in
from webhook.files.text import STDIN, read_text, source_name
from webhook.files.yaml_node import YamlNode
from webhook.manifests import custom, kustomize, workloads
from webhook.manifests.folders import Folders, Unchecked
from webhook.manifests.workloads import Workload
from webhook.objects import kinds
from webhook.objects.kind import AnyKind
from webhook.objects.meta import Object
from webhook.runtime.console import progress

_RELATED = {kind.kind: kind for kind in kinds.IN_MANIFESTS}
# A size that starts like a number, unlike a placeholder such as ${MEMORY} or a policy's "?*".
_MISTYPED = re.compile(r'"[\d.+-][^${]*" is (not a Kubernetes quantity|negative)')
# A Kubernetes API version, or the kind of a workload, in YAML or in JSON.
_MANIFEST = re.compile(
    r"""apiVersion["']?\s*:\s*["']?([\w.-]+/)?v\d|"""
    rf"""\bkind["']?\s*:\s*["']?({"|".join(workloads.BUILT_IN)})\b"""
)


class Manifests:
    """A fault in one object or file does not keep the others from being judged."""

    def __init__(
        self,
        paths: Sequence[str],
        built: Sequence[str],
        exclude: Sequence[str],
        *,
        keep_documents: bool,
    ) -> None:
        folders = Folders(paths, built, exclude)
        self.errors, self.unchecked = folders.errors, list(folders.unchecked.values())
        self.workloads: list[Workload] = []
        self.related: list[tuple[AnyKind, Object]] = []
        self.documents: list[YamlNode] = []
        # For each workload: which of the documents holds its object, and where in it.
        self.places: dict[Workload, tuple[int, documents.Path]] = {}
        # For generated text: each line from which on it stems from another file, or from none.
        self._origins: dict[str, list[tuple[int, str | None]]] = {}
        self._strays = {source_name(path) for path in folders.files if folders.is_stray(path)}

        in_folders = {source_name(path): path for path in set(folders.files) - folders.named}
        readers: dict[str, Callable[[], str]] = {
            **{source_name(path): partial(self._text_of, path) for path in folders.files},
            **{_name_of_build(folder): partial(self._build, folder) for folder in built},
        }
        with progress("reading manifests") as advance:
            for source, read in readers.items():
                try:
                    for document in parse(read(), source):
                        self._read(document)
                        if keep_documents:
                            self.documents.append(document.node)
                        advance()
                except InputError as error:
                    if source not in in_folders or _may_be_a_manifest(in_folders[source]):
                        self.errors.append(error)

    def origin(self, source: str, line: int) -> str | None:
        """The Helm template or the kustomization that a line was generated from."""
        origins = self._origins.get(source, [])
        position = bisect_right(origins, line, key=lambda each: each[0])
        return origins[position - 1][1] if position else None

    def _text_of(self, path: str) -> str:
        text = read_text(path, documents.MAX_MEBIBYTES)
        if path == STDIN:
            origins = self._origins[source_name(path)] = []
            line, position = 1, 0
            # `helm template` names the file at the top of each document.
            for found in re.finditer(r"(?m)^(?:---|# Source: ([^\r\n]+))", text):
                line += text.count("\n", position, position := found.start())
                origins.append((line, found[1]))
        return text

    def _build(self, folder: str) -> str:
        text = kustomize.build(folder)
        self._origins[_name_of_build(folder)] = [
            (1, source_name(str(kustomize.file_in(Path(folder)))))
        ]
        return text

    def _read(self, document: Document) -> None:
        for group, kind, each, path in objects_in(document):
            try:
                found = self._workloads_in(each, group=group, kind=kind)
            except PlaceholderError as error:
                self._pass_over(error, f"this {kind} holds a placeholder")
            except InputError as error:
                self.errors.append(error)
            else:
                self.workloads += found
                self.places |= dict.fromkeys(found, (len(self.documents), path))

    def _workloads_in(self, document: Document, *, group: str, kind: str) -> list[Workload]:
        """What else the object brings is noted on the way."""
        if fault := misspelling(group, kind, (*workloads.BUILT_IN, *_RELATED)):
            raise document.error(fault, "kind")
        if workload := workloads.built_in(group, kind, document):
            if document.source not in self._strays or not workloads.is_partial(workload, document):
                return [workload]
            self._list(document, f"this {kind} looks like a patch, but no kustomization uses it")
        elif kind in _RELATED and group == _RELATED[kind].group:
            known = _RELATED[kind]
            self.related.append((known, decode_readable(document, known.wire, known.read)))
        elif kind == "HelmRelease":
            self._list(document, "a HelmRelease must be rendered first, as with `helm template`")
        elif kind:
            return self._custom(kind, custom.with_parameters(document))
        elif document.data.keys() >= {"apiVersion", "metadata"}:
            self._list(document, "this object has no kind")
        return []

    def _custom(self, kind: str, document: Document) -> list[Workload]:
        """What only looks like a pod spec is no error, but a mistyped size is."""
        found = []
        places = custom.places(document)
        hosts = set(places.values())
        for path, host in places.items():
            try:
                workload = custom.workload_at(kind, document, path, host)
                found.append(replace(workload, helper=path in hosts))
            except InputError as error:
                if _MISTYPED.search(error.cause):
                    self.errors.append(error)
                else:
                    self._pass_over(error, f"{dotted(path)} of this {kind} is no plain pod spec")
        return found

    def _list(self, document: Document, reason: str) -> None:
        self.unchecked.append(Unchecked(document.source, document.line(), reason))

    def _pass_over(self, error: InputError, reason: str) -> None:
        cause = error.cause.partition("; write it")[0]
        self.unchecked.append(Unchecked(error.source, error.line or 1, f"{reason}: {cause}"))


def _may_be_a_manifest(path: str) -> bool:
    """For a file that cannot be parsed. One that cannot even be read may be anything."""
    try:
        return bool(_MANIFEST.search(read_text(path, documents.MAX_MEBIBYTES, errors="replace")))
    except InputError:
        return True


def _name_of_build(folder: str) -> str:
    return f"<kustomize {source_name(folder)}>"
