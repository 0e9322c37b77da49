"""Stands in for a large cluster's API server: python -m tests.bench.replay PORT CERT KEY OPTIONS

OPTIONS is JSON, with the arguments of `Replay`. A real API server would need both cores to take 500
heartbeats a second. This one stores no write. A benchmark steers it with a POST to /orders/...
"""

import asyncio
import itertools
import json
import random
import ssl
import sys
from collections import Counter, defaultdict

import uvloop
from aiohttp import web

from policies.pod import HEAD_ROOM
from tests.bench.inputs import node_name, realistic_node
from tests.bench.pods import IN_A_NAMESPACE, Pods, name_of, namespace_of
from tests.support.builders import limit_range, namespace, quota
from tests.support.metrics_server import node_metrics, pod_metrics

HEARTBEATS_A_SECOND, QUOTA_CHANGES_A_SECOND = 500, 10
_FIXED = {
    "version": {"major": "1", "minor": "34"},
    "selfsubjectreviews": {"status": {"userInfo": {"username": "podfit"}}},
}


class Replay:
    def __init__(self, pods=0, nodes=5000, unlike=False, namespaces=0, round_trip=0, **of_pods):
        names = [f"team-{number}" for number in range(namespaces)]
        made = (realistic_node(number, unlike=unlike) for number in range(nodes))
        kinds = {
            "nodes": map(_offering, made) if of_pods.get("share_asking") else made,
            "namespaces": map(namespace, names),
            "limitranges": (limit_range(namespace=name, defaultRequest="64Mi") for name in names),
            "resourcequotas": (quota(name, hard={"limits.memory": "1Ti"}) for name in names),
        }
        self._items = {
            plural: [json.dumps(thing).encode() for thing in things]
            for plural, things in kinds.items()
        }
        self._items["pods"] = self._pods = Pods(pods, nodes, **of_pods)
        self._round_trip, self._rng = round_trip, random.Random(0)
        self._calls, self._turns = Counter(), itertools.count(1)
        self._events, self._churning = defaultdict(asyncio.Queue), {}

    async def handle(self, request):
        parts = request.path.split("/")[1:]
        if parts[0] == "orders":
            return web.json_response(self._obey(*parts[1:]))
        last, is_sample = parts[-1], "metrics.k8s.io" in parts
        if "watch" not in request.query:
            self._calls[f"{'SAMPLE' if is_sample else request.method} {last}"] += 1
        body = await request.read()
        if self._round_trip:
            await asyncio.sleep(self._round_trip)
        if last in _FIXED:
            return web.json_response(_FIXED[last])
        if request.method == "POST":
            return web.Response(body=body)
        if is_sample:
            return web.json_response({"items": self._samples(parts)})
        if parts[0] != "api":
            return web.json_response({}, status=404)
        if "pods" in parts[:-1]:
            return web.Response(body=self._pods[int(parts[5].rpartition("-")[2])])
        if request.method == "PATCH":
            return web.json_response({})
        if "watch" in request.query:
            return await self._watch(request, self._events[last])
        items, first = self._items.get(last, []), int(request.query.get("continue", 0))
        end = min(first + int(request.query["limit"]), len(items))
        page = b"%d" % end * (end < len(items)), b",".join(items[n] for n in range(first, end))
        listed = b'{"metadata":{"resourceVersion":"1","continue":"%s"},"items":[%s]}' % page
        return web.Response(body=listed)

    def _obey(self, *order):
        match order:
            case ["calls"]:
                return self._calls
            case ["churn", plural] if plural in self._churning:
                self._churning.pop(plural).cancel()
            case ["churn", plural]:
                self._churning[plural] = asyncio.create_task(self._churn(plural))
            case ["expire", plural]:
                self._events[plural].put_nowait(_event(b"ERROR", b'{"code":410}'))
            case ["relabel", count]:
                for turn in itertools.islice(self._turns, int(count)):
                    changed = self._pods.at(self._rng.randrange(len(self._pods)), revision=turn)
                    self._events["pods"].put_nowait(_event(b"MODIFIED", changed))
            case ["remove", number]:
                self._events["nodes"].put_nowait(
                    _event(b"DELETED", self._items["nodes"][int(number)])
                )
        return next(self._turns)

    def _samples(self, parts):
        """Each node's use is new each time, so head room has more to write than it may."""
        if parts[-1] == "nodes":
            names = map(node_name, range(len(self._items["nodes"])))
            return [node_metrics(name, f"{self._rng.randint(1, 4000)}Mi") for name in names]
        first = int(parts[-2].removeprefix("team-")) * IN_A_NAMESPACE
        return [
            pod_metrics(
                {"metadata": {"name": name_of(number), "namespace": namespace_of(number)}},
                **{"app-0": "60Mi", "app-1": "20Mi"},
            )
            for number in range(first, first + IN_A_NAMESPACE)
        ]

    async def _watch(self, request, events):
        await (response := web.StreamResponse()).prepare(request)
        try:
            async with asyncio.timeout(int(request.query["timeoutSeconds"])):
                while True:
                    await response.write(await events.get())
        except TimeoutError:
            return response

    async def _churn(self, plural):
        events, a_second = {
            "nodes": (self._node_events, HEARTBEATS_A_SECOND),
            "resourcequotas": (self._quota_events, QUOTA_CHANGES_A_SECOND),
        }[plural]
        loop = asyncio.get_running_loop()
        for due in itertools.count(loop.time(), 1 / a_second):
            await asyncio.sleep(due - loop.time())
            self._events[plural].put_nowait(events(next(self._turns)))

    def _node_events(self, turn):
        nodes = self._items["nodes"]
        # Twice a second, a node goes or comes back.
        change, within = divmod(turn, HEARTBEATS_A_SECOND // 2)
        coming_or_going = _event(b"ADDED" if change % 2 else b"DELETED", nodes[change // 2 % 100])
        return coming_or_going * (within == 0) + _event(
            b"MODIFIED", nodes[100 + turn % (len(nodes) - 100)]
        )

    def _quota_events(self, turn):
        name = f"team-{turn % len(self._items['namespaces'])}"
        changed = quota(name, hard={"limits.memory": f"{turn}Gi"})
        return _event(b"MODIFIED", json.dumps(changed).encode())


def _offering(node):
    node["status"]["allocatable"] = node["status"]["allocatable"] | {HEAD_ROOM: "4Gi"}
    return node


def _event(kind, thing):
    return b'{"type":"%s","object":%s}\n' % (kind, thing)


if __name__ == "__main__":
    port, certificate, key, options = sys.argv[1:]
    tls = ssl.create_default_context(ssl.Purpose.CLIENT_AUTH)
    tls.load_cert_chain(certificate, key)
    app = web.Application()
    app.router.add_route("*", "/{path:.*}", Replay(**json.loads(options)).handle)
    web.run_app(
        app,
        host="127.0.0.1",
        port=int(port),
        ssl_context=tls,
        backlog=1024,
        access_log=None,
        handler_cancellation=True,
        loop=uvloop.new_event_loop(),
    )
