"""A workload, and the one that an object of a built-in kind holds."""

from dataclasses import dataclass
from typing import Any

from policies.pod import Pod
from webhook.files.documents import Document, Path
from webhook.files.objects import decode, faults_located
from webhook.objects.pods import (
    WORKLOADS,
    PodMetadata,
    PodObject,
    Spec,
    read_pod,
    template_of,
    template_path,
)

BUILT_IN = ("Pod", *WORKLOADS)
CONTAINER_KEYS = ("initContainers", "containers")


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
    lone: bool = False  # made up around memory that is stated outside any list of containers
    helper: bool = False  # its containers also count as a part of a lone workload


def built_in(group: str, kind: str, document: Document) -> Workload | None:
    # A custom resource may share a name with a built-in kind, but its group has a dot.
    if kind not in BUILT_IN or "." in group:
        return None
    wire = decode(document, PodObject)
    template, path = template_of(kind, wire), (*template_path(kind), "spec")
    with faults_located(document):
        written = read_pod(template)
    lines = container_lines(template.spec, document, path)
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


def is_partial(workload: Workload, document: Document) -> bool:
    """Whether it lacks something that a whole object of its built-in kind has, as a patch does."""
    if not workload.template.spec.containers:
        return True
    lacks_selector = (
        WORKLOADS.get(workload.kind) == "apps" and "selector" not in document.data["spec"]
    )
    return lacks_selector or is_fragment(document.child(*workload.spec_path).data)


def is_fragment(spec: dict[str, Any]) -> bool:
    listed = (each for key in CONTAINER_KEYS for each in spec.get(key, ()))
    return not spec.get("containers") or not all("name" in c and "image" in c for c in listed)


def container_lines(spec: Spec, document: Document, path: Path) -> dict[str, int]:
    groups = zip(CONTAINER_KEYS, (spec.init_containers, spec.containers), strict=True)
    return {
        container.name: document.line(*path, key, position)
        for key, group in groups
        for position, container in enumerate(group or ())
    }
