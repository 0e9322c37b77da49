"""Reading files, folders, kustomizations and stdin: the workloads, and what bears on them."""

import re
from bisect import bisect_right
from collections.abc import Callable, Sequence
from functools import partial
from pathlib import Path

from webhook.errors import InputError
from webhook.files import documents
from webhook.files.documents import Document, parse
from webhook.files.objects import decode_readable, dotted, misspelling, objects_in
from webhook.files.text import STDIN, read_text, source_name
from webhook.files.yaml_node import YamlNode
from webhook.manifests import kustomize, workloads
from webhook.manifests.folders import Folders, Unchecked
from webhook.manifests.workloads import Workload
from webhook.objects import kinds
from webhook.objects.kind import AnyKind
from webhook.objects.meta import Object
from webhook.runtime.console import progress

_RELATED = {kind.kind: kind for kind in kinds.IN_MANIFESTS}
# A size that starts like a number, unlike a placeholder such as ${MEMORY} or a policy's "?*".
_MISTYPED = re.compile(r'"[\d.+-].*" is (not a Kubernetes quantity|negative)')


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
            found: list[Workload] = []
            try:
                if fault := misspelling(group, kind, (*workloads.BUILT_IN, *_RELATED)):
                    raise each.error(fault, "kind")
                if workload := workloads.built_in(group, kind, each):
                    found.append(workload)
                elif kind in _RELATED and group == _RELATED[kind].group:
                    known = _RELATED[kind]
                    self.related.append((known, decode_readable(each, known.wire, known.read)))
                elif kind:
                    found += self._custom(kind, workloads.with_parameters(each))
            except InputError as error:
                self.errors.append(error)
            self.workloads += found
            self.places |= dict.fromkeys(found, (len(self.documents), path))

    def _custom(self, kind: str, document: Document) -> list[Workload]:
        """What only looks like a pod spec is no error, but a mistyped size is."""
        found = []
        for path in workloads.spec_paths(document.data):
            try:
                found.append(workloads.custom(kind, document, path))
            except InputError as error:
                if _MISTYPED.search(error.cause):
                    self.errors.append(error)
                else:
                    cause = error.cause.partition("; write it")[0]
                    reason = f"{dotted(path)} of this {kind} is no plain pod spec: {cause}"
                    self.unchecked.append(Unchecked(error.source, error.line or 1, reason))
        return found


def _name_of_build(folder: str) -> str:
    return f"<kustomize {source_name(folder)}>"
