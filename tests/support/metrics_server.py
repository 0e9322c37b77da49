"""A stand-in for metrics-server, which neither Debian nor conda-forge has.

The real API server reaches it through an APIService, so RBAC and aggregation are real.
"""

import asyncio
import re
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


def pod_metrics(pod, taken=None, **memory):
    """The keywords are the pod's containers."""
    return {
        "kind": "PodMetrics",
        "metadata": {key: pod["metadata"][key] for key in ("name", "namespace")},
        "timestamp": taken or datetime.now(UTC).isoformat(),
        "window": "15s",
        "containers": [{"name": name, "usage": {"memory": used}} for name, used in memory.items()],
    }


class MetricsServer(_Https):
    def __init__(self, plane, read=list, read_pods=list):
        """These return the items of a list of NodeMetrics, and of PodMetrics. They may block."""
        super().__init__(plane)
        self.read, self.read_pods = read, read_pods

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
        if found := re.fullmatch(f"/apis/{_VERSION}(?:/namespaces/([^/]+))?/pods", request.path):
            items = [
                each
                for each in await asyncio.to_thread(self.read_pods)
                if found[1] in (None, each["metadata"]["namespace"])
            ]
            return web.json_response(
                {"apiVersion": _VERSION, "kind": "PodMetricsList", "items": items}
            )
        if request.path == f"/apis/{_VERSION}":
            nodes = {"name": "nodes", "kind": "NodeMetrics", "namespaced": False, "verbs": ["list"]}
            return web.json_response(
                {"kind": "APIResourceList", "groupVersion": _VERSION, "resources": [nodes]}
            )
        return web.Response(status=404)
