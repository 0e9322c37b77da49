"""What the control plane cannot supply: kube-proxy, network faults, and other people's webhooks."""

import asyncio
import base64
import copy
import json
import ssl
import threading
from contextlib import suppress

import aiohttp
import jsonpatch
from aiohttp import web

from policies.quantity import GIB, parse, spell
from tests.support.builders import container, containers_of, pod
from tests.support.programs import eventually, free_port


class Background:
    """An asyncio server on a thread of its own."""

    def __enter__(self):
        self.port = free_port()
        self.url = f"https://127.0.0.1:{self.port}"
        started = threading.Event()

        async def main():
            self._loop, self._stop = asyncio.get_running_loop(), asyncio.Event()
            close = await self.listen()
            started.set()
            await self._stop.wait()
            await close()

        self._thread = threading.Thread(target=asyncio.run, args=[main()], daemon=True)
        self._thread.start()
        assert started.wait(10)
        return self

    def __exit__(self, *_):
        self._loop.call_soon_threadsafe(self._stop.set)
        self._thread.join(10)


class Balancer(Background):
    """Like kube-proxy: each new connection goes to the next of the ports that are ready."""

    def __init__(self):
        self.ports = []
        self.connections = 0
        self._open = set()

    def cut_connections(self):
        """Have the caller hang up, and wait until it has, so that no request can race that."""
        for writer in list(self._open):
            self._loop.call_soon_threadsafe(writer.write_eof)
        eventually(lambda: not self._open)

    async def listen(self):
        server = await asyncio.start_server(self._connect, "127.0.0.1", self.port)

        async def close():
            server.close()

        return close

    async def _connect(self, reader, writer):
        self.connections += 1
        self._open.add(writer)
        with suppress(OSError, RuntimeError, ZeroDivisionError, asyncio.CancelledError):
            port = self.ports[self.connections % len(self.ports)]
            far_reader, far_writer = await asyncio.open_connection("127.0.0.1", port)
            await asyncio.gather(self._pipe(reader, far_writer), self._pipe(far_reader, writer))
        writer.close()
        self._open.remove(writer)

    @staticmethod
    async def _pipe(reader, writer):
        try:
            while data := await reader.read(65536):
                writer.write(data)
        finally:
            writer.close()


class _Https(Background):
    def __init__(self, plane):
        self._plane = plane

    async def listen(self):
        tls = ssl.create_default_context(ssl.Purpose.CLIENT_AUTH)
        tls.load_cert_chain(self._plane.cert, self._plane.key)
        runner = web.ServerRunner(
            web.Server(self.handle, handler_cancellation=True), shutdown_timeout=0.1
        )
        await runner.setup()
        await web.TCPSite(runner, "127.0.0.1", self.port, ssl_context=tls).start()
        return runner.cleanup


class FaultyApi(_Https):
    """The real API server, but for one path: `fault` is None, "silent", 410, "slow" or a status."""

    def __init__(self, plane, path):
        super().__init__(plane)
        self.path, self.fault, self.delay = path, None, 3600
        self.calls = []  # "list" or "watch", for that path

    async def handle(self, request):
        ours, watching = request.path == self.path, "watch" in request.query
        if ours:
            self.calls.append("watch" if watching else "list")
            if self.fault == "slow":
                await asyncio.sleep(self.delay)
            if self.fault in (403, 429, 500):
                return web.json_response({}, status=self.fault, headers={"Retry-After": "1"})
        headers = {
            k: v for k, v in request.headers.items() if k in ("Authorization", "Content-Type")
        }
        url, body = self._plane.url + request.path_qs, await request.read()
        trust = ssl.create_default_context(cafile=self._plane.ca)
        with suppress(aiohttp.ClientError):
            async with aiohttp.ClientSession() as session:
                far = await session.request(
                    request.method, url, headers=headers, data=body, ssl=trust
                )
                response = web.StreamResponse(status=far.status)
                await response.prepare(request)
                await self._relay(far, response, faulty=ours and watching)
                return response
        return web.Response(status=502)

    async def _relay(self, far, response, faulty):
        while not far.content.at_eof():
            data = b""
            with suppress(TimeoutError):
                data = await asyncio.wait_for(far.content.readany(), 0.05)
            if faulty and self.fault:
                if self.fault == "silent":
                    self.fault = None
                    await asyncio.sleep(3600)
                if self.fault == 410:
                    self.fault = None
                    expired = {"kind": "Status", "code": 410, "message": "too old resource version"}
                    await response.write(
                        json.dumps({"type": "ERROR", "object": expired}).encode() + b"\n"
                    )
                return
            if data:
                await response.write(data)


class OtherWebhook(_Https):
    """A mutating webhook that does what the pod's annotation `later`, or `earlier`, says."""

    def __init__(self, plane, turn="later", **options):
        super().__init__(plane)
        self._options = options
        self._turn = turn
        self._name = {"earlier": "a-before-podfit", "later": "z-after-podfit"}[turn]

    def __enter__(self):
        super().__enter__()
        rule = {
            "apiGroups": [""],
            "apiVersions": ["v1"],
            "resources": ["pods"],
            "operations": ["CREATE"],
        }
        bundle = base64.b64encode(self._plane.ca.read_bytes()).decode()
        webhook = {
            "name": f"{self._turn}.example.com",
            "clientConfig": {"url": self.url, "caBundle": bundle},
            "rules": [rule],
            "sideEffects": "None",
            "admissionReviewVersions": ["v1"],
            **self._options,
        }
        self._plane.create(
            {
                "apiVersion": "admissionregistration.k8s.io/v1",
                "kind": "MutatingWebhookConfiguration",
                "metadata": {"name": self._name},
                "webhooks": [webhook],
            }
        )
        return self

    def __exit__(self, *_):
        self._plane.delete(
            f"/apis/admissionregistration.k8s.io/v1/mutatingwebhookconfigurations/{self._name}"
        )
        # The API server goes on calling a webhook for a moment after it is deleted. podfit may have
        # stopped by now, and is not called for kube-system.
        marked = pod(annotations={self._turn: "selector=a"})
        eventually(
            lambda: (
                "nodeSelector"
                not in self._plane.submit(marked, "kube-system", dry_run=True).body["spec"]
            )
        )
        super().__exit__()

    async def handle(self, request):
        review = await request.json()
        asked = review.pop("request")
        before = asked["object"]
        after = change(before, before["metadata"].get("annotations", {}).get(self._turn, ""))
        patch = base64.b64encode(jsonpatch.make_patch(before, after).to_string().encode()).decode()
        response = {"uid": asked["uid"], "allowed": True, "patchType": "JSONPatch", "patch": patch}
        return web.json_response({**review, "response": response})


def change(pod, instruction):
    """What mutators do: `sidecar=128Mi`, `requests=8Gi`, `limits=1Gi`, `selector=a` and more."""
    pod = copy.deepcopy(pod)
    action, _, value = instruction.partition("=")
    spec = pod["spec"]
    if action == "sidecar":
        spec["containers"].insert(0, container("mesh", value or None))
    elif action in ("requests", "limits"):
        containers_of(pod)[-1]["resources"].setdefault(action, {})["memory"] = value
    elif action == "selector":
        spec["nodeSelector"] = {"pool": value}
    elif action == "vpa":
        scale(spec["containers"][-1]["resources"], value)
        annotations = pod["metadata"].setdefault("annotations", {})
        annotations["vpaObservedContainers"] = spec["containers"][-1]["name"]
    elif action == "override":
        # OpenShift's ClusterResourceOverride: half of the limit, and half a core for each GiB.
        for resources in (each["resources"] for each in spec["containers"]):
            if limit := parse(resources.get("limits", {}).get("memory")):
                resources["requests"] = {
                    "memory": spell(limit // 2),
                    "cpu": f"{limit * 500 // GIB}m",
                }
    elif action == "pod":
        spec["resources"] = {"limits": {"memory": value}}
    return pod


def scale(resources, request):
    """As VPA does: the limit moves in proportion, or equals the request if that was 0."""
    old = parse(resources.setdefault("requests", {}).get("memory"))
    resources["requests"]["memory"] = request
    if limit := parse(resources.get("limits", {}).get("memory")):
        scaled = limit * parse(request) // old if old else parse(request)
        resources["limits"]["memory"] = spell(scaled)
