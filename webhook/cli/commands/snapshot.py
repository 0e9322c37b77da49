"""`podfit snapshot`: a file that stands in for the cluster."""

import asyncio
import shutil
import sys
import tempfile
from collections.abc import AsyncIterator
from contextlib import suppress
from datetime import UTC, datetime
from typing import IO, Any

import click
import msgspec
import yaml

from policies.cluster import RESIZES_SINCE
from policies.context import MIRROR_ANNOTATION
from policies.modes import POLICIES
from policies.parsing import read_choice
from policies.pod import MODE_LABEL, NODE_MEMORY_ANNOTATION, POLICY_ANNOTATION, SIZED_ANNOTATION
from policies.sizing.draft import VPA_ANNOTATION
from webhook.cache.reader import ClusterReader
from webhook.cli import options
from webhook.errors import ApiError
from webhook.files.text import escaped
from webhook.objects import kinds
from webhook.objects.config_maps import POLICY_NAME, PolicyObject
from webhook.objects.kind import AnyKind
from webhook.objects.kinds import NOTE, PODS
from webhook.objects.meta import Metadata, Object
from webhook.objects.pods import NO_ENV, read_pod
from webhook.objects.snapshot_notes import Note
from webhook.objects.stored_pods import LIMIT_RANGER_ANNOTATION, StoredPod
from webhook.runtime.console import note, progress

_READ_ANNOTATIONS = (
    *(POLICY_ANNOTATION, NODE_MEMORY_ANNOTATION, SIZED_ANNOTATION, MODE_LABEL),
    *(MIRROR_ANNOTATION, LIMIT_RANGER_ANNOTATION, VPA_ANNOTATION),
)


@click.command()
@options.output("json", "yaml")
@click.option(
    "--no-pods", is_flag=True, help="Leave out pods and working sets; `check` needs neither."
)
@options.cluster
def command(output: str, no_pods: bool, **where: Any) -> None:
    """Print all that podfit reads from the cluster, for --snapshot.

    It holds names, labels and sizes, but no env, commands, images or other tools' annotations.

    \b
    Examples:
      podfit snapshot > cluster.json
      podfit snapshot --no-pods --context staging > ci/cluster.json
    """
    # Nothing is printed until all is read, so that a failure cannot leave half a snapshot.
    with tempfile.TemporaryFile("w+", encoding="utf-8") as file:
        asyncio.run(
            _write(ClusterReader(**where), file, output, kinds.DECISIVE if no_pods else kinds.EVERY)
        )
        file.seek(0)
        shutil.copyfileobj(file, sys.stdout)


async def _write(
    reader: ClusterReader, file: IO[str], output: str, wanted: tuple[AnyKind, ...]
) -> None:
    as_json = output == "json"
    file.write('{"apiVersion": "v1", "kind": "List", "items": [' if as_json else "")
    separator = "\n"
    with progress("reading the cluster") as advance:
        async for kind, wire in _objects(reader, wanted):
            # A version changes with every heartbeat, and would clutter a diff of two snapshots.
            wire.metadata.resource_version = wire.metadata.uid = ""
            fields = msgspec.json.decode(msgspec.json.encode(wire))
            item = {"apiVersion": kind.api_version, "kind": kind.kind, **fields}
            if as_json:
                file.write(separator + escaped(msgspec.json.encode(item).decode()))
                separator = ",\n"
            else:
                yaml.dump(item, file, yaml.CSafeDumper, explicit_start=True, sort_keys=False)
            advance()
    file.write("\n]}\n" if as_json else "")


async def _objects(
    reader: ClusterReader, wanted: tuple[AnyKind, ...]
) -> AsyncIterator[tuple[AnyKind, Object]]:
    async with reader:
        home = reader.inventory.own_namespace
        if reader.policy_file:
            policy = reader.policy()
            policy.settings()
            data = {
                key: value if isinstance(value, str) else msgspec.json.encode(value).decode()
                for key, value in policy.data.items()
            }
            yield kinds.POLICY, PolicyObject(Metadata(POLICY_NAME, home), data)
            wanted = tuple(kind for kind in wanted if kind is not kinds.POLICY)
        for kind in wanted:
            try:
                async for wire in reader.objects(kind):
                    yield kind, _without_secrets(wire) if kind is PODS else wire
            except ApiError as error:
                if kind is not PODS or error.status != 403:
                    raise
                note(f"going on without the running pods, since {error}")
        own = Note(
            Metadata("podfit"),
            taken_at=reader.inventory.taken_at or datetime.now(UTC).replace(microsecond=0),
            podfit_namespace=home,
            autoscaler_unknown=reader.inventory.autoscaler_suspected,
            cannot_resize=reader.version < RESIZES_SINCE,
            kubernetes_version=".".join(map(str, reader.version)),
        )
        yield NOTE, own


def _without_secrets(pod: StoredPod) -> StoredPod:
    """The structs leave out all that podfit does not read, except for what this removes."""
    # Only a resize's managed fields matter. The others name every env variable.
    resizes = [each for each in pod.metadata.managed_fields or () if each.subresource == "resize"]
    pod.metadata.managed_fields = resizes or None
    annotations = pod.metadata.annotations or {}
    kept = {key: annotations[key] for key in _READ_ANNOTATIONS if key in annotations}
    with suppress(ValueError):
        # A policy chosen by env means the same as the annotation.
        kept.setdefault(POLICY_ANNOTATION, read_choice(read_pod(pod).env_policy or "", POLICIES))
    pod.metadata.annotations = kept or None
    for container in pod.spec.all_containers:
        container.env = NO_ENV
    return pod
