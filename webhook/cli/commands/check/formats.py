"""The results of a check, as a table, JSON or YAML."""

from collections.abc import Iterator, Sequence
from pathlib import PurePath

from msgspec.structs import replace

from policies.findings import Finding
from policies.pod import Pod
from policies.quantity import show
from policies.text import count
from webhook.admission.patch import value_patch
from webhook.cli.commands.check.results import Result
from webhook.cli.commands.check.sizes import BySize
from webhook.cli.output.containers import change_lines, container_json, in_bytes, span
from webhook.cli.output.reasons import EXEMPTIONS
from webhook.cli.output.terminal import paint, paragraph, verdict
from webhook.files.documents import Path
from webhook.files.objects import dotted
from webhook.files.rewrite import Value, steps_of, to_yaml, with_values
from webhook.manifests.reading import Manifests


def table_lines(results: Sequence[Result], manifests: Manifests, *, quiet: bool) -> Iterator[str]:
    source = None
    for result in results:
        if quiet and not result.findings:
            continue
        # A path can fill a line by itself, so it is given in full only once.
        if result.workload.source != source:
            source = result.workload.source
            yield paint(source, "cyan")
        yield from _result_lines(result, manifests, quiet=quiet)
        yield ""
    for line in unchecked_lines(manifests):
        yield from paragraph(line, 0, "yellow")
    if manifests.unchecked:
        yield ""
    if manifests.unchecked or (source if quiet else results):
        rejected = sum(not result.allowed for result in results)
        doubtful = sum(result.doubtful for result in results)
        warnings = sum(not each.rejects for result in results for each in result.findings)
        unchecked = f"; {len(manifests.unchecked)} not checked" if manifests.unchecked else ""
        yield (
            f"{count(len(results), 'workload')}: {len(results) - rejected - doubtful} admitted, "
            + (f"{doubtful} doubtful, " if doubtful else "")
            + f"{rejected} rejected, {count(warnings, 'warning')}{unchecked}"
        )


def finding_lines(results: Sequence[Result]) -> Iterator[str]:
    return (_located(r.workload.source, r, finding) for r in results for finding in r.findings)


def unchecked_lines(manifests: Manifests) -> Iterator[str]:
    return (f"{u.source}:{u.line}: not checked: {u.message}" for u in manifests.unchecked)


def as_json(results: Sequence[Result], manifests: Manifests, *, quiet: bool) -> object:
    shown = [_result_json(each, manifests) for each in results if each.findings or not quiet]
    errors = [{"source": e.source, "line": e.line, "message": e.cause} for e in manifests.errors]
    return {"results": shown, **_given(notChecked=manifests.unchecked, errors=errors)}


def as_yaml(results: Sequence[Result], manifests: Manifests) -> str:
    """The values become the author's own, so no `podfit.io/sized` is written."""
    changes: dict[int, list[tuple[Path, Value]]] = {}
    for result in results:
        workload = result.workload
        if workload.fragment or workload.helper:  # a value would overrule its operator's own
            continue
        document, path = manifests.places[workload]
        for operation in value_patch(workload.template, result.defaulted, _for_any_node(result)):
            _spec, *steps = steps_of(operation.path)
            change = (*path, *workload.spec_path, *steps), operation.value
            changes.setdefault(document, []).append(change)
    return to_yaml(
        with_values(node, changes[at]) if at in changes else node
        for at, node in enumerate(manifests.documents)
    )


def severity(finding: Finding) -> str:
    return "error" if finding.rejects else "warning"


def _for_any_node(result: Result) -> Pod:
    """Without each limit that depends on the node. In a manifest, binding would not correct it."""
    containers = [
        replace(each, limit=None) if each.name in result.by_size.for_binding else each
        for each in result.pod.containers
    ]
    return replace(result.pod, containers=containers)


def _result_lines(result: Result, manifests: Manifests, *, quiet: bool) -> Iterator[str]:
    workload, source = result.workload, result.workload.source
    place = f"line {workload.line}"
    if workload.custom:
        place = f"{dotted(workload.spec_path)}, {place}"
    if origin := manifests.origin(source, workload.line):
        place += f", from {origin}"
    word = verdict(allowed=result.allowed, warned=bool(result.findings))
    if result.doubtful:
        word = paint("doubtful", "yellow", bold=True)
    yield f"{word}  {paint(result.title, bold=True)}  ({paint(place)})"
    yield from change_lines(workload.written, result.pod, indent=2)
    for line in _size_lines(result.by_size):
        yield from paragraph(line, 2)
    if result.exemption:
        yield f"  exempt: {EXEMPTIONS[result.exemption]}"
    file = source if source.startswith("<") else PurePath(source).name
    for finding in result.findings:
        colour = "red" if finding.rejects else "yellow"
        yield from paragraph(_located(file, result, finding), 2, colour)
    for note in () if quiet else result.notes:
        yield from paragraph(f"note: {note}", 2)
    for line in result.explanation:
        yield from paragraph(line, 4)


def _size_lines(by_size: BySize) -> Iterator[str]:
    for name, limits in by_size.limits.items():
        items = [f"{span([on.least, on.most])} on {show(on.size)}" for on in limits]
        if not by_size.complete:
            items.insert(len(items) // 2, "...")
        yield f"limit of {name} by node size: {', '.join(items)}"


def _result_json(result: Result, manifests: Manifests) -> object:
    workload = result.workload
    findings = [
        {"rule": f.rule, "severity": severity(f), "message": f.message, "line": result.line_of(f)}
        for f in result.findings
    ]
    containers = container_json(result.pod)
    for container in containers:
        if limits := result.by_size.limits.get(str(container["name"])):
            container["limitByNodeSize"] = [
                {"size": in_bytes(on.size), "min": in_bytes(on.least), "max": in_bytes(on.most)}
                for on in limits
            ]
    return {
        "source": workload.source,
        "line": workload.line,
        "kind": workload.kind,
        "namespace": result.namespace,
        "name": workload.metadata.any_name,
        "allowed": result.allowed,
        "exempt": result.exemption,
        "findings": findings,
        "containers": containers,
        "written": container_json(workload.written),
        **_given(
            path=workload.custom and dotted(workload.spec_path),
            doubtful=result.doubtful,
            generatedFrom=manifests.origin(workload.source, workload.line),
            moreNodeSizes=bool(result.by_size.limits) and not result.by_size.complete,
            notes=result.notes,
            explanation=result.explanation,
        ),
    }


def _given(**fields: object) -> dict[str, object]:
    return {name: value for name, value in fields.items() if value}


def _located(file: str, result: Result, finding: Finding) -> str:
    place = f"{file}:{result.line_of(finding)}"
    return f"{place}: {severity(finding)}: {finding.message} [{finding.rule}]"
