"""`podfit nodes`: where each node's memory goes."""

import asyncio
from typing import Any

import click

from policies.pod import HEAD_ROOM
from policies.quantity import AMOUNTS
from webhook.cache.reader import NO_WORKING_SETS, ClusterReader
from webhook.cli import options
from webhook.cli.commands.nodes import configs, formats, pools
from webhook.cli.commands.nodes.groups import group_nodes
from webhook.cli.output.terminal import show_json, show_lines
from webhook.objects import kinds
from webhook.runtime.console import note, progress


@click.command()
@click.argument("names", metavar="[NODE]...", nargs=-1)
@options.output("table", "json", "kubelet", "shapes")
@click.option("--each", is_flag=True, help="Show each node, instead of each node size.")
@options.node_memory
@options.cluster
def command(names: tuple[str, ...], output: str, each: bool, **where: Any) -> None:
    """Show where each node's memory goes, beside real use.

    `-o kubelet` prints the configuration for each kubelet that reserves too little, and `-o shapes`
    prints the live nodes as podfit.node.shapes.

    \b
    Examples:
      podfit nodes
      podfit nodes worker-3
      podfit nodes --node-memory 16Gi --node-memory 64Gi -o kubelet
    """
    asyncio.run(_show(ClusterReader(**where), names, output, each=each or bool(names)))


async def _show(reader: ClusterReader, names: tuple[str, ...], output: str, *, each: bool) -> None:
    with_use = output in ("table", "json")
    async with reader:
        await reader.load(kinds.POLICY)
        head_room = await _load_nodes(reader)
        if with_use:
            await reader.load(kinds.NODE_POOLS, kinds.NODE_USAGE)
        cluster = reader.cluster()
        loads = await reader.loads() if with_use else None
    usage = {
        name: working_set for (_, name), working_set in reader.inventory[kinds.NODE_USAGE].items()
    }
    groups = group_nodes(cluster, loads, usage, names, each=each, head_room=head_room)
    pool_nodes = [] if names else sorted(cluster.pools.nodes, key=lambda each: each.pool.name)

    if output == "kubelet":
        click.echo(configs.kubelet_configurations(groups), nl=False)
    elif output == "shapes":
        click.echo(configs.shapes_setting(groups, cluster.index), nl=False)
    elif output == "json":
        show_json({**formats.as_json(groups, cluster.settings.policy), **pools.as_json(pool_nodes)})
    else:
        show_lines(formats.picture(groups, cluster.settings.policy))
        show_lines(pools.listed(pool_nodes))
    if with_use and cluster.index.live and not usage:
        note(NO_WORKING_SETS)


async def _load_nodes(reader: ClusterReader) -> dict[str, int]:
    """Also return each node's offer of head room, which the inventory does not keep."""
    offers = {}
    with progress("reading nodes") as advance:
        async for node in reader.objects(kinds.NODES):
            reader.inventory.add(kinds.NODES, node)
            if HEAD_ROOM in (allocatable := node.status.allocatable or {}):
                offers[node.metadata.name] = AMOUNTS[allocatable[HEAD_ROOM]]
            advance()
    return offers
