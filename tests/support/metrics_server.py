"""A stand-in for metrics-server, which neither Debian nor conda-forge has.

The real API server reaches it through an APIService, so RBAC and aggregation are real.
"""

import asyncio
from datetime import UTC, datetime

from aiohttp import web

from tests.support.programs import eventually
from tests.support.stand_ins import _Https

_VERSION = "metrics.k8s.io/v1beta1"
NODES_PATH = f"/apis/{_VERSION}/nodes"
_API_SERVICE = "/apis/apiregistration.k8s.io/v1/apiservices/v1beta1.metrics.k8s.io"
_SERVICE = "/api/v1/namespaces/kube-system/services/metrics-server"


def node_metrics(name, memory, taken=None):
    return {
        "kind": "NodeMetrics",
        "metadata": {"name": name},
        "timestamp": taken or datetime.now(UTC).isoformat(),
        "window": "15s",
        "usage": {"memory": str(memory)},
    }


class MetricsServer(_Https):
    def __init__(self, plane, read):
        """`read` returns the items of a list of NodeMetrics. It may block."""
        super().__init__(plane)
        self.read = read

    def __enter__(self):
        super().__enter__()
        where = {"name": "metrics-server", "namespace": "kube-system"}
        outside = {"type": "ExternalName", "externalName": "localhost"}
        self._plane.create(
            {"apiVersion": "v1", "kind": "Service", "metadata": where, "spec": outside}
        )
        spec = {
            "group": "metrics.k8s.io",
            "version": "v1beta1",
            "service": {**where, "port": self.port},
            "insecureSkipTLSVerify": True,
            "groupPriorityMinimum": 100,
            "versionPriority": 100,
        }
        folder, _, name = _API_SERVICE.rpartition("/")
        assert self._plane.call("POST", folder, {"metadata": {"name": name}, "spec": spec}).ok
        eventually(lambda: self._plane.session.get(self._plane.url + NODES_PATH).ok)
        return self

    def __exit__(self, *_):
        self._plane.delete(_API_SERVICE)
        self._plane.delete(_SERVICE)
        super().__exit__()

    async def handle(self, request):
        if request.path == NODES_PATH:
            items = await asyncio.to_thread(self.read)
            return web.json_response(
                {"apiVersion": _VERSION, "kind": "NodeMetricsList", "items": items}
            )
        if request.path == f"/apis/{_VERSION}":
            nodes = {"name": "nodes", "kind": "NodeMetrics", "namespaced": False, "verbs": ["list"]}
            return web.json_response(
                {"kind": "APIResourceList", "groupVersion": _VERSION, "resources": [nodes]}
            )
        return web.Response(status=404)
