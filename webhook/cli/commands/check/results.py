"""One workload's way through admission, as the API server would lead it."""

from collections.abc import Sequence
from dataclasses import dataclass

from msgspec.structs import replace

from policies.cluster import Cluster
from policies.decide import Exemption, Request, decide
from policies.findings import Finding
from policies.judging import limit_ranges, quotas
from policies.nodes.free_capacity import FreeCapacity
from policies.nodes.placement import place
from policies.overrides import resolve
from policies.pod import Pod, flaw
from policies.sizing.requests import is_scaled_on_memory
from webhook.cli.commands.check import explanation
from webhook.cli.commands.check.sizes import BySize, limits_by_size
from webhook.cli.output.reasons import WHY_REQUEST_0, gets_request_0
from webhook.errors import InputError
from webhook.manifests.workloads import Workload
from webhook.objects.defaulting import PodDefaulter
from webhook.objects.pods import PodObject, Spec


@dataclass(frozen=True, slots=True)
class Result:
    workload: Workload
    namespace: str
    defaulted: Pod  # as podfit is sent it
    pod: Pod
    findings: Sequence[Finding]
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
    defaulter: PodDefaulter,
    free_capacity: FreeCapacity | None,
    *,
    explain: bool,
) -> Result:
    namespace = workload.metadata.namespace or default_namespace
    request = replace(_request(workload, namespace, defaulter), explain=explain)
    decision = decide(request, cluster)
    if decision.exemption == "invalid":
        cause = flaw(request.pod)
        if not flaw(workload.written):
            cause = f"{cause}, which is a LimitRange's default"
        message = f"the API server would refuse the pod of this {workload.kind}: {cause}"
        raise InputError(workload.source, workload.line, message)

    pod = decision.pod
    effective = resolve(pod, namespace, cluster)
    findings = [
        *(_for_a_fragment(each) if workload.fragment else each for each in decision.findings),
        *limit_ranges.violations(pod, effective.namespace.limit_ranges),
        *quotas.violations(pod, effective.namespace.quotas),
    ]
    rejected = any(each.rejects for each in findings)
    if rejected:  # how a pod would have been sized is of no interest then
        findings = [each for each in findings if each.rule != "sizing"]

    by_size, notes = BySize({}), []
    lines: list[str] = []
    if not decision.exemption:
        placement = place(pod, cluster.index, effective.node_memory)
        if not rejected:
            by_size = limits_by_size(pod, namespace, placement, cluster)
            if free_capacity and (waits := free_capacity.finding(pod, placement)):
                findings.append(waits)
        if is_scaled_on_memory(pod, effective.namespace) and gets_request_0(request.pod, pod):
            notes.append(WHY_REQUEST_0)
        if explain:
            lines += explanation.explain(decision, cluster, effective, placement)
    return Result(
        workload, namespace, request.pod, pod, findings, decision.exemption, by_size, notes, lines
    )


def _request(workload: Workload, namespace: str, defaulter: PodDefaulter) -> Request:
    kind, name = workload.owner
    if kind in ("Pod", "CronJob"):  # no HPA scales these, so their name makes no difference
        return defaulter.request_for("preview", "Pod", workload.template, namespace)
    owner = PodObject(replace(workload.metadata, name=name), Spec(template=workload.template))
    return defaulter.request_for("preview", kind, owner, namespace)


def _for_a_fragment(finding: Finding) -> Finding:
    if finding.rule != "required" or not finding.rejects:
        return finding
    message = f"{finding.message} Admitted, because its operator may add them."
    return replace(finding, message=message, rejects=False)
