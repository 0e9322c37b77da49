"""An API server in this process, for what a real one cannot give a test: faults, and fast time."""

import asyncio
import copy
import json
import re
from collections import defaultdict

import jsonpatch
from aiohttp import web

from webhook.objects import kinds

_PATH = re.compile(
    r"/apis?/(?:[^/]+/)?v\w+(?:/namespaces/([^/]+))?/([^/]+)(?:/([^/]+)(?:/(\w+))?)?"
)


class FakeApi:
    """Objects are kept by plural, which for those of metrics.k8s.io ends in `.metrics`."""

    def __init__(self):
        self.faults = {}  # by plural: an HTTP status, or "silent"
        self.calls = defaultdict(list)  # by plural: "list", "watch", "get" or "patch"
        self.events = []
        # Each is used once, before a PATCH: an HTTP status to answer with, or a function to call.
        self.before_patch = []
        self.patches = []  # the path of each one that was applied
        self.version = "34+"
        self._objects = defaultdict(dict)
        self._history = defaultdict(list)
        self._watchers = defaultdict(set)
        self.app = web.Application()
        self.app.router.add_route("*", "/{path:.*}", self._handle)

    def put(self, *things):
        for thing in things:
            plural = self._plural(thing)
            self._objects[plural][thing["metadata"]["name"]] = self.send(plural, "MODIFIED", thing)

    def get(self, plural, name):
        return copy.deepcopy(self._objects[plural][name])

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
        return history[-1]["object"]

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
        kind = next(kind for kind in kinds.EVERY if kind.kind == thing["kind"])
        return kind.plural + ".metrics" * kind.group.startswith("metrics")

    async def _handle(self, request):
        if request.path == "/version":
            return web.json_response({"major": "1", "minor": self.version})
        namespace, plural, name, _ = _PATH.fullmatch(request.path).groups()
        plural += ".metrics" * request.path.startswith("/apis/metrics")
        if request.method == "POST":
            self.events += [await request.json()] * (plural == "events")
            return web.json_response({})
        verb = request.method.lower() if name else "watch" if "watch" in request.query else "list"
        self.calls[plural].append(verb)
        fault = self.faults.get(plural)
        if isinstance(fault, int):
            return web.json_response({}, status=fault, headers={"Retry-After": "1"})
        if verb == "patch":
            return await self._patch(request, plural, name)
        if verb == "get":
            found = self._objects[plural].get(name)
            missing = {"message": f'{plural} "{name}" not found'}
            return web.json_response(found or missing, status=200 if found else 404)
        name = request.query.get("fieldSelector", "").partition("metadata.name=")[2]
        if verb == "watch":
            return await self._watch(request, plural, name)
        items = [
            each
            for key, each in self._objects[plural].items()
            if name in ("", key) and namespace in (None, each["metadata"].get("namespace"))
        ]
        metadata = {"resourceVersion": str(len(self._history[plural]))}
        return web.json_response({"metadata": metadata, "items": items})

    async def _patch(self, request, plural, name):
        if self.before_patch:
            if isinstance(step := self.before_patch.pop(0), int):
                return web.json_response({"message": "as the test wished"}, status=step)
            step()
        if name not in self._objects[plural]:
            return web.json_response({}, status=404)
        old, patch = self._objects[plural][name], await request.json()
        new = jsonpatch.apply_patch(old, patch) if isinstance(patch, list) else _merged(old, patch)
        if new["metadata"]["resourceVersion"] != old["metadata"]["resourceVersion"]:
            return web.json_response({}, status=409)
        if request.path.endswith("/resize"):
            _credit_resize(old, new, request.query["fieldManager"])
        self.put(new)
        self.patches.append(request.path)
        return web.json_response(self._objects[plural][name])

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


def _merged(old, patch):
    if not isinstance(patch, dict):
        return patch
    new = {**(old or {}), **{k: _merged((old or {}).get(k), v) for k, v in patch.items()}}
    return {key: value for key, value in new.items() if value is not None}


def _credit_resize(old, new, manager):
    limit = {"f:resources": {"f:limits": {"f:memory": {}}}}
    changed = {
        f'k:{{"name":"{after["name"]}"}}': limit
        for before, after in zip(old["spec"]["containers"], new["spec"]["containers"], strict=True)
        if before != after
    }
    entry = {
        "manager": manager,
        "subresource": "resize",
        "fieldsV1": {"f:spec": {"f:containers": changed}},
    }
    new["metadata"].setdefault("managedFields", []).append(entry)
