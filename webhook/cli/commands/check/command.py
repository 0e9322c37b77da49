"""`podfit check`: what would happen to these manifests."""

import asyncio
import gc
from typing import Any

import click
from msgspec.structs import asdict, replace

from policies.cluster import Namespace
from policies.nodes.free_capacity import FreeCapacity
from webhook.cache.inventory import Inventory
from webhook.cache.reader import ClusterReader
from webhook.cli import options
from webhook.cli.commands.check import formats
from webhook.cli.commands.check.results import Result, judge
from webhook.cli.commands.check.sarif import as_sarif
from webhook.cli.output.terminal import complain, show_json, show_lines
from webhook.errors import InputError
from webhook.manifests.reading import Manifests
from webhook.objects import kinds
from webhook.objects.kind import AnyKind
from webhook.objects.meta import Object, key_of
from webhook.running.recreation import enforcing
from webhook.runtime.console import note, progress


@click.command()
@click.argument("paths", metavar="FILE|DIR|-...", nargs=-1)
@click.option(
    "-k",
    "--kustomize",
    "built",
    multiple=True,
    metavar="DIR",
    help="Build this kustomization, as kubectl does, and check the result. Repeatable.",
)
@click.option(
    "--exclude",
    multiple=True,
    metavar="GLOB",
    help="Leave out the files and folders whose path ends like this. Repeatable.",
)
@options.output("table", "json", "yaml", "sarif")
@click.option(
    "--explain", is_flag=True, help="Show which nodes were ruled out, and the arithmetic."
)
@click.option(
    "--strict", is_flag=True, help="Exit with 1 on a warning, or if something was not checked."
)
@click.option("-q", "--quiet", is_flag=True, help="Show only problems.")
@click.option(
    "-n",
    "--namespace",
    type=options.namespace_name,
    metavar="NAME",
    help="For manifests that name none; by default, as for kubectl.",
)
@click.option(
    "--no-room", is_flag=True, help="Do not read the running pods to see if nodes are full."
)
@options.node_memory
@options.cluster
@click.pass_context
def command(
    ctx: click.Context,
    /,
    paths: tuple[str, ...],
    built: tuple[str, ...],
    exclude: tuple[str, ...],
    output: str,
    explain: bool,
    strict: bool,
    quiet: bool,
    namespace: str | None,
    no_room: bool,
    **where: Any,
) -> None:
    """Show what would happen to the pods in these manifests, in enforce mode.

    \b
    Examples:
      podfit check web.yaml --node-memory 16Gi
      podfit check manifests/ --snapshot cluster.json --strict
      podfit check -k overlays/prod --quiet
      helm template shop ./chart -n shop | podfit check - -n shop --explain

    Exit status: 0 if all are admitted, 1 if one would be rejected, 2 for bad input.
    """
    if not paths and not built:
        raise click.UsageError("give a file, a folder, - for stdin, or -k and a folder")
    # Parsing makes millions of objects and no cycles, so the garbage collector would find nothing.
    gc.disable()
    ctx.call_on_close(gc.enable)
    ctx.call_on_close(gc.freeze)  # or it would still look through them all as the program ends
    manifests = Manifests(paths, built, exclude, keep_documents=output == "yaml")
    results = []
    if manifests.workloads:
        results = asyncio.run(
            _check(manifests, ClusterReader(**where), namespace, explain, no_room)
        )

    if output == "table":
        show_lines(formats.table_lines(results, manifests, quiet=quiet))
    elif output == "json":
        show_json(formats.as_json(results, manifests, quiet=quiet))
    elif output == "sarif":
        show_json(as_sarif(results, manifests))
    else:
        click.echo(formats.as_yaml(results, manifests), nl=False)
        for line in (*formats.finding_lines(results), *formats.unchecked_lines(manifests)):
            note(line)
        if any(result.by_size.for_binding for result in results):
            note("limits that depend on the pod's node are left out, for podfit to set")

    for error in manifests.errors:
        complain(error)
    if manifests.errors:
        ctx.exit(2)
    if not results and not manifests.unchecked:
        note(f"found no pod or workload to check in {', '.join(paths + built)}")
    warned = not results or bool(manifests.unchecked) or any(result.findings for result in results)
    ctx.exit(int(not all(result.allowed for result in results) or (strict and warned)))


async def _check(
    manifests: Manifests, reader: ClusterReader, namespace: str | None, explain: bool, no_room: bool
) -> list[Result]:
    async with reader:
        await reader.load(*kinds.DECISIVE)
        namespace = namespace or reader.source.default_namespace
        for kind, wire in manifests.related:
            _apply(reader.inventory, kind, wire, namespace)
        cluster = enforcing(reader.cluster())
        loads = None if no_room else await reader.loads()
    free_capacity = FreeCapacity(cluster.index, loads) if loads else None

    results = []
    with progress("checking workloads") as advance:
        for workload in manifests.workloads:
            try:
                results.append(judge(workload, namespace, cluster, free_capacity, explain=explain))
            except InputError as error:
                manifests.errors.append(error)
            advance()
    # By themselves, the helpers of a resource's main container must not make it look admitted.
    return [each for each in results if each.findings or not each.workload.helper]


def _apply(inventory: Inventory, kind: AnyKind, wire: Object, namespace: str) -> None:
    """Add an object from the input, as `kubectl apply` would."""
    cluster_wide = kind in (kinds.NAMESPACES, kinds.RUNTIME_CLASSES)
    wire.metadata.namespace = "" if cluster_wide else wire.metadata.namespace or namespace
    fact = kind.read(wire)
    if kind is kinds.NAMESPACES and (live := inventory[kinds.NAMESPACES].get(key_of(wire))):
        # Labels that the manifest does not mention stay as they are.
        stated = asdict(fact or Namespace())
        fact = replace(live, **{name: each for name, each in stated.items() if each is not None})
    inventory.put(kind, key_of(wire), fact)
