"""What `fix` would do for each workload: resize, skip, or leave to a restart."""

from collections import defaultdict
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Literal

from policies.context import PodContext
from policies.pod import Pod, memory_limit
from policies.running import assess
from policies.sizing.record import recorded_values
from policies.text import quote
from webhook.cache.view import View
from webhook.objects.meta import Metadata
from webhook.objects.stored_pods import StoredPod, is_staying
from webhook.running.facts import Inspector, PodFacts, Workload
from webhook.running.mending import ACTIVE_MODES, context_on, mended, too_full
from webhook.running.trials import Trials

# What became of a resize. With no word from its kubelet in time, it is only "written".
Outcome = Literal["planned", "applied", "written", "heldBack", "noLongerNeeded", "failed"]


@dataclass
class Resize:
    """With no containers, only the pod's record is to be written."""

    pod: Metadata
    context: PodContext
    limits: dict[str, tuple[int | None, int | None]]  # the old and the new, by container
    outcome: Outcome = "planned"
    cause: str | None = None


@dataclass
class Steps:
    """For one workload. Skips and restarts have the names of the pods, by the reason."""

    resizes: list[Resize] = field(default_factory=list)
    skips: dict[str, list[str]] = field(default_factory=lambda: defaultdict(list))
    restarts: dict[str, list[str]] = field(default_factory=lambda: defaultdict(list))
    trial: tuple[Metadata, Pod] | None = None  # the pod that would get the greatest limits

    def consider(self, stored: Metadata, sized: Pod) -> None:
        if self.trial is None or memory_limit(sized) > memory_limit(self.trial[1]):
            self.trial = stored, sized

    def skip_all(self, reason: str) -> None:
        names = [each.pod.name for each in self.resizes] + self.pods_to_restart
        self.skips[reason] = list(dict.fromkeys(names))
        self.resizes, self.restarts = [], {}

    @property
    def pods_to_restart(self) -> list[str]:
        return list(dict.fromkeys(name for names in self.restarts.values() for name in names))


class Plan:
    def __init__(self, view: View) -> None:
        self._view, self._inspector = view, Inspector(view)
        self.workloads: dict[Workload, Steps] = defaultdict(Steps)
        self.records: list[Resize] = []  # of limits that podfit resized earlier
        self.inactive: set[str] = set()  # the namespaces in audit mode
        self.unmeasured = 0
        self.caveats: list[str] = []

    @property
    def resizes(self) -> list[Resize]:
        return [each for steps in self.workloads.values() for each in steps.resizes]

    def needs_steps(self, wire: StoredPod, pod: Pod) -> bool:
        """A first look, which is all that most pods take."""
        view, namespace = self._view, wire.metadata.namespace or "default"
        context = context_on(view.nodes.get(("", pod.node_name)), pod, namespace, view.cluster)
        if not context.node or context.exemption or not is_staying(wire):
            return False
        if context.mode not in ACTIVE_MODES:
            self.inactive.add(namespace)
            return False
        states = {each.state for each in assess(pod, context)}
        if "resizable" not in states and _lacks_its_record(pod):
            self.records.append(Resize(_name_of(wire), context, {}))
        return not states.isdisjoint(("resizable", "needs_restart"))

    def add(self, wire: StoredPod, pod: Pod, working_sets: Mapping[str, int]) -> None:
        facts = self._inspector.pod_facts(wire, pod)
        steps, names = self.workloads[facts.workload], []
        for each in facts.states:
            subject = f"container {quote(each.container.name)}"
            if each.state == "needs_restart":
                self._add_restart(steps, facts, f"{subject}: {each.reason}")
            elif each.state == "resizable" and (cause := too_full(each, working_sets)):
                steps.skips[f"{subject}: {cause}"].append(wire.metadata.name)
            elif each.state == "resizable":
                names.append(each.container.name)
        if names:
            sized = mended(pod, names, facts.context)
            pairs = zip(pod.containers, sized.containers, strict=True)
            limits = {old.name: (old.limit, new.limit) for old, new in pairs if old.name in names}
            steps.resizes.append(Resize(_name_of(wire), facts.context, limits))
            steps.consider(_name_of(wire), sized)
            self.unmeasured += not working_sets

    def _add_restart(self, steps: Steps, facts: PodFacts, reason: str) -> None:
        name = facts.wire.metadata.name
        if facts.afresh.allowed or facts.context.mode == "warn":
            steps.restarts[reason].append(name)
            steps.consider(_name_of(facts.wire), self._inspector.as_created(facts))
        else:
            causes = " ".join(each.message for each in facts.afresh.findings if each.rejects)
            steps.skips[f"it needs a restart, but a new pod would be rejected: {causes}"].append(
                name
            )


async def ask_other_policies(steps: Steps, trials: Trials) -> None:
    if steps.trial and (cause := await trials.refusal(*steps.trial)):
        steps.skip_all(f"with its new limits, the API server would refuse the pod: {cause}")


def _name_of(wire: StoredPod) -> Metadata:
    return Metadata(wire.metadata.name, wire.metadata.namespace, uid=wire.metadata.uid)


def _lacks_its_record(pod: Pod) -> bool:
    """As after a repair by the controller, or a `fix` that was interrupted."""
    resized = pod.stored.resized_limits if pod.stored else {}
    own = [each for each in pod.containers if resized.get(each.name)]
    recorded = recorded_values(pod) if own else {}
    return any(each.name not in recorded or recorded[each.name].limit != each.limit for each in own)
