"""The pod specs in one object: by their place in a built-in kind, or else by their shape."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

from msgspec.structs import replace

from policies.pod import Pod
from webhook.files.documents import Document, Path
from webhook.files.objects import decode, faults_located
from webhook.objects.pods import (
    WORKLOADS,
    ContainerSpec,
    PodMetadata,
    PodObject,
    Spec,
    read_pod,
    template_of,
    template_path,
)

BUILT_IN = ("Pod", *WORKLOADS)
_CONTAINER_KEYS = ("initContainers", "containers")
# What lies under these describes pods, or reports on them, but never becomes one.
_NO_PODS = ("metadata", "status", "openAPIV3Schema", *_CONTAINER_KEYS)


@dataclass(frozen=True, slots=True, eq=False)
class Workload:
    source: str
    line: int
    kind: str
    metadata: PodMetadata
    template: PodObject
    written: Pod  # before any LimitRange or RuntimeClass
    container_lines: dict[str, int]
    spec_path: Path  # within the object
    owner: tuple[str, str]  # the kind and the name of what makes its pods
    custom: bool = False
    fragment: bool = False  # an operator will complete it


def built_in(group: str, kind: str, document: Document) -> Workload | None:
    # A custom resource may share a name with a built-in kind, but its group has a dot.
    if kind not in BUILT_IN or "." in group:
        return None
    wire = decode(document, PodObject)
    template, path = template_of(kind, wire), (*template_path(kind), "spec")
    with faults_located(document):
        written = read_pod(template)
    lines = _container_lines(template.spec, document, path)
    return Workload(
        source=document.source,
        line=document.line(),
        kind=kind,
        metadata=wire.metadata,
        template=template,
        written=written,
        container_lines=lines,
        spec_path=path,
        owner=(kind, wire.metadata.name),
    )


def spec_paths(data: Any, path: Path = ()) -> Iterator[Path]:
    """A pod spec is a mapping that lists containers, of which one has an image or resources."""
    if isinstance(data, dict):
        if any(_has_containers(data.get(key)) for key in _CONTAINER_KEYS):
            yield path
        inner = ((key, value) for key, value in data.items() if key not in _NO_PODS)
    else:
        inner = ((at, value) for at, value in enumerate(data))
    for step, value in inner:
        if value and not isinstance(value, str):
            yield from spec_paths(value, (*path, step))


def custom(kind: str, document: Document, path: Path) -> Workload:
    """The pod spec at one of an object's `spec_paths`."""
    around = [document.child(*path[:depth]) for depth in range(len(path) + 1)]
    # A template or a bundle holds whole objects. The innermost one makes the pods.
    inner = next((each for each in reversed(around) if _is_object(each.data)), around[0])
    inner_kind = str(inner.data["kind"])
    is_built_in = "." not in str(inner.data.get("apiVersion"))
    parent = around[-2] if path and path[-1] == "spec" else None

    found = around[-1]
    # In a custom resource's own spec, as in a Prometheus, `resources` belongs to one container.
    foreign = (
        "template",
        "jobTemplate",
        "resources" if parent is inner and not is_built_in else "",
    )
    fields = {key: value for key, value in found.data.items() if key not in foreign}
    spec = decode(Document(found.source, found.node, fields), Spec)
    for number, container in enumerate(spec.all_containers, 1):
        container.name = container.name or f"#{number}"
    lines = _container_lines(spec, document, path)
    spec.containers = spec.containers or [ContainerSpec("(to be added)")]
    template = PodObject(_metadata(parent), spec)
    with faults_located(found):
        written = read_pod(template)

    metadata, own = _metadata(document), _metadata(inner)
    return Workload(
        source=document.source,
        line=found.line(),
        kind=kind,
        metadata=replace(metadata, namespace=own.namespace or metadata.namespace),
        template=template,
        written=written,
        container_lines=lines,
        spec_path=path,
        owner=(inner_kind if is_built_in else f"custom {inner_kind}", own.name),
        custom=True,
        fragment=_is_fragment(fields),
    )


def _is_fragment(spec: dict[str, Any]) -> bool:
    listed = (each for key in _CONTAINER_KEYS for each in spec.get(key, ()))
    return not spec.get("containers") or not all("name" in c and "image" in c for c in listed)


def with_parameters(document: Document) -> Document:
    """An object like OpenShift's Template, with each ${NAME} replaced by its default value."""
    parameters = document.data.get("parameters")
    values = {
        str(each.get("name")): each["value"]
        for each in (parameters if isinstance(parameters, list) else ())
        # The values that matter are names and sizes. A long one could make the object huge.
        if isinstance(each, dict) and isinstance(each.get("value"), str) and len(each["value"]) < 64
    }

    def filled(data: Any) -> Any:
        if isinstance(data, dict):
            return {key: filled(value) for key, value in data.items()}
        if isinstance(data, list):
            return list(map(filled, data))
        return data and re.sub(r"\$\{\{?(\w+)\}?\}", lambda m: values.get(m[1], m[0]), data)

    return Document(document.source, document.node, filled(document.data)) if values else document


def _has_containers(items: object) -> bool:
    return (
        isinstance(items, list)
        and all(isinstance(each, dict) for each in items)
        and any("image" in each or "resources" in each for each in items)
    )


def _is_object(data: object) -> bool:
    return isinstance(data, dict) and isinstance(data.get("kind"), str) and "apiVersion" in data


def _metadata(holder: Document | None) -> PodMetadata:
    if holder is None or "metadata" not in holder.data:
        return PodMetadata()
    return decode(holder.child("metadata"), PodMetadata)


def _container_lines(spec: Spec, document: Document, path: Path) -> dict[str, int]:
    groups = zip(_CONTAINER_KEYS, (spec.init_containers, spec.containers), strict=True)
    return {
        container.name: document.line(*path, key, position)
        for key, group in groups
        for position, container in enumerate(group or ())
    }
