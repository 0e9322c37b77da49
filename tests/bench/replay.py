"""Stands in for the API server of a large cluster: python -m tests.bench.replay PORT PODS

A real one would need both cores to take 500 heartbeats a second. POST /churn starts or stops them.
"""

import asyncio
import itertools
import json
import sys

from aiohttp import web

from tests.bench.inputs import realistic_node, running_pods

NODES, HEARTBEATS_A_SECOND = 5000, 500
_nodes = [json.dumps(realistic_node(number)).encode() for number in range(NODES)]
_pods = []
_churning = asyncio.Event()
_turns = itertools.count()


def _event(kind, node):
    return b'{"type":"%s","object":%s}\n' % (kind, node)


async def _stream(response):
    loop = asyncio.get_running_loop()
    while await _churning.wait():
        turn, due = next(_turns), loop.time() + 1 / HEARTBEATS_A_SECOND
        # Twice a second, a node goes or comes back.
        change, within = divmod(turn, HEARTBEATS_A_SECOND // 2)
        if within == 0:
            await response.write(
                _event(b"ADDED" if change % 2 else b"DELETED", _nodes[change // 2 % 100])
            )
        await response.write(_event(b"MODIFIED", _nodes[100 + turn % (NODES - 100)]))
        await asyncio.sleep(due - loop.time() - 0.0005)


async def handle(request):
    if request.path == "/churn":
        _churning.clear() if _churning.is_set() else _churning.set()
        return web.json_response(next(_turns))
    if request.path.startswith("/apis/"):
        return web.json_response({}, status=404)
    items = {"/api/v1/nodes": _nodes, "/api/v1/pods": _pods}.get(request.path, [])
    if "watch" not in request.query:
        first = int(request.query.get("continue", 0))
        end = first + int(request.query["limit"])
        page = (str(end).encode() * (end < len(items)), b",".join(items[first:end]))
        return web.Response(body=b'{"metadata":{"continue":"%s"},"items":[%s]}' % page)
    response = web.StreamResponse()
    await response.prepare(request)
    work = _stream(response) if items else asyncio.Event().wait()
    _, pending = await asyncio.wait(
        [asyncio.create_task(work)], timeout=int(request.query["timeoutSeconds"])
    )
    for task in pending:
        task.cancel()
    return response


if __name__ == "__main__":
    _pods += (json.dumps(pod).encode() for pod in running_pods(int(sys.argv[2]), NODES))
    app = web.Application()
    app.router.add_route("*", "/{path:.*}", handle)
    web.run_app(app, host="127.0.0.1", port=int(sys.argv[1]), access_log=None)
