import asyncio

import pytest

from webhook.controller.process import Options, work
from webhook.runtime.probes import Probes, registry_of


@pytest.fixture
async def start(client, clock):
    """Starts a controller on the fake API server, and returns a function that reads its metrics."""
    tasks = []

    async def started(**options):
        probes = Probes(registry_of())
        tasks.append(asyncio.create_task(work(client, Options("podfit-system", **options), probes)))
        await clock.until(lambda: probes.not_ready is None)
        return lambda name, **labels: probes.registry.get_sample_value(name, labels)

    yield started
    for task in tasks:
        assert not task.done(), task.exception()
        task.cancel()
