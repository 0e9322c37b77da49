"""`podfit head-room`: keep each node's offer up to date, or take the offers off."""

from typing import Any

import click
import uvloop

from policies.pod import HEAD_ROOM
from policies.text import count
from webhook.cli import flags
from webhook.cli.commands import controller
from webhook.client.api import Api
from webhook.controller.head_room.offering import remove_offers


@click.command()
@flags.controller
@click.option("--remove", is_flag=True, help="Take the resource off every node, and exit.")
def command(remove: bool, **given: Any) -> None:
    """Keep each node's offer of podfit.io/head-room up to date. It needs metrics-server.

    A pod that asks for head room starts only on a node where that much memory is really free.

    \b
    Examples:
      podfit head-room --node-selector pool=batch
      podfit head-room --remove
    """
    if remove:
        removed = uvloop.run(remove_offers(Api(given["kubeconfig"], given["context"])))
        click.echo(f"{HEAD_ROOM} removed from {count(removed, 'node')}")
    else:
        controller.run(limits=False, head_room=True, **given)
