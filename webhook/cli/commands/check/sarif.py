"""The results of a check as SARIF 2.1.0, with what GitHub's code scanning asks of each rule."""

from collections.abc import Sequence
from urllib.parse import quote

from webhook.cli.commands.check.formats import severity
from webhook.cli.commands.check.results import Result
from webhook.manifests.reading import Manifests
from webhook.version import __version__

# For each rule: a title, what it means, and what to do about it.
_RULES = {
    "fit": (
        "The pod must fit a node that it can use",
        "No node that suits the pod's selectors and tolerations has enough memory and CPU for its "
        "requests, once the node's reserves are set aside.",
        "Lower the requests, or let the pod use larger nodes. `podfit check --explain` shows "
        "which nodes were ruled out.",
    ),
    "limit": (
        "A memory limit must be within the ceiling of a node that the pod can use",
        "The limit is more than any of the pod's nodes can give, so the node would run out of "
        "memory before the limit stopped the container.",
        "Lower the limit, remove it so that podfit sets one, or let the pod use larger nodes.",
    ),
    "required": (
        "Each container must have a memory request and limit",
        "The cluster sets podfit.missing to reject, so podfit does not fill in missing values.",
        "Set resources.requests.memory and resources.limits.memory on each container.",
    ),
    "sizing": (
        "A memory request or limit could not be given its usual value",
        "podfit leaves a value out, or sets request 0, where its usual value could get the pod "
        "refused or keep it off every node. It also warns of a size in `m`, such as 256m.",
        "Set the container's memory request and limit in the manifest.",
    ),
    "override": (
        "An annotation or label was ignored",
        "A podfit.io/ annotation or label has an invalid value, or is not allowed where it stands.",
        "Correct it or remove it, as the message says.",
    ),
    "headroom": (
        "No node offers the head room that the pod asks for",
        "The pod asks for podfit.io/head-room, and would stay Pending because no node offers it.",
        "Set headRoom.enabled in podfit's chart, or remove the resource from the pod.",
    ),
    "room": (
        "Every node that the pod fits is full right now",
        "The pod fits a node, but the pods that run there leave too little for it. It would be "
        "Pending until some end or a node is added.",
        "Add nodes, or lower the requests. `--no-room` turns this check off.",
    ),
    "limitrange": (
        "The pod must keep to its namespace's LimitRanges",
        "The API server would refuse the pod's memory under a LimitRange.",
        "Bring the request and the limit within the bounds that the message gives.",
    ),
    "quota": (
        "The pod must fit its namespace's memory quota",
        "The pod alone exceeds a ResourceQuota, so the API server would always refuse it.",
        "Lower the pod's memory, or have the quota raised.",
    ),
    "unchecked": (
        "This was not checked",
        "A kustomization, a patch, a Helm chart or a spec with placeholders can be judged only "
        "once it has been built or rendered.",
        "Check what it generates, and leave its source out with `--exclude`.",
    ),
    "input": (
        "The manifest must be readable",
        "podfit could not read this file or object, or the API server would refuse it as invalid.",
        "Correct what the message names, or leave the file out with `--exclude`.",
    ),
}


def as_sarif(results: Sequence[Result], manifests: Manifests) -> object:
    def entry(rule: str, level: str, message: str, source: str, line: int) -> object:
        if origin := manifests.origin(source, line):
            source, line = origin, 1  # a line of generated text is no line of that file
        place = {"artifactLocation": {"uri": quote(source)}, "region": {"startLine": line}}
        return {
            "ruleId": rule,
            "level": level,
            "message": {"text": message},
            "locations": [{"physicalLocation": place}],
        }

    entries = [
        entry(f.rule, severity(f), f"{r.title}: {f.message}", r.workload.source, r.line_of(f))
        for r in results
        for f in r.findings
    ]
    entries += [
        entry("unchecked", "warning", u.message, u.source, u.line) for u in manifests.unchecked
    ]
    entries += [entry("input", "error", e.cause, e.source, e.line or 1) for e in manifests.errors]
    rules = [
        {
            "id": rule,
            "shortDescription": {"text": title},
            "fullDescription": {"text": meaning},
            "help": {"text": remedy, "markdown": remedy},
        }
        for rule, (title, meaning, remedy) in _RULES.items()
    ]
    driver = {"name": "podfit", "version": __version__, "rules": rules}
    return {
        "$schema": "https://json.schemastore.org/sarif-2.1.0.json",
        "version": "2.1.0",
        "runs": [{"tool": {"driver": driver}, "results": entries}],
    }
