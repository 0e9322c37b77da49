"""One workload's way through admission, as the API server would lead it."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from msgspec.structs import replace

from policies.cluster import Cluster
from policies.context import Exemption, Request
from policies.decide import Decision, preview
from policies.findings import Finding
from policies.judging import limit_ranges, quotas
from policies.nodes.free_capacity import FreeCapacity
from policies.pod import Pod, flaw
from policies.special_cases.table import permissions_for
from webhook.cli.commands.check.sizes import BySize, limits_by_size
from webhook.cli.output.reasons import WHY_REQUEST_0, about_decision, gets_request_0
from webhook.errors import InputError
from webhook.manifests.workloads import Workload
from webhook.objects.defaulting import request_for
from webhook.objects.pods import PodObject, Spec


@dataclass(frozen=True, slots=True)
class Result:
    workload: Workload
    namespace: str
    defaulted: Pod  # as podfit is sent it
    pod: Pod
    findings: Sequence[Finding]
    doubtful: bool  # it would be rejected, if podfit could be sure of its pod
    exemption: Exemption | None
    by_size: BySize
    notes: Sequence[str]  # good to know, but no problem
    explanation: Sequence[str]

    @property
    def allowed(self) -> bool:
        return not any(finding.rejects for finding in self.findings)

    @property
    def title(self) -> str:
        return f"{self.workload.kind} {self.namespace}/{self.workload.metadata.any_name}"

    def line_of(self, finding: Finding) -> int:
        return self.workload.container_lines.get(finding.container or "", self.workload.line)


def judge(
    workload: Workload,
    default_namespace: str,
    cluster: Cluster,
    free_capacity: FreeCapacity | None,
    *,
    explain: bool,
) -> Result:
    namespace = workload.metadata.namespace or default_namespace
    request = _request(workload, namespace, cluster)
    decision = preview(request, cluster)
    if decision.exemption == "invalid":
        cause = flaw(request.pod)
        if not flaw(workload.written):
            cause = f"{cause}, which is a LimitRange's default"
        message = f"the API server would refuse the pod of this {workload.kind}: {cause}"
        raise InputError(workload.source, workload.line, message)

    pod, context = decision.pod, decision.context
    findings = [
        *(_for_a_fragment(each) if workload.fragment else each for each in decision.findings),
        *limit_ranges.violations(pod, context.namespace.limit_ranges),
        *quotas.violations(pod, context.namespace.quotas),
    ]
    rejected = any(each.rejects for each in findings)
    if rejected:  # how a pod would have been sized is of no interest then
        findings = [each for each in findings if each.rule != "sizing"]
    if workload.lone:  # its pod is a guess, and a guess rejects nothing
        findings = [replace(each, rejects=False) for each in findings if each.rule != "required"]

    by_size = BySize({})
    notes: list[str] = []
    lines: list[str] = []
    if case := decision.case:
        if not rejected:
            by_size = limits_by_size(pod, namespace, case.placement, cluster)
            if free_capacity and (waits := free_capacity.finding(pod, case.placement)):
                findings.append(waits)
        notes += _notes(request.pod, decision)
        if explain:
            lines += about_decision(case, decision.derivations)
    return Result(
        workload=workload,
        namespace=namespace,
        defaulted=request.pod,
        pod=pod,
        findings=findings,
        doubtful=rejected and workload.lone,
        exemption=decision.exemption,
        by_size=by_size,
        notes=notes,
        explanation=lines,
    )


def _notes(sent: Pod, decision: Decision) -> Iterator[str]:
    """Why podfit stands back from this pod, where no warning says so already."""
    if all(each.limit for each in sent.containers):
        return
    permissions = permissions_for(decision.pod, decision.context)
    if permissions.has("hpa") and gets_request_0(sent, decision.pod):
        yield WHY_REQUEST_0
    for match in permissions.forbidding("add limits", "resize"):
        if not match.row.warns:
            effect = (
                "its limits are not resized for its node"
                if "add limits" in match.row.may
                else "podfit adds no limit"
            )
            yield f"{effect}: {match.reason}."


def _request(workload: Workload, namespace: str, cluster: Cluster) -> Request:
    kind, name = workload.owner
    if kind in ("Pod", "CronJob"):  # no HPA scales these, so their name makes no difference
        return request_for("Pod", workload.template, namespace, cluster)
    owner = PodObject(replace(workload.metadata, name=name), Spec(template=workload.template))
    return request_for(kind, owner, namespace, cluster)


def _for_a_fragment(finding: Finding) -> Finding:
    if finding.rule != "required" or not finding.rejects:
        return finding
    message = f"{finding.message} Admitted, because its operator may add them."
    return replace(finding, message=message, rejects=False)
