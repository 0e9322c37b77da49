"""The plain HTTP paths: /metrics, /healthz and /readyz."""

from aiohttp import web
from prometheus_client import (
    CONTENT_TYPE_PLAIN_0_0_4,
    CollectorRegistry,
    ProcessCollector,
    generate_latest,
)
from prometheus_client.registry import Collector


def registry_of(*collectors: Collector) -> CollectorRegistry:
    registry = CollectorRegistry()
    for collector in (*collectors, ProcessCollector(registry=None)):
        registry.register(collector)
    return registry


class Probes:
    def __init__(self, registry: CollectorRegistry) -> None:
        self.not_ready: str | None = "starting"
        self.unhealthy: str | None = None
        self.registry = registry

    async def handle(self, request: web.BaseRequest) -> web.Response:
        if request.path == "/metrics":
            headers = {"Content-Type": CONTENT_TYPE_PLAIN_0_0_4}
            return web.Response(body=generate_latest(self.registry), headers=headers)
        if request.path == "/healthz":
            trouble = self.unhealthy
        elif request.path == "/readyz":
            trouble = self.unhealthy or self.not_ready
        else:
            return web.Response(status=404, text="try /metrics, /healthz or /readyz\n")
        return web.Response(status=503 if trouble else 200, text=f"{trouble or 'ok'}\n")
