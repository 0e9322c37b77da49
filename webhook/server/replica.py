"""The life of a replica: start in order, run the background jobs, and drain on the way out."""

import asyncio
import gc
from collections.abc import Mapping
from contextlib import AsyncExitStack, suppress
from dataclasses import dataclass
from typing import Any, Self

from msgspec.structs import replace

from certs.context import ReloadingContext
from policies.cluster import RESIZES_SINCE
from webhook.admission.dispatch import Dispatcher
from webhook.cache.live import ClusterCache, Job
from webhook.cache.view import View
from webhook.client import discovery
from webhook.client.api import Api
from webhook.client.backoff import until_answered
from webhook.client.watch import Watch
from webhook.metrics.state import State
from webhook.metrics.traffic import Traffic
from webhook.objects.kinds import CONFIGURATIONS, SECRET
from webhook.registration.configurations import Registration
from webhook.registration.reconciler import CertificateReconciler
from webhook.runtime import logs
from webhook.runtime.listener import Listener
from webhook.runtime.probes import Probes, registry_of
from webhook.server.admissions import BODY_SECONDS, Admissions
from webhook.version import __version__

# After this long with no request, we take it that none is on its way over an open connection.
_QUIET_SECONDS = 0.25


@dataclass(frozen=True)
class Address:
    host: str = "127.0.0.1"
    port: int = 0
    metrics_port: int = 0


@dataclass(frozen=True)
class InCluster:
    """What a replica has in a cluster, and lacks when it serves from a snapshot."""

    api: Api
    cache: ClusterCache
    registration: Registration
    registers: bool
    register_delay: float
    owns_secret: bool


class Replica:
    def __init__(
        self,
        view: View,
        reconciler: CertificateReconciler,
        address: Address,
        cluster: InCluster | None = None,
    ) -> None:
        self._cluster = cluster
        self.address = address
        self._view = view
        self._reconciler = reconciler
        self._traffic = Traffic()
        self._watches: list[Watch[Any, Any]] = []
        self._admissions = Admissions(
            Dispatcher(view, self._traffic, cluster.api if cluster else None), self._traffic
        )
        self._secure = Listener(self._admissions.handle)
        state = State(view, reconciler, self._watches, lambda: self._secure.dropped)
        self.probes = Probes(registry_of(self._traffic, state))
        self._plain = Listener(self.probes.handle)
        self._tasks: list[asyncio.Task[None]] = []
        self._cleanup = AsyncExitStack()

    async def __aenter__(self) -> Self:
        """Answer probes from the start, however long the rest takes."""
        host, port = self.address.host, self.address.port
        self.address = Address(host, port, await self._plain.start(host, self.address.metrics_port))
        self._cleanup.push_async_callback(self._plain.close)
        return self

    async def __aexit__(self, *_: object) -> None:
        for task in self._tasks:
            task.cancel()
        await asyncio.gather(*self._tasks, return_exceptions=True)
        await self._cleanup.aclose()

    async def run(self, stop: asyncio.Event, shutdown_delay: float) -> None:
        """Serve until told to stop, which may come before the start is complete."""
        starting, stopping = asyncio.create_task(self.start()), asyncio.create_task(stop.wait())
        await asyncio.wait([starting, stopping], return_when=asyncio.FIRST_COMPLETED)
        starting.cancel()
        with suppress(asyncio.CancelledError):
            await starting
        await stopping
        await self._drain(shutdown_delay)

    async def start(self) -> None:
        """Fill the cache, then listen, and only then have the API server call us."""
        cluster = self._cluster
        self.probes.not_ready = "waiting for a certificate"
        tls = await self._reconciler.start()
        if cluster:
            self.probes.not_ready = "waiting for the API server's lists; see the log"
            await self._fill_cache(cluster)
            await self._prepare_binding(cluster)
        await self._listen(tls)
        if cluster and cluster.registers:
            await self._register(cluster)
        self.probes.not_ready = None

    async def _fill_cache(self, cluster: InCluster) -> None:
        self._follow(*cluster.cache.watches.values())
        self._spawn(cluster.cache.jobs())
        if cluster.owns_secret:
            namespace = cluster.registration.namespace
            self._follow(self._reconciler.watch(cluster.api, SECRET, namespace))
        await cluster.cache.ready.wait()

    async def _prepare_binding(self, cluster: InCluster) -> None:
        api, registration = cluster.api, cluster.registration
        version = await until_answered("discovery", lambda: discovery.version_of(api))
        if version < RESIZES_SINCE and not registration.no_bind:
            logs.info("limits are not sized at binding", cause="that needs Kubernetes 1.34")
            registration.no_bind = True
        if not registration.no_bind:
            username = await until_answered("discovery", lambda: discovery.own_username(api))
            registration.own_username = self._view.own_username = username
        can_resize = not registration.no_bind
        self._view.cluster = replace(self._view.cluster, version=version, can_resize=can_resize)

    async def _register(self, cluster: InCluster) -> None:
        if cluster.register_delay:
            self.probes.not_ready = None
            await asyncio.sleep(cluster.register_delay)
        await self._reconciler.register(cluster.api, cluster.registration)
        self._follow(*(self._reconciler.watch(cluster.api, kind) for kind in CONFIGURATIONS))

    def _spawn(self, jobs: Mapping[str, Job]) -> None:
        for name, job in jobs.items():
            task = asyncio.create_task(job(), name=name)
            task.add_done_callback(self._job_ended)
            self._tasks.append(task)

    def _follow(self, *watches: Watch[Any, Any]) -> None:
        self._watches += watches
        self._spawn({f"watch {watch.kind.resource}": watch.run for watch in watches})

    def _job_ended(self, task: asyncio.Task[None]) -> None:
        """Jobs run for ever. Without one the cache may freeze, so the kubelet must restart us."""
        if not task.cancelled():
            logs.error("background task died", task.exception(), task=task.get_name())
            self.probes.unhealthy = f"background task died: {task.get_name()}"
            self._view.abandoned = True
            self._view.cluster = replace(self._view.cluster, stale=True)

    async def _listen(self, tls: ReloadingContext) -> None:
        self._spawn({"certificates": self._reconciler.run})
        host, metrics_port = self.address.host, self.address.metrics_port
        port = await self._secure.start(host, self.address.port, tls.listening)
        self._cleanup.push_async_callback(self._secure.close)
        self.address = Address(host, port, metrics_port)
        # What exists now is never freed, and a collection that walks it would stall requests.
        gc.collect()
        gc.freeze()
        logs.info("serving", version=__version__, host=host, port=port, metrics_port=metrics_port)

    async def _drain(self, delay: float) -> None:
        """Fail readiness, but keep answering until callers have had time to go elsewhere."""
        was_ready = self.probes.not_ready is None
        self.probes.not_ready = "shutting down"
        self._admissions.draining = True
        logs.info("shutting down", delay_seconds=delay if was_ready else 0)
        if was_ready:
            await asyncio.sleep(delay)
        await self._secure.stop_accepting()
        with suppress(TimeoutError):
            async with asyncio.timeout(BODY_SECONDS):
                seen = None
                while self._traffic.in_flight or seen != self._admissions.requests_seen:
                    seen = self._admissions.requests_seen
                    await asyncio.sleep(_QUIET_SECONDS)
