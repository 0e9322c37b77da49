"""`podfit fix`: give the pods that already run their limits."""

import asyncio
from typing import Any

import click

from webhook.cache.reader import ClusterReader
from webhook.cache.snapshot import Snapshot
from webhook.cli import options
from webhook.cli.commands.fix import applying, formats
from webhook.cli.commands.fix.plan import Plan, ask_other_policies
from webhook.cli.exits import FAILED
from webhook.cli.output.terminal import show_json, show_lines
from webhook.running.trials import Trials
from webhook.running.usage import WorkingSets
from webhook.runtime.console import note, progress


@click.command()
@options.namespaces
@click.option("--apply", is_flag=True, help="Resize the pods. Without this, nothing changes.")
@options.output("table", "json")
@options.cluster
@click.pass_context
def command(
    ctx: click.Context, /, namespaces: tuple[str, ...], apply: bool, output: str, **where: Any
) -> None:
    """Give running pods their limits, in the namespaces that are in warn or enforce mode.

    It resizes pods where they run, and prints how to restart those that cannot be resized. It never
    restarts, evicts or deletes a pod itself, and is safe to interrupt and to run again.

    \b
    Examples:
      podfit fix
      podfit fix -n shop --apply

    Exit status: 0, or 2 if a write failed.
    """
    if apply and (where["snapshot"] or where["policy_file"]):
        raise click.UsageError("--apply goes by the live cluster, without --snapshot or --policy")
    plan = asyncio.run(_fix(ClusterReader(**where), namespaces, apply=apply))
    kubectl = [
        "kubectl",
        *(f"--{flag}={where[flag]}" for flag in ("kubeconfig", "context") if where[flag]),
    ]
    if output == "json":
        show_json(formats.as_json(plan, kubectl, applied=apply))
    else:
        show_lines(formats.table_lines(plan, kubectl))
    if plan.resizes and not apply:
        note("nothing was changed; to resize these pods, add --apply")
    ctx.exit(FAILED if any(each.outcome == "failed" for each in plan.resizes + plan.records) else 0)


async def _fix(reader: ClusterReader, namespaces: tuple[str, ...], *, apply: bool) -> Plan:
    async with reader:
        plan, working_sets = Plan(await reader.view()), WorkingSets(reader)
        for namespace in dict.fromkeys(namespaces) or [None]:
            async for wire, pod in reader.running_pods(namespace):
                if plan.needs_steps(wire, pod):
                    plan.add(wire, pod, await working_sets.of(wire.metadata))
        trials = Trials(reader.source)
        await trials.for_each(plan.workloads.values(), ask_other_policies)
        plan.caveats += trials.caveats
        if apply and not isinstance(reader.source, Snapshot):
            with progress("resizing pods", every=1) as advance:
                await applying.apply(reader.source, plan.resizes + plan.records, advance)
    return plan
