"""`podfit audit`: which running pods are unsafe now, and what enforcing would do to them."""

import asyncio
from typing import Any

import click

from webhook.cache.reader import NO_WORKING_SETS, ClusterReader
from webhook.cli import options
from webhook.cli.commands.audit.audit import Audit
from webhook.cli.commands.audit.other_policies import ask_other_policies
from webhook.cli.commands.audit.report import as_json
from webhook.cli.commands.audit.text import table_lines
from webhook.cli.output.terminal import show_json, show_lines
from webhook.objects.kinds import NODE_USAGE
from webhook.running.trials import Trials
from webhook.running.usage import WorkingSets
from webhook.runtime.console import note


@click.command()
@options.output("table", "json")
@options.namespaces
@click.option(
    "--no-dry-run", is_flag=True, help="Do not ask whether other policies would refuse a sized pod."
)
@options.cluster
@click.pass_context
def command(
    ctx: click.Context, /, output: str, namespaces: tuple[str, ...], no_dry_run: bool, **where: Any
) -> None:
    """Show which running pods are unsafe now, and what enforce mode would do to them.

    \b
    Examples:
      podfit audit
      podfit audit -n shop
      podfit audit --policy general-purpose.yaml --snapshot cluster.json

    Exit status: 0 if all would be admitted, 1 if a pod would be refused, 2 for bad input.
    """
    audit = asyncio.run(_audit(ClusterReader(**where), namespaces, dry_run=not no_dry_run))
    if output == "json":
        show_json(as_json(audit))
    else:
        show_lines(table_lines(audit))
    if not audit.pods:
        note("found no running pod to judge")
    elif not audit.measured:
        note(NO_WORKING_SETS)
    for caveat in audit.caveats:
        note(caveat)
    ctx.exit(int(bool(audit.concerns["rejected"] or audit.concerns["refusedByOthers"])))


async def _audit(reader: ClusterReader, namespaces: tuple[str, ...], *, dry_run: bool) -> Audit:
    async with reader:
        audit, working_sets = Audit(await reader.view()), WorkingSets(reader)
        async for wire, pod in reader.running_pods():
            audit.count_in(pod)
            if not namespaces or wire.metadata.namespace in namespaces:
                audit.judge(wire, pod, await working_sets.of(wire.metadata))
        await reader.load(NODE_USAGE)
        audit.finish(reader.inventory[NODE_USAGE])
        if reader.is_unregistered:
            audit.caveats.append("podfit's webhooks are not registered, so no new pod is sized.")
        if dry_run:
            await ask_other_policies(audit, Trials(reader.source))
    return audit
