"""The facts about one stored pod: who set each value, how, and what has become of it."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Literal

from msgspec.structs import replace

from policies.cluster import Cluster
from policies.decide import Exemption, Request, decide
from policies.nodes.free_capacity import FreeCapacity
from policies.nodes.node import Node
from policies.nodes.placement import place
from policies.nodes.reserves import MemoryBreakdown, breakdown
from policies.overrides import Effective, resolve
from policies.pod import Container, Pod
from policies.sizing.derivation import Derivation
from policies.sizing.requests import is_scaled_on_memory
from webhook.cli.output.reasons import about_nodes, about_pools
from webhook.objects.defaulting import PodDefaulter
from webhook.objects.pods import Termination
from webhook.objects.stored_pods import (
    Part,
    RunningPod,
    RunningStatus,
    is_from_limit_range,
    last_oom_kill,
    resized_limits,
    status_of,
)
from webhook.running.recreation import created_and_bound, creation_of, enforcing, without_podfit

# "spec" is the pod's author, or another mutating webhook: a stored pod does not tell them apart.
Setter = Literal["podfit", "limitRange", "resize", "spec"]


@dataclass(frozen=True)
class ContainerAccount:
    container: Container
    request_set_by: Setter | None
    limit_set_by: Setter | None
    derivation: Derivation | None  # of its limit, if podfit set it and would still arrive at it
    afresh: Derivation | None  # of the limit that podfit would give it in a new pod on this node
    working_set: int | None
    oom_kill: Termination | None
    restarts: int


@dataclass(frozen=True)
class Account:
    namespace: str
    name: str
    status: RunningStatus
    pod: Pod
    effective: Effective
    exemption: Exemption | None
    memory: MemoryBreakdown | None  # of its node, if that is a known machine
    scaled_on_memory: bool
    containers: Sequence[ContainerAccount]
    placement: Sequence[str]  # for a pod that has no node yet
    findings: Sequence[str]

    @property
    def ceiling(self) -> int | None:
        return self.memory.ceilings.get(self.effective.policy) if self.memory else None


def account_for(
    wire: RunningPod,
    pod: Pod,
    node: Node | None,
    working_sets: Mapping[str, int],
    cluster: Cluster,
    defaulter: PodDefaulter,
    free_capacity: FreeCapacity | None,
) -> Account:
    namespace = wire.metadata.namespace
    effective = resolve(pod, namespace, cluster)
    written, resized = without_podfit(wire, pod), resized_limits(wire)
    strict = enforcing(cluster)
    creation = replace(creation_of(wire, written, defaulter), explain=True)
    afresh = created_and_bound(creation, node, strict)
    # A binding sizes the limits beside the requests that the pod has, whatever the default is now.
    binding = Request("bind", pod, namespace, node=node, own_limits=resized, explain=True)
    as_bound = decide(binding, strict).derivations if node else None

    def setter(container: Container, authored: Container, part: Part) -> Setter | None:
        if getattr(container, part) is None:
            return None
        if getattr(authored, part) is None:
            return "podfit"
        if part == "limit" and container.name in resized:
            return "resize"
        return "limitRange" if is_from_limit_range(wire, container, part) else "spec"

    containers = []
    for container, authored in zip(pod.containers, written.containers, strict=True):
        status = status_of(wire, container.name)
        bound, new = ((each or {}).get(container.name) for each in (as_bound, afresh.derivations))
        matching = (each for each in (bound, new) if each and each.limit == container.limit)
        containers.append(
            ContainerAccount(
                container,
                setter(container, authored, "request"),
                setter(container, authored, "limit"),
                next(matching, None) if authored.limit is None else None,
                new,
                working_sets.get(container.name),
                last_oom_kill(status),
                status.restart_count,
            )
        )
    return Account(
        namespace,
        wire.metadata.name,
        wire.status or RunningStatus(),
        pod,
        effective,
        "off" if effective.mode == "off" else afresh.exemption,
        breakdown(node.memory, cluster.settings) if node and node.is_machine else None,
        is_scaled_on_memory(pod, effective.namespace),
        containers,
        () if pod.node_name else list(_placement(pod, cluster, free_capacity)),
        [each.message for each in afresh.findings],
    )


def _placement(pod: Pod, cluster: Cluster, free_capacity: FreeCapacity | None) -> Iterator[str]:
    placement = place(pod, cluster.index, None)
    if pod.gated:
        yield "it has a scheduling gate, so the scheduler leaves it alone until that is removed"
    yield from about_nodes(pod, cluster.index, placement)
    yield from about_pools(pod, cluster.pools)
    if free_capacity and (full := free_capacity.finding(pod, placement)):
        yield full.message
    elif placement.eligible:
        yield (
            "podfit does not weigh volumes, ports, pod affinity or cordons; "
            "`kubectl describe pod` has the scheduler's own reasons"
        )
