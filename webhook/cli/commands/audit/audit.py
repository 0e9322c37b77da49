"""The running pods, judged one at a time: as they are now, and as if they were created again."""

from collections import Counter
from collections.abc import Mapping, Sequence
from typing import get_args

from policies.context import PodContext
from policies.head_room import Sample
from policies.judging.wording import subject
from policies.nodes.nodeset import positions
from policies.pod import Container, Pod, memory_demand
from policies.running import STATES, Exposure, exposure_of
from policies.text import containers_named, quote
from webhook.cache.view import View
from webhook.cli.commands.audit.reach import Reach
from webhook.cli.commands.audit.totals import Concern, Excess, NodeTotals, QuotaTotals, Tally
from webhook.cli.output.containers import Change
from webhook.cli.output.reasons import WHY_REQUEST_0, gets_request_0
from webhook.objects.meta import Key
from webhook.objects.stored_pods import StoredPod
from webhook.running.facts import Inspector, PodFacts, Workload

_OLD_DEFAULT = (
    "the HPA compares use with a request that podfit made up, and so may scale to its maximum. "
    "Set a request, or restart the workload."
)


class Audit:
    def __init__(self, view: View) -> None:
        self.inspector = Inspector(view)
        index = view.cluster.index
        self.nodes = NodeTotals(
            {index.nodes[at].name: index.breakdowns[at] for at in positions(index.live)}
        )
        self._index = index
        self.reach = Reach()
        self.quotas = QuotaTotals()
        self.concerns: dict[Concern, dict[Workload, Tally]] = {
            each: {} for each in get_args(Concern)
        }
        self.pods: Counter[str] = Counter()  # by namespace
        self.exempt: Counter[str] = Counter()
        self.states = Counter(dict.fromkeys(STATES, 0))  # of containers
        self.measured = False
        self.to_try: list[PodFacts] = []  # one pod of each workload that would change
        self.caveats: list[str] = []

    def count_in(self, pod: Pod) -> None:
        self.nodes.requested[pod.node_name] += memory_demand(pod)

    def judge(self, wire: StoredPod, pod: Pod, working_sets: Mapping[str, int]) -> None:
        facts = self.inspector.pod_facts(wire, pod)
        afresh, namespace = facts.afresh, wire.metadata.namespace or "default"
        self.pods[namespace] += 1
        self.quotas.add(namespace, facts.context.namespace.quotas, pod, facts.written)
        self.states.update(each.state for each in facts.states)
        self.measured |= bool(working_sets)
        if afresh.exemption:
            self.exempt[namespace] += 1
            return
        if facts.context.node:
            self._judge_limits(facts)
            self.reach.add(pod.node_name, afresh.pod if afresh.allowed else pod, working_sets)
        if facts.permissions.has("hpa"):
            self._judge_scaling(facts)
        if not afresh.allowed:
            self._tally("rejected", facts, [f.message for f in afresh.findings if f.rejects])
        # Where podfit has set nothing and would set nothing, a change is a LimitRange's doing.
        elif facts.written is not pod or afresh.pod.containers != facts.creation.pod.containers:
            self._judge_changes(facts, working_sets)

    def finish(self, used: Mapping[Key, Sample]) -> None:
        """Once every pod is counted in. `used` has the nodes' working sets."""
        for at in positions(self._index.live & self._index.machines):
            node, memory = self._index.nodes[at], self._index.breakdowns[at]
            requested = self.nodes.requested[node.name] + self.nodes.added[node.name]
            sample = used.get(("", node.name))
            self.reach.judge(node, memory, requested, sample.working_set if sample else 0)

    def _judge_limits(self, facts: PodFacts) -> None:
        """Plain init containers are left out: they have ended, or soon will."""
        if bare := [each.name for each in facts.exposure.unlimited if each.role != "init"]:
            self._tally("noLimit", facts, [f"no memory limit is set for {containers_named(bare)}."])
        excesses = _above_ceiling(facts.exposure, facts.context, "has")
        if not excesses and facts.afresh.allowed:
            # The limit that it would get may be too high as well, where podfit cannot size by node.
            afresh = exposure_of(facts.afresh.pod, facts.context, facts.permissions)
            excesses = _above_ceiling(afresh, facts.context, "would get")
        if excesses:
            self._tally("aboveCeiling", facts, excesses=excesses)

    def _judge_scaling(self, facts: PodFacts) -> None:
        pairs = zip(facts.written.containers, facts.pod.containers, strict=True)
        own = [
            now.request for written, now in pairs if written.request is None and now.role != "init"
        ]
        # Beside another container's request, even a request of 0 misleads the HPA.
        if any(own) or (0 in own and facts.permissions.has("hpa-beside-request")):
            self._tally("defaultRequest", facts, [_OLD_DEFAULT])
        elif gets_request_0(facts.creation.pod, facts.afresh.pod):
            self._tally("scaledOnMemory", facts, [WHY_REQUEST_0])

    def _judge_changes(self, facts: PodFacts, working_sets: Mapping[str, int]) -> None:
        now, after = facts.pod, facts.afresh.pod
        if after.containers == now.containers:
            return
        changes = list(zip(now.containers, after.containers, strict=True))
        if facts.workload not in self.concerns["changed"]:
            self.to_try.append(facts)
        self._tally("changed", facts, [each.message for each in facts.afresh.findings], changes)
        self.nodes.added[now.node_name] += memory_demand(after) - memory_demand(now)
        excesses = [
            Excess(f"container {quote(new.name)} would get", new.limit, working_sets[new.name])
            for old, new in changes
            if new.limit and new.limit != old.limit and working_sets.get(new.name, 0) > new.limit
        ]
        if excesses:
            self._tally("aboveLimit", facts, excesses=excesses)

    def _tally(
        self,
        concern: Concern,
        facts: PodFacts,
        messages: Sequence[str] = (),
        changes: Sequence[Change] = (),
        excesses: Sequence[Excess] = (),
    ) -> None:
        metadata, tallies = facts.wire.metadata, self.concerns[concern]
        owner = facts.workload
        if owner not in tallies:
            cases = () if concern in ("rejected", "changed", "aboveLimit") else facts.special_cases
            tallies[owner] = Tally(metadata.name, messages, changes, cases)
        tallies[owner].add(changes, excesses)


def _above_ceiling(exposure: Exposure, context: PodContext, verb: str) -> list[Excess]:
    return [
        Excess(f"{subject(each)} {verb}", each.limit or 0, context.ceiling or 0)
        for each in exposure.above_ceiling
        if not (isinstance(each, Container) and each.role == "init")
    ]
