"""`podfit controller`: count containers, repair what the webhook missed, and offer head room."""

from typing import Any

import click
import uvloop

from webhook.cli import flags
from webhook.client.api import Api
from webhook.controller import process
from webhook.runtime import logs


@click.command()
@flags.flag("--head-room", is_flag=True, help="Also do what `podfit head-room` does.")
@flags.require_policy
@flags.controller
def command(**given: Any) -> None:
    """Count the containers that a limit bounds, and resize new pods that the webhook missed.

    It never restarts, evicts or deletes a pod. Older pods are for `podfit fix`.

    \b
    Examples:
      podfit controller --metrics-port 8080
      podfit controller --head-room --node-selector pool=batch
    """
    run(limits=True, **given)


def run(
    kubeconfig: str | None, context: str | None, host: str, metrics_port: int | None, **options: Any
) -> None:
    logs.configure()
    uvloop.run(
        process.run(Api(kubeconfig, context), process.Options(**options), host, metrics_port)
    )
