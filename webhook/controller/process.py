"""The controller's life: probes first, then its watches and its jobs, until it is told to stop."""

import asyncio
from contextlib import AsyncExitStack
from dataclasses import dataclass

from policies.selectors import Requirement
from webhook.cache.reloading import PolicyReloader
from webhook.client import discovery
from webhook.client.api import Api
from webhook.client.backoff import until_answered
from webhook.controller.census import Census
from webhook.controller.head_room.metrics import HeadRoomMetrics
from webhook.controller.head_room.offering import Offering
from webhook.controller.metrics import ContainerMetrics
from webhook.controller.objects import ALL_PODS, BOOKING_PODS
from webhook.controller.repairs import Repairs
from webhook.controller.watching import Watches
from webhook.errors import UserError
from webhook.runtime import logs
from webhook.runtime.listener import Listener
from webhook.runtime.probes import Probes, registry_of
from webhook.runtime.signals import stop_signal


@dataclass(frozen=True)
class Options:
    namespace: str
    limits: bool  # count containers, and repair those that the webhook missed
    head_room: bool
    require_policy: bool = False
    interval: float = 15
    node_selector: tuple[Requirement, ...] = ()


async def run(api: Api, options: Options, host: str, port: int | None) -> None:
    stop, probes = stop_signal(), Probes(registry_of())
    probes.not_ready = "waiting for the API server's lists; see the log"
    async with api, AsyncExitStack() as stack:
        if port:
            listener = Listener(probes.handle)
            await listener.start(host, port)
            stack.push_async_callback(listener.close)
        working = asyncio.create_task(work(api, options, probes))
        working.add_done_callback(lambda _: stop.set())
        await stop.wait()
        if working.done():
            # A traceback could quote a pod, so the fault goes through the log.
            logs.error("background task died", working.exception())
            raise UserError("the controller failed; see the line above")
        working.cancel()


async def work(api: Api, options: Options, probes: Probes) -> None:
    policy = PolicyReloader(options.namespace if options.require_policy else None)
    pods = ALL_PODS if options.limits else BOOKING_PODS
    watches = Watches(api, options.namespace, policy, pods, options.node_selector)
    jobs = []
    if options.limits:
        version = await until_answered("discovery", lambda: discovery.version_of(api))
        census = Census(watches, version)
        repairs = Repairs(watches, census)
        jobs += [census.run, repairs.run]
        probes.registry.register(ContainerMetrics(watches, census, repairs))
    if options.head_room:
        offering = Offering(watches, options.interval)
        jobs.append(offering.run)
        probes.registry.register(HeadRoomMetrics(watches, offering))

    try:
        async with asyncio.TaskGroup() as tasks:
            for watch in watches.by_kind.values():
                tasks.create_task(watch.run())
            await watches.settle()
            logs.info("watching", nodes=len(watches.nodes), pods=len(watches.pods))
            probes.not_ready = None
            for job in jobs:
                tasks.create_task(job())
    except ExceptionGroup as failures:
        raise failures.exceptions[0] from None
