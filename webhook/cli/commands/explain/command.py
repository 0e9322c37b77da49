"""`podfit explain`: why a pod has its limits, and why it was killed or still waits."""

import asyncio
from contextlib import suppress
from typing import Any

import click

from policies.nodes.free_capacity import FreeCapacity
from policies.text import quote
from webhook.cache.inventory import Inventory
from webhook.cache.reader import NO_WORKING_SETS, ClusterReader, readable
from webhook.cache.view import View
from webhook.cli import options
from webhook.cli.commands.explain import formats
from webhook.cli.output.reasons import about_pending
from webhook.cli.output.terminal import show_json, show_lines
from webhook.errors import ApiError, UserError
from webhook.files.policy import settings_from
from webhook.objects import kinds
from webhook.objects.kinds import PODS
from webhook.objects.pod_metrics import read_pod_usage
from webhook.running.facts import Inspector
from webhook.runtime.console import note


@click.command()
@click.argument("pod")
@click.option(
    "-n",
    "--namespace",
    type=options.namespace_name,
    metavar="NAME",
    help="The pod's namespace; by default, as for kubectl.",
)
@options.output("table", "json")
@options.cluster
def command(pod: str, namespace: str | None, output: str, **where: Any) -> None:
    """Show why a pod has its memory limits, and why it was killed or is still Pending.

    \b
    Examples:
      podfit explain web-7d9f-x2k4q -n shop
      podfit explain db-0 -n shop --snapshot cluster.json

    Exit status: 0, or 2 if the pod cannot be read.
    """
    name = pod.removeprefix("pod/").removeprefix("pods/")  # as `kubectl get -o name` prints it
    if not name.strip(".") or "/" in name:
        raise click.UsageError("give a pod's name alone, and its namespace with -n")
    explanation = asyncio.run(_explain(ClusterReader(**where), name, namespace))
    if output == "json":
        show_json(formats.as_json(explanation))
    else:
        show_lines(formats.table_lines(explanation))


async def _explain(reader: ClusterReader, name: str, namespace: str | None) -> formats.Explanation:
    async with reader:
        namespace = namespace or reader.source.default_namespace
        wire = await reader.source.one(PODS, namespace, name)
        if wire is None:
            raise UserError(f"there is no pod {quote(name)} in namespace {quote(namespace)}")
        pod = readable(wire)
        view, unread = await _view_of(reader)
        usage = None
        with suppress(ApiError):
            usage = await reader.source.one(kinds.POD_USAGE, namespace, name)
        is_waiting = not pod.node_name and not unread
        loads = await reader.loads() if is_waiting else None
    if usage is None and wire.status.phase == "Running":
        note(NO_WORKING_SETS)
    inspector = Inspector(view)
    facts = inspector.pod_facts(wire, pod)
    free = FreeCapacity(view.cluster.index, loads) if loads else None
    return formats.Explanation(
        facts,
        inspector.container_facts(facts, read_pod_usage(usage) if usage else {}),
        placement=list(about_pending(pod, facts.context, free)) if is_waiting else [],
        unread=unread,
    )


async def _view_of(reader: ClusterReader) -> tuple[View, str | None]:
    """For a tenant who may not read the cluster: an empty one, and the cause."""
    try:
        return await reader.view(), None
    except ApiError as error:
        if error.status != 403:
            raise
        empty, settings = Inventory(reader.inventory.own_namespace), settings_from({})
        return View(empty.cluster(settings, empty.index(settings)), {}), str(error)
