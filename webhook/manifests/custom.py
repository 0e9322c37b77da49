"""The workloads in a custom resource, which are found by their shape."""

import re
from collections.abc import Iterator
from typing import Any

from msgspec.structs import replace

from policies.selectors import Toleration
from webhook.files.documents import Document, Path
from webhook.files.objects import decode, faults_located
from webhook.manifests.workloads import CONTAINER_KEYS, Workload, container_lines, is_fragment
from webhook.objects.pods import ContainerSpec, PodMetadata, PodObject, Resources, Spec, read_pod

# What lies under these describes pods, or reports on them, but never becomes one.
_NO_PODS = ("metadata", "status", "openAPIV3Schema")


def places(document: Document) -> dict[Path, Path | None]:
    """Each pod spec, and all memory outside one's containers, with the pod spec that it joins."""
    found = {path: _host_of(document, path) for path in _paths(document.data)}
    return {
        path: host
        for path, host in found.items()
        # A pod's own `resources` are judged with its spec.
        if host is None or path != (*host, "resources") or _is_own_spec(document, host)
    }


def _paths(data: Any, path: Path = (), *, in_resources: bool = False) -> Iterator[Path]:
    if isinstance(data, dict):
        # An object in a bundle's list of `resources`, such as a NodePool, stands for itself.
        in_resources = in_resources and not _is_object(data)
        is_spec = _is_spec(data)
        if is_spec or (in_resources and _memory_in(data)):
            yield path
        passed_over = (*_NO_PODS, *CONTAINER_KEYS) if is_spec else _NO_PODS
        inner = ((key, value) for key, value in data.items() if key not in passed_over)
    else:
        inner = ((at, value) for at, value in enumerate(data))
    for step, value in inner:
        if value and not isinstance(value, str):
            below = in_resources or str(step).lower().endswith("resources")
            yield from _paths(value, (*path, step), in_resources=below)


def _host_of(document: Document, path: Path) -> Path | None:
    """The pod spec in which this memory stands, by itself or in a container of its own."""
    if _is_spec(document.child(*path).data):
        return None
    holder = document.child(*path[:-1]).data
    host = path[:-2] if "image" in holder and not _is_spec(holder) else path[:-1]
    return host if _is_spec(document.child(*host).data) else None


def workload_at(kind: str, document: Document, path: Path, host: Path | None) -> Workload:
    """The workload at one of an object's `places`."""
    found = document.child(*path)
    lone = not _is_spec(found.data)
    spec_path = host if lone else path
    if spec_path is None:
        # Nothing tells where its operator will place it, so every node counts.
        template = PodObject(spec=Spec(tolerations=[Toleration(operator="Exists")]))
    else:
        template = _template_at(document, spec_path)
    spec = template.spec
    lines = container_lines(spec, document, spec_path or ())
    if lone:
        resources = decode(Document(found.source, found.node, _memory_in(found.data)), Resources)
        spec.containers = [ContainerSpec("(unlisted)", resources), *(spec.containers or ())]
    spec.containers = spec.containers or [ContainerSpec("(to be added)")]
    with faults_located(found):
        written = read_pod(template)

    # A template or a bundle holds whole objects. The innermost one makes the pods.
    around = (document.child(*path[:depth]) for depth in range(len(path), 0, -1))
    inner = next((each for each in around if _is_object(each.data)), document)
    inner_kind, metadata, own = str(inner.data["kind"]), _metadata(document), _metadata(inner)
    return Workload(
        source=document.source,
        line=found.line(),
        kind=kind,
        metadata=replace(metadata, namespace=own.namespace or metadata.namespace),
        template=template,
        written=written,
        container_lines=lines,
        spec_path=path,
        owner=(f"custom {inner_kind}" if _is_custom(inner.data) else inner_kind, own.name),
        custom=True,
        fragment=lone or is_fragment(found.data),
        lone=lone,
    )


def _template_at(document: Document, path: Path) -> PodObject:
    found = document.child(*path)
    foreign = ("template", "jobTemplate", "resources" if _is_own_spec(document, path) else "")
    fields = {key: value for key, value in found.data.items() if key not in foreign}
    spec = decode(Document(found.source, found.node, fields), Spec)
    for number, container in enumerate(spec.all_containers, 1):
        container.name = container.name or f"#{number}"
    metadata = _metadata(document.child(*path[:-1])) if path[-1:] == ("spec",) else PodMetadata()
    return PodObject(metadata, spec)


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


def _memory_in(data: dict[str, Any]) -> dict[str, Any]:
    return {
        key: {"memory": data[key]["memory"]}
        for key in ("requests", "limits")
        if isinstance(data.get(key), dict) and "memory" in data[key]
    }


def _is_spec(data: object) -> bool:
    """A pod spec is a mapping that lists containers, of which one has an image or resources."""
    return isinstance(data, dict) and any(_has_containers(data.get(key)) for key in CONTAINER_KEYS)


def _is_own_spec(document: Document, path: Path) -> bool:
    """In a custom resource's own spec, as in a Prometheus, `resources` belongs to one container."""
    return path[-1:] == ("spec",) and _is_custom(document.child(*path[:-1]).data)


def _is_custom(data: Any) -> bool:
    return _is_object(data) and "." in str(data["apiVersion"])


def _has_containers(items: object) -> bool:
    return (
        isinstance(items, list)
        and all(isinstance(each, dict) for each in items)
        and any("image" in each or "resources" in each for each in items)
    )


def _is_object(data: object) -> bool:
    return isinstance(data, dict) and isinstance(data.get("kind"), str) and "apiVersion" in data


def _metadata(holder: Document) -> PodMetadata:
    if "metadata" not in holder.data:
        return PodMetadata()
    return decode(holder.child("metadata"), PodMetadata)
