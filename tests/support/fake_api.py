"""An API server in this process, for what a real one cannot give a test: faults, and fast time."""

import asyncio
import json
from collections import defaultdict

from aiohttp import web

from webhook.objects import kinds


class FakeApi:
    def __init__(self):
        self.faults = {}  # by plural: an HTTP status, or "silent"
        self.calls = defaultdict(list)  # by plural: "list" or "watch"
        self.events = []
        self._objects = defaultdict(dict)
        self._history = defaultdict(list)
        self._watchers = defaultdict(set)
        self.app = web.Application()
        self.app.router.add_route("*", "/{path:.*}", self._handle)

    def put(self, *things):
        for thing in things:
            plural = self._plural(thing)
            self._objects[plural][thing["metadata"]["name"]] = thing
            self.send(plural, "MODIFIED", thing)

    def delete(self, thing, *, unseen=False):
        plural = self._plural(thing)
        del self._objects[plural][thing["metadata"]["name"]]
        if not unseen:
            self.send(plural, "DELETED", thing)

    def send(self, plural, type, thing):
        history = self._history[plural]
        metadata = thing.get("metadata", {}) | {"resourceVersion": str(len(history) + 1)}
        history.append({"type": type, "object": thing | {"metadata": metadata}})
        for queue in self._watchers[plural]:
            queue.put_nowait(history[-1])

    def kubeconfig(self, folder, server):
        content = {
            "clusters": [
                {"name": "fake", "cluster": {"server": str(server.make_url("")).rstrip("/")}}
            ],
            "users": [{"name": "fake", "user": {"token": "none"}}],
            "contexts": [{"name": "fake", "context": {"cluster": "fake", "user": "fake"}}],
            "current-context": "fake",
        }
        (folder / "kubeconfig").write_text(json.dumps(content))
        return str(folder / "kubeconfig")

    @staticmethod
    def _plural(thing):
        return next(kind.plural for kind in kinds.DECISIVE if kind.kind == thing["kind"])

    async def _handle(self, request):
        plural = request.path.rpartition("/")[2]
        if plural == "version":
            return web.json_response({"major": "1", "minor": "34+"})
        if request.method == "POST":
            self.events += [await request.json()] * (plural == "events")
            return web.json_response({})
        self.calls[plural].append("watch" if "watch" in request.query else "list")
        fault = self.faults.get(plural)
        if isinstance(fault, int):
            return web.json_response({}, status=fault, headers={"Retry-After": "1"})
        name = request.query.get("fieldSelector", "").partition("=")[2]
        if "watch" not in request.query:
            items = [each for key, each in self._objects[plural].items() if name in ("", key)]
            return web.json_response(
                {"metadata": {"resourceVersion": str(len(self._history[plural]))}, "items": items}
            )
        return await self._watch(request, plural, name)

    async def _watch(self, request, plural, name):
        response, queue = web.StreamResponse(), asyncio.Queue()
        for event in self._history[plural][int(request.query["resourceVersion"]) :]:
            queue.put_nowait(event)
        self._watchers[plural].add(queue)
        await response.prepare(request)
        try:
            async with asyncio.timeout(int(request.query["timeoutSeconds"])):
                while event := await queue.get():
                    wanted = not name or event["object"]["metadata"]["name"] == name
                    if wanted and not self.faults.get(plural):
                        await response.write(json.dumps(event).encode() + b"\n")
        except TimeoutError:
            while self.faults.get(plural) == "silent":
                await asyncio.sleep(1)
        finally:
            self._watchers[plural].remove(queue)
        return response
