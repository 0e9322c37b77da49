"""The facts about a stored pod: who set each value, how safe it is, and what a new one gets."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Literal

from msgspec.structs import replace

from policies.context import PodContext, Request
from policies.decide import Decision, preview, size_for_node, size_pod
from policies.pod import Container, Pod
from policies.running import Assessment, Exposure, assess, exposure_of
from policies.sizing.draft import Derivation, draft_of
from policies.special_cases.table import Match, Permissions, permissions_for
from policies.workloads import workload_of
from webhook.cache.view import View
from webhook.objects.stored_pods import (
    Part,
    StoredPod,
    Termination,
    is_from_limit_range,
    is_staying,
    last_oom_kill,
    status_of,
)
from webhook.running.mending import context_on
from webhook.running.recreation import creation_of, enforcing

# "spec" is the pod's author, or another mutating webhook: a stored pod does not tell them apart.
Setter = Literal["podfit", "limitRange", "resize", "spec"]
Workload = tuple[str, str, str]  # namespace, kind and name


@dataclass(frozen=True, slots=True)
class PodFacts:
    wire: StoredPod
    pod: Pod
    written: Pod  # without podfit's values; the very same object if it has none
    context: PodContext
    permissions: Permissions
    exposure: Exposure
    states: list[Assessment]  # none for a pod that has no known node, or has ended
    creation: Request  # what podfit would be sent, if the pod were created again
    afresh: Decision  # on that new pod, in enforce mode and bound to the same node

    @property
    def workload(self) -> Workload:
        metadata = self.wire.metadata
        return metadata.namespace or "default", *workload_of(self.pod, metadata.name)

    @property
    def special_cases(self) -> list[Match]:
        """Those that bear on the pod. None does, if its author wrote every limit."""
        complete = all(each.limit for each in self.written.containers)
        return [] if complete or self.afresh.exemption else self.permissions.matches


@dataclass(frozen=True, slots=True)
class ContainerFacts:
    container: Container
    state: Assessment | None
    request_set_by: Setter | None
    limit_set_by: Setter | None
    derivation: Derivation | None  # of its limit, if podfit set it and would still arrive at it
    afresh: Derivation | None  # of the limit that podfit would give it in a new pod on this node
    working_set: int | None
    oom_kill: Termination | None
    restarts: int


class Inspector:
    def __init__(self, view: View) -> None:
        self._view = view
        self._enforcing = enforcing(view.cluster)

    def pod_facts(self, wire: StoredPod, pod: Pod) -> PodFacts:
        view = self._view
        node = view.nodes.get(("", pod.node_name))
        written = draft_of(pod).written
        creation = creation_of(wire, written, view.cluster)
        context = context_on(node, pod, creation.namespace, view.cluster)
        permissions = permissions_for(pod, context)
        return PodFacts(
            wire=wire,
            pod=pod,
            written=written,
            context=context,
            permissions=permissions,
            exposure=exposure_of(pod, context, permissions),
            states=assess(pod, context) if node and is_staying(wire) else [],
            creation=creation,
            afresh=preview(creation, self._enforcing, node),
        )

    def as_created(self, facts: PodFacts, **settings: object) -> Pod:
        """A new pod in its place before it has a node, in enforce mode and with these settings."""
        changed = self._enforcing.settings.model_copy(update=settings)
        return size_pod(facts.creation, replace(self._enforcing, settings=changed)).pod

    def container_facts(
        self, facts: PodFacts, working_sets: Mapping[str, int]
    ) -> list[ContainerFacts]:
        # A binding sizes the limits beside the requests that the pod has, whatever the default is.
        request, node = Request(facts.pod, facts.wire.metadata.namespace), facts.context.node
        as_bound = size_for_node(request, node, self._enforcing).derivations if node else {}
        states, found = {each.container.name: each for each in facts.states}, []
        for container, written in zip(facts.pod.containers, facts.written.containers, strict=True):
            status = status_of(facts.wire, container.name)
            afresh = facts.afresh.derivations.get(container.name)
            candidates = (as_bound.get(container.name), afresh) if written.limit is None else ()
            found.append(
                ContainerFacts(
                    container=container,
                    state=states.get(container.name),
                    request_set_by=_setter(facts, container, written, "request"),
                    limit_set_by=_setter(facts, container, written, "limit"),
                    derivation=next(
                        (d for d in candidates if d and d.limit == container.limit), None
                    ),
                    afresh=afresh,
                    working_set=working_sets.get(container.name),
                    oom_kill=last_oom_kill(status),
                    restarts=status.restart_count,
                )
            )
        return found


def _setter(facts: PodFacts, container: Container, written: Container, part: Part) -> Setter | None:
    if getattr(container, part) is None:
        return None
    if getattr(written, part) is None:
        return "podfit"
    if part == "limit" and facts.pod.stored and container.name in facts.pod.stored.resized_limits:
        return "resize"
    return "limitRange" if is_from_limit_range(facts.wire, container, part) else "spec"
