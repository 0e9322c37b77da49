"""The controller's life: probes first, then its work, until it is told to stop."""

import asyncio
from contextlib import AsyncExitStack

from webhook.client.api import Api
from webhook.controller.head_room.controller import Controller
from webhook.controller.head_room.metrics import HeadRoomMetrics
from webhook.runtime.listener import Listener
from webhook.runtime.probes import Probes, registry_of
from webhook.runtime.signals import stop_signal


async def run(api: Api, controller: Controller, host: str, port: int | None) -> None:
    async with AsyncExitStack() as stack:
        await stack.enter_async_context(api)
        probes = Probes(registry_of(HeadRoomMetrics(controller)))
        probes.not_ready = "waiting for the API server's lists; see the log"
        if port:
            listener = Listener(probes.handle)
            await listener.start(host, port)
            stack.push_async_callback(listener.close)

        def ready() -> None:
            probes.not_ready = None

        stop = stop_signal()
        async with asyncio.TaskGroup() as tasks:
            running = tasks.create_task(controller.run(ready))
            await stop.wait()
            running.cancel()
