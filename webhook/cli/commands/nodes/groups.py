"""Nodes gathered by size, with what runs on them and what looks amiss."""

from collections import defaultdict
from collections.abc import Collection, Mapping
from dataclasses import dataclass

from policies.cluster import Cluster
from policies.head_room import Sample
from policies.modes import Policy
from policies.nodes.free_capacity import Load
from policies.nodes.node import Node
from policies.nodes.reserves import MemoryBreakdown, kubelet_reserve, reserves_too_little
from policies.quantity import show
from policies.text import listing, quote
from webhook.errors import UserError


@dataclass(frozen=True)
class Group:
    nodes: list[Node]  # the one that offers least comes first, and stands for all
    breakdown: MemoryBreakdown  # of that one
    loads: list[Load] | None  # None where the running pods are not known
    working_sets: list[Sample]  # of those nodes that have one
    head_room: list[int]  # the offers of those nodes that make one
    flags: list[str]


def group_nodes(
    cluster: Cluster,
    loads: Mapping[str, Load] | None,
    usage: Mapping[str, Sample],
    names: Collection[str],
    *,
    each: bool,
    head_room: Mapping[str, int] = {},
) -> list[Group]:
    index = cluster.index
    if unknown := set(names) - {node.name for node in index.nodes}:
        raise UserError(f"there is no node {quote(min(unknown))}")
    members: dict[tuple[int, str, str, int], list[tuple[Node, MemoryBreakdown]]] = defaultdict(list)
    for node, breakdown in zip(index.nodes, index.breakdowns, strict=True):
        if not names or node.name in names:
            alone = each or node.origin != "live"
            key = breakdown.size, node.origin, node.name if alone else "", breakdown.huge_pages
            members[key].append((node, breakdown))

    groups = []
    for (_, origin, _, _), alike in sorted(members.items()):
        alike.sort(key=lambda pair: (pair[1].allocatable, pair[1].schedulable, pair[0].name))
        nodes = [node for node, _ in alike]
        live = nodes if origin == "live" else []
        groups.append(
            Group(
                nodes,
                alike[0][1],
                [loads.get(node.name) or Load() for node in live]
                if live and loads is not None
                else None,
                [usage[node.name] for node in live if node.name in usage],
                [head_room[node.name] for node in live if node.name in head_room],
                _flags(alike, cluster.settings.policy),
            )
        )
    return groups


def _flags(alike: list[tuple[Node, MemoryBreakdown]], policy: Policy) -> list[str]:
    lax: dict[str, str] = {}
    overdrawn: dict[str, str] = {}
    for node, breakdown in alike:
        if reserves_too_little(node, breakdown):
            lax[node.name] = (
                f"the kubelet reserves {show(kubelet_reserve(node) or 0)}, less than the "
                f"{show(breakdown.kube + breakdown.system)} that the policy assumes for kube and "
                "system. `podfit nodes -o kubelet` prints matching values."
            )
        real = (node.memory.capacity or breakdown.size) - breakdown.huge_pages
        if breakdown.ceilings.get(policy, 0) > real:
            overdrawn[node.name] = (
                f"the ceiling of {show(breakdown.ceilings[policy])} is above the real memory of "
                f"{show(real)}, so the node runs out before the limit is reached. "
                "In Kubernetes a higher limit grants no swap."
            )
    return [
        f"{listing(list(found))}: {next(iter(found.values()))}"
        for found in (lax, overdrawn)
        if found
    ]
