"""`podfit demo`: the real server on a sample cluster, called as an API server would call it."""

import asyncio
import base64
import logging
import ssl
import uuid
from collections.abc import Iterator
from datetime import timedelta
from pathlib import Path
from typing import Any

import aiohttp
import click
import msgspec

from certs.rotation import Lifetimes
from policies.cluster import Cluster
from policies.context import Request
from policies.decide import size_for_node
from policies.nodes.node import Node
from policies.pod import Pod
from webhook.admission.response import Operation
from webhook.cache.reader import ClusterReader
from webhook.cli import options
from webhook.cli.commands.nodes.formats import as_json, picture
from webhook.cli.commands.nodes.groups import group_nodes
from webhook.cli.output.containers import change_lines, container_json
from webhook.cli.output.terminal import paint, paragraph, show_json, show_lines, verdict
from webhook.files.documents import Document, parse
from webhook.files.objects import decode
from webhook.files.rewrite import steps_of, to_yaml, with_values
from webhook.objects.pods import PodObject, read_pod
from webhook.registration.identities import SelfIssued
from webhook.registration.reconciler import CertificateReconciler
from webhook.server.replica import Address, Replica

_SAMPLES = Path(__file__).parent


class _Outcome(msgspec.Struct):
    sent: PodObject
    stored: PodObject
    refusal: str | None
    warnings: list[str]


@click.command()
@options.output("table", "json")
def command(output: str) -> None:
    """Run the HTTPS server on a sample cluster, and send sample pods through it.

    \b
    Examples:
      podfit demo
    """
    logging.disable(logging.INFO)
    asyncio.run(_demo(output))


async def _demo(output: str) -> None:
    async with ClusterReader(snapshot=str(_SAMPLES / "cluster.yaml")) as reader:
        view = await reader.view()
    address, hour = Address(), timedelta(hours=1)
    reconciler = CertificateReconciler(
        SelfIssued([address.host], Lifetimes(hour, hour), client_ca=None)
    )
    async with Replica(view, reconciler, address) as replica:
        await replica.start()
        url = f"https://{address.host}:{replica.address.port}"
        trust = ssl.create_default_context(
            cadata=(await reconciler.start()).identity.ca_bundle.decode()
        )
        async with aiohttp.ClientSession(url, connector=aiohttp.TCPConnector(ssl=trust)) as session:
            pods = parse((_SAMPLES / "pods.yaml").read_text(), "pods.yaml")
            outcomes = [await _admit(session, pod) for pod in pods]

    groups = group_nodes(view.cluster, None, {}, (), each=False)
    policy = view.cluster.settings.policy
    first = outcomes[0].stored
    bound = {group.nodes[0].name: _bound(first, group.nodes[0], view.cluster) for group in groups}
    if output == "json":
        show_json(
            {
                "nodes": as_json(groups, policy),
                "pods": [_outcome_json(each) for each in outcomes],
                "bindings": [
                    {"pod": first.metadata.name, "node": name, "containers": container_json(pod)}
                    for name, pod in bound.items()
                ],
            }
        )
        return
    show_lines(["Where each node's memory goes", "", *picture(groups, policy)])
    show_lines([f"Pods sent to {url}/mutate, then to /validate", ""])
    show_lines(line for outcome in outcomes for line in _outcome_lines(outcome))
    show_lines([f"What {first.metadata.name} gets once the scheduler has chosen its node", ""])
    for name, pod in bound.items():
        show_lines(
            [f"bound to {paint(name, bold=True)}", *change_lines(read_pod(first), pod, 2), ""]
        )
    show_lines(["Try your own:  podfit check YOUR.yaml --node-memory 16Gi"])


def _bound(stored: PodObject, node: Node, cluster: Cluster) -> Pod:
    """The decision of /bind, which itself needs an API server to read and resize the pod."""
    return size_for_node(Request(read_pod(stored)), node, cluster).pod


async def _admit(session: aiohttp.ClientSession, pod: Document) -> _Outcome:
    sizing = await _call(session, "/mutate", pod)
    patch = base64.b64decode(sizing["patch"]) if "patch" in sizing else b"[]"
    operations = msgspec.json.decode(patch, type=list[Operation])
    node = with_values(pod.node, [(steps_of(each.path), each.value) for each in operations])
    (patched,) = parse(to_yaml([node]), pod.source)
    judging = await _call(session, "/validate", patched)
    return _Outcome(
        decode(pod, PodObject),
        decode(patched, PodObject),
        None if judging["allowed"] else judging["status"]["message"],
        sizing.get("warnings", []) + judging.get("warnings", []),
    )


async def _call(session: aiohttp.ClientSession, path: str, pod: Document) -> Any:
    request = {
        "uid": str(uuid.uuid4()),
        "kind": {"group": "", "version": "v1", "kind": "Pod"},
        "namespace": "default",
        "operation": "CREATE",
        "object": pod.data,
    }
    review = {"apiVersion": "admission.k8s.io/v1", "kind": "AdmissionReview", "request": request}
    async with session.post(path, json=review, raise_for_status=True) as response:
        return (await response.json())["response"]


def _outcome_lines(outcome: _Outcome) -> Iterator[str]:
    metadata = outcome.sent.metadata
    word = verdict(allowed=not outcome.refusal, warned=bool(outcome.warnings))
    yield f"{word}  {paint(metadata.name, bold=True)}: {(metadata.annotations or {})['about']}"
    yield from change_lines(read_pod(outcome.sent), read_pod(outcome.stored), indent=2)
    if outcome.refusal:
        yield from paragraph(outcome.refusal, 2, "red")
    else:
        for warning in outcome.warnings:
            yield from paragraph(f"Warning: {warning}", 2, "yellow")
    yield ""


def _outcome_json(outcome: _Outcome) -> object:
    return {
        "name": outcome.sent.metadata.name,
        "allowed": outcome.refusal is None,
        "message": outcome.refusal,
        "warnings": outcome.warnings,
        "containers": container_json(read_pod(outcome.stored)),
    }
