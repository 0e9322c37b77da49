"""The running pods, judged one at a time: as they are now, and as if they were created again."""

from collections import Counter
from collections.abc import Mapping, Sequence
from typing import get_args

from policies.cluster import Cluster
from policies.decide import Decision
from policies.nodes.nodeset import positions
from policies.overrides import Effective, resolve
from policies.pod import Pod, memory_demand
from policies.sizing.requests import is_scaled_on_memory
from policies.text import containers_named, quote
from webhook.cli.commands.audit.tallies import Concern, Excess, Owner, Tally, owner_of
from webhook.cli.commands.audit.totals import NodeTotals, QuotaTotals
from webhook.cli.output.containers import Change
from webhook.cli.output.reasons import WHY_REQUEST_0, gets_request_0
from webhook.objects.defaulting import PodDefaulter
from webhook.objects.stored_pods import RunningPod
from webhook.running.recreation import created_and_bound, creation_of, enforcing, without_podfit

_OLD_DEFAULT = (
    "the HPA compares use with a request that podfit made up, and so may scale to its maximum. "
    "Set a request, or restart the workload to get request 0."
)


class Audit:
    def __init__(self, cluster: Cluster, defaulter: PodDefaulter) -> None:
        self._cluster = enforcing(cluster)
        self._defaulter = defaulter
        index = cluster.index
        self._nodes = {index.nodes[at].name: index.nodes[at] for at in positions(index.live)}
        self._breakdowns = {
            index.nodes[at].name: index.breakdowns[at] for at in positions(index.live)
        }
        self.nodes = NodeTotals(self._breakdowns)
        self.quotas = QuotaTotals()
        self.concerns: dict[Concern, dict[Owner, Tally]] = {each: {} for each in get_args(Concern)}
        self.pods: Counter[str] = Counter()  # by namespace
        self.exempt: Counter[str] = Counter()
        self.measured = False

    def count_in(self, pod: Pod) -> None:
        self.nodes.requested[pod.node_name] += memory_demand(pod)

    def judge(self, wire: RunningPod, running: Pod, working_sets: Mapping[str, int]) -> None:
        written = without_podfit(wire, running)
        request = creation_of(wire, written, self._defaulter)
        effective = resolve(running, request.namespace, self._cluster)
        decision = created_and_bound(request, self._nodes.get(running.node_name), self._cluster)
        self.pods[request.namespace] += 1
        self.quotas.add(request.namespace, effective.namespace.quotas, running, written)
        self.measured |= bool(working_sets)
        if decision.exemption:
            self.exempt[request.namespace] += 1
            return
        self._judge_limits(wire, running, decision, effective)
        if is_scaled_on_memory(running, effective.namespace):
            pairs = zip(written.containers, running.containers, strict=True)
            if any(old.request is None and new.request for old, new in pairs):
                self._tally("defaultRequest", wire, [_OLD_DEFAULT])
            elif gets_request_0(request.pod, decision.pod):
                self._tally("scaledOnMemory", wire, [WHY_REQUEST_0])
        if not decision.allowed:
            self._tally("rejected", wire, [f.message for f in decision.findings if f.rejects])
        # Where podfit has set nothing and would set nothing, a change is a LimitRange's doing.
        elif written is not running or decision.pod.containers != request.pod.containers:
            self._judge_changes(wire, running, decision, working_sets)

    def _judge_limits(
        self, wire: RunningPod, running: Pod, decision: Decision, effective: Effective
    ) -> None:
        """Plain init containers are left out: they have ended, or soon will."""
        node = self._nodes.get(running.node_name)
        if not node or not node.is_machine or running.runtime_class in self._cluster.vm_runtimes:
            return
        bare = [each.name for each in running.containers if each.role != "init" and not each.limit]
        if bare and not (running.pod_level and running.pod_level.limit):
            self._tally("noLimit", wire, [f"no memory limit is set for {containers_named(bare)}."])
        ceiling = self._breakdowns[node.name].ceilings.get(effective.policy)
        if ceiling is None:
            return
        # The limit that it would get is above the ceiling too, where podfit does not size by node.
        would_get = _above(decision.pod, ceiling, "would get") if decision.allowed else []
        if excesses := _above(running, ceiling, "has") or would_get:
            self._tally("aboveCeiling", wire, excesses=excesses)

    def _judge_changes(
        self, wire: RunningPod, running: Pod, decision: Decision, working_sets: Mapping[str, int]
    ) -> None:
        after = decision.pod
        if after.containers == running.containers:
            return
        changes = list(zip(running.containers, after.containers, strict=True))
        self._tally("changed", wire, [each.message for each in decision.findings], changes)
        self.nodes.added[running.node_name] += memory_demand(after) - memory_demand(running)
        excesses = [
            Excess(f"container {quote(new.name)} would get", new.limit, working_sets[new.name])
            for old, new in changes
            if new.limit and new.limit != old.limit and working_sets.get(new.name, 0) > new.limit
        ]
        if excesses:
            self._tally("aboveLimit", wire, excesses=excesses)

    def _tally(
        self,
        concern: Concern,
        wire: RunningPod,
        messages: Sequence[str] = (),
        changes: Sequence[Change] = (),
        excesses: Sequence[Excess] = (),
    ) -> None:
        tallies, owner = self.concerns[concern], owner_of(wire.metadata)
        if owner not in tallies:
            tallies[owner] = Tally(wire.metadata.name, messages, changes)
        tallies[owner].add(changes, excesses)


def _above(pod: Pod, ceiling: int, verb: str) -> list[Excess]:
    found = [
        Excess(f"container {quote(each.name)} {verb}", each.limit, ceiling)
        for each in pod.containers
        if each.limit and each.limit > ceiling and each.role != "init"
    ]
    whole = pod.pod_level.limit if pod.pod_level else None
    # Kubernetes may write a pod-level limit itself, as the sum of the containers' limits.
    if whole and whole > ceiling and not all(each.limit for each in pod.containers):
        found.append(Excess(f"the pod {verb}", whole, ceiling))
    return found
