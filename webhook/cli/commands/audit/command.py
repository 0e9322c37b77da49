"""`podfit audit`: which running pods are unsafe now, and what enforcing would do to them."""

import asyncio
from typing import Any

import click

from webhook.cache.reader import NO_WORKING_SETS, ClusterReader
from webhook.cli import options
from webhook.cli.commands.audit.audit import Audit
from webhook.cli.commands.audit.report import as_json
from webhook.cli.commands.audit.text import table_lines
from webhook.cli.output.terminal import show_json, show_lines
from webhook.objects import kinds
from webhook.runtime.console import note


@click.command()
@options.output("table", "json")
@click.option(
    "-n",
    "--namespace",
    "namespaces",
    multiple=True,
    metavar="NAME",
    help="Judge only this namespace's pods. Repeatable.",
)
@options.cluster
@click.pass_context
def command(ctx: click.Context, /, output: str, namespaces: tuple[str, ...], **where: Any) -> None:
    """Show which running pods are unsafe now, and what enforce mode would do to them.

    \b
    Examples:
      podfit audit
      podfit audit -n shop
      podfit audit --policy general-purpose.yaml --snapshot cluster.json

    Exit status: 0 if all would be admitted, 1 if a pod would be rejected, 2 for bad input.
    """
    audit = asyncio.run(_audit(ClusterReader(**where), namespaces))
    if output == "json":
        show_json(as_json(audit))
    else:
        show_lines(table_lines(audit))
    if not audit.pods:
        note("found no running pod to judge")
    elif not audit.measured:
        note(NO_WORKING_SETS)
    ctx.exit(int(bool(audit.concerns["rejected"])))


async def _audit(reader: ClusterReader, namespaces: tuple[str, ...]) -> Audit:
    async with reader:
        audit = Audit(await reader.view())
        # metrics.k8s.io sends a list in one piece, which is huge for a whole cluster. Pods arrive
        # sorted by namespace, so only the current namespace's working sets are fetched and held.
        current, usage = None, {}
        async for wire, pod in reader.running_pods():
            audit.count_in(pod)
            namespace = wire.metadata.namespace
            if namespaces and namespace not in namespaces:
                continue
            if namespace != current:
                current = namespace
                usage = {
                    each.metadata.name: kinds.POD_USAGE.read(each)
                    async for each in reader.objects(kinds.POD_USAGE, namespace)
                }
            audit.judge(wire, pod, usage.get(wire.metadata.name) or {})
    return audit
