"""`podfit head-room`: keep each node's offer up to date, or take the offers off."""

from datetime import timedelta

import click
import uvloop

from policies.head_room import SAMPLE_SECONDS
from policies.pod import HEAD_ROOM
from policies.text import count
from webhook.cli import flags
from webhook.cli.flags import flag
from webhook.client.api import Api
from webhook.controller import process
from webhook.controller.head_room.controller import Controller, remove_offers
from webhook.runtime import logs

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
@flags.in_cluster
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
        click.echo(f"{HEAD_ROOM} removed from {count(uvloop.run(remove_offers(api)), 'node')}")
    else:
        logs.configure()
        controller = Controller(api, namespace, interval.total_seconds(), settle.total_seconds())
        uvloop.run(process.run(api, controller, host, metrics_port))
