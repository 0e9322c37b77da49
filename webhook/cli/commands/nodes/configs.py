"""Configuration that follows from the nodes: for their kubelets, and as declared shapes."""

import textwrap
from collections import defaultdict
from collections.abc import Sequence

import msgspec
import yaml

from policies.nodes.index import NodeIndex
from policies.nodes.node import Node
from policies.nodes.reserves import MemoryBreakdown, reserves_too_little
from policies.nodes.well_known import TYPE_LABEL, is_topology
from policies.quantity import spell
from policies.settings import SHAPES_KEY
from webhook.cli.commands.nodes.groups import Group

# Past this many like nodes, a label that differs on every one is taken for an identifier.
_FEW_NODES = 8
_NOT_DECLARED = ("pods", "ephemeral-storage")


def kubelet_configurations(groups: Sequence[Group]) -> str:
    """For the kubelets that reserve too little, and for sizes of which no kubelet has reported."""
    live_sizes = {group.breakdown.size for group in groups if group.nodes[0].origin == "live"}
    wanting = {
        _kind_of_node(group.breakdown): group.breakdown
        for group in groups
        if group.breakdown.size not in live_sizes
        or any(reserves_too_little(node, group.breakdown) for node in group.nodes)
    }
    if not wanting:
        return "# No kubelet reserves too little, so there is nothing to set.\n"
    return "".join(
        "---\n"
        f"# for nodes of {kind}\n"
        "apiVersion: kubelet.config.k8s.io/v1beta1\n"
        "kind: KubeletConfiguration\n"
        f'kubeReserved:\n  memory: "{spell(breakdown.kube)}"\n'
        f'systemReserved:\n  memory: "{spell(breakdown.system)}"\n'
        for kind, breakdown in wanting.items()
    )


def _kind_of_node(breakdown: MemoryBreakdown) -> str:
    size, huge_pages = spell(breakdown.size), breakdown.huge_pages
    return f"{size} with {spell(huge_pages)} of huge pages" if huge_pages else size


def shapes_setting(groups: Sequence[Group], index: NodeIndex) -> str:
    alike: dict[bytes, list[Node]] = defaultdict(list)
    for node in (node for group in groups for node in group.nodes):
        if node.origin == "live" and node.is_machine:
            alike[msgspec.json.encode(_hardware(node, index), order="sorted")].append(node)

    shapes: list[dict[str, object]] = []
    for nodes in alike.values():
        hardware = _hardware(nodes[0], index)
        for labels in _label_sets(nodes):
            kind = labels.get(TYPE_LABEL, "shape")
            shape = {"name": f"{kind}-{len(shapes) + 1}", **hardware, "labels": labels}
            shapes.append({key: value for key, value in shape.items() if value})
    return f"{SHAPES_KEY}: |\n" + textwrap.indent(yaml.safe_dump(shapes, sort_keys=False), "  ")


def _hardware(node: Node, index: NodeIndex) -> dict[str, object]:
    return {
        "memory": spell(node.memory.size),
        "cpu": spell(node.cpu),
        "taints": msgspec.to_builtins(index.taints.lasting(node.taints)),
        "resources": {
            name: spell(amount)
            for name, amount in node.other_resources.items()
            if amount and name not in _NOT_DECLARED
        },
    }


def _label_sets(nodes: list[Node]) -> list[dict[str, str]]:
    values = defaultdict(set)
    for node in nodes:
        for key, value in node.labels.items():
            values[key].add(value)
    shared = [
        key
        for key in sorted(values)
        if key != "kubernetes.io/hostname"
        and not is_topology(key)
        and not _FEW_NODES < len(nodes) == len(values[key])
    ]
    distinct = {tuple((k, node.labels[k]) for k in shared if k in node.labels) for node in nodes}
    return [dict(labels) for labels in sorted(distinct)]
