"""`podfit head-room`: keep each node's offer up to date, or take the offers off."""

import asyncio
import signal
from contextlib import AsyncExitStack, suppress
from datetime import timedelta

import click
import uvloop
from prometheus_client import CollectorRegistry, ProcessCollector

from policies.head_room import SAMPLE_SECONDS
from policies.pod import HEAD_ROOM
from policies.text import count
from webhook.cli import flags, options
from webhook.cli.flags import flag
from webhook.client.api import Api
from webhook.client.failures import ApiError
from webhook.controller.head_room.controller import WRITES_A_SECOND, Controller
from webhook.controller.head_room.metrics import HeadRoomMetrics
from webhook.controller.head_room.objects import NODES, write_offer
from webhook.objects.kinds import DEFAULT_NAMESPACE
from webhook.runtime import logs
from webhook.runtime.listener import Listener
from webhook.runtime.probes import Probes

# A sample is already old when it is read, and must stay fresh until the next one comes.
_INTERVALS = timedelta(milliseconds=100), timedelta(seconds=SAMPLE_SECONDS / 3)


def _interval(text: str) -> timedelta:
    least, most = _INTERVALS
    if not least <= flags.duration(text) <= most:
        raise ValueError(f"give {least.microseconds // 1000}ms to {most.seconds}s")
    return flags.duration(text)


@click.command()
@flag(
    "--interval",
    type=_interval,
    default="15s",
    metavar="TIME",
    help="How often to read the nodes' memory use.",
)
@flag(
    "--settle",
    type=flags.duration,
    default="2m",
    metavar="TIME",
    help="How long a pod runs before its real use counts instead of what it asked for.",
)
@flag(
    "--metrics-port",
    type=click.IntRange(1, 65535),
    metavar="N",
    help="Serve /metrics, /healthz and /readyz here.",
)
@flag("--host", default="127.0.0.1", help="Where to serve them; :: is every address.")
@flag(
    "--namespace",
    type=options.namespace_name,
    default=DEFAULT_NAMESPACE,
    metavar="NAME",
    help="Where podfit's ConfigMap is.",
)
@flag("--kubeconfig", metavar="FILE", help="As for kubectl.")
@flag("--context", metavar="NAME", help="As for kubectl.")
@click.option("--remove", is_flag=True, help="Take the resource off every node, and exit.")
def command(
    interval: timedelta,
    settle: timedelta,
    metrics_port: int | None,
    host: str,
    namespace: str,
    kubeconfig: str | None,
    context: str | None,
    remove: bool,
) -> None:
    """Keep each node's offer of podfit.io/head-room up to date. It needs metrics-server.

    A pod that asks for head room starts only on a node where that much memory is really free.

    \b
    Examples:
      podfit head-room --metrics-port 8080
      podfit head-room --remove
    """
    api = Api(kubeconfig, context)
    if remove:
        click.echo(f"{HEAD_ROOM} removed from {count(uvloop.run(_remove(api)), 'node')}")
    else:
        logs.configure()
        controller = Controller(api, namespace, interval.total_seconds(), settle.total_seconds())
        uvloop.run(_run(api, controller, host, metrics_port))


async def _run(api: Api, controller: Controller, host: str, port: int | None) -> None:
    async with AsyncExitStack() as stack:
        await stack.enter_async_context(api)
        registry = CollectorRegistry()
        registry.register(HeadRoomMetrics(controller))
        ProcessCollector(registry=registry)
        probes = Probes(registry)
        probes.not_ready = "waiting for the API server's lists; see the log"
        if port:
            listener = Listener(probes.handle)
            await listener.start(host, port)
            stack.push_async_callback(listener.close)

        def ready() -> None:
            probes.not_ready = None

        running = asyncio.create_task(controller.run(ready))
        for number in (signal.SIGTERM, signal.SIGINT):
            asyncio.get_running_loop().add_signal_handler(number, running.cancel)
        with suppress(asyncio.CancelledError):
            await running


async def _remove(api: Api) -> int:
    async with api:
        names = [
            node.metadata.name
            async for node in api.objects(NODES)
            if HEAD_ROOM in (node.status.capacity or {}) | (node.status.allocatable or {})
        ]
        for name in names:
            try:
                await write_offer(api, name, None)
            except ApiError as error:
                if error.status != 404:
                    raise
            await asyncio.sleep(1 / WRITES_A_SECOND)
    return len(names)
