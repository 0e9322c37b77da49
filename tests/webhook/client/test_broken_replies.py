"""No reply of any shape stops a watch or ends it."""

import asyncio
import json
import random
from contextlib import suppress

import pytest

from tests.support.builders import node
from webhook.client.api import Api
from webhook.client.watch import Watch
from webhook.objects.kinds import NODES

CHUNKED = b"HTTP/1.1 200 OK\r\nTransfer-Encoding: chunked\r\n\r\n"
DEEP = b"[" * 100_000 + b"]" * 100_000


def whole(body, status=b"200 OK", header=b"X: y"):
    return b"HTTP/1.1 %s\r\n%s\r\nContent-Length: %d\r\n\r\n%s" % (status, header, len(body), body)


def listing(*items, more=b""):
    return whole(b'{"metadata":{"resourceVersion":"1"%s},"items":[%s]}' % (more, b",".join(items)))


def event(thing, type=b"ADDED"):
    return whole(b'{"type":"%s","object":%s}\n' % (type, thing))


NODE = json.dumps(node("16Gi", "a")).encode()
SHAPES = [
    b"null",
    b"7",
    b'"text"',
    b"[]",
    b"{}",
    b'{"metadata":7}',
    b'{"metadata":{"name":[]}}',
    DEEP,
    b'"\xff"',
]
# Each is a reply, in the parts in which it is sent. The connection then stays open.
BROKEN = [
    (CHUNKED, b"5\r\n{{{{{\r\n", b"not a size\r\n"),
    (CHUNKED, b"2\r\ntoo long\r\n"),
    (b"HTTP/1.1 200 OK\r\nContent-Length: 99\r\n\r\n", b"{"),
    (b"HTTP/1.1 200 OK\r\nContent-Encoding: gzip\r\nContent-Length: 9\r\n\r\n", b"not gzip!"),
    (b"no HTTP\r\n\r\n",),
    (whole(b"x" * 2**23),),
    (whole(DEEP, b"500 Oops"),),
    (whole(b"{}", b"429 Busy", b"Retry-After: " + b"9" * 5000),),
    (listing(NODE, more=b',"continue":"again"'),),
    *((whole(shape),) for shape in SHAPES),
    *((listing(NODE, shape),) for shape in SHAPES),
    *((event(shape, type),) for shape in SHAPES for type in (b"ADDED", b"DELETED", b"ERROR")),
]


def garbled(seed):
    rng = random.Random(seed)
    _, _, body = rng.choice([listing(NODE), event(NODE)]).partition(b"\r\n\r\n")
    body = bytearray(b"%x\r\n%s\r\n0\r\n\r\n" % (len(body), body))
    for _ in range(rng.randint(1, 4)):
        at = rng.choice([rng.randrange(5), rng.randrange(len(body))])
        body[at : at + rng.randint(0, 9)] = rng.randbytes(rng.randint(0, 4))
    return CHUNKED, bytes(body)


@pytest.mark.parametrize("victim", ["list", "watch"])
async def test_every_watch_recovers(victim, clock, tmp_path):
    """One watch for each reply, all at once. Each gets its reply until the server is mended."""
    replies, mended, served = [*BROKEN, *map(garbled, range(40))], False, set()

    async def serve(reader, writer):
        with suppress(asyncio.IncompleteReadError, ConnectionError):
            request = await reader.readuntil(b"\r\n\r\n")
            number, verb = int(request.split(b"/")[4]), "watch" if b"watch=" in request else "list"
            later = json.dumps(node("16Gi", "later" if mended else "a")).encode()
            parts = [event(later) if verb == "watch" else listing(later)]
            if verb == victim and not mended:
                parts = replies[number]
                served.add(number)
            for part in parts:
                writer.write(
                    part.replace(b"\r\n", b"\r\nConnection: close\r\n", part.startswith(b"HTTP"))
                )
                await asyncio.sleep(0.2)
            await reader.read()
        writer.close()

    server = await asyncio.start_server(serve, "127.0.0.1", 0)
    cluster = {"server": f"http://127.0.0.1:{server.sockets[0].getsockname()[1]}"}
    configuration = {
        "clusters": [{"name": "it", "cluster": cluster}],
        "contexts": [{"name": "it", "context": {"cluster": "it"}}],
    }
    (tmp_path / "kubeconfig").write_text(json.dumps(configuration))
    async with Api(str(tmp_path / "kubeconfig"), "it") as api:
        watches = [Watch(api, NODES, str(n), {}, lambda *_: None) for n in range(len(replies))]
        tasks = [asyncio.create_task(watch.run()) for watch in watches]
        await clock.until(lambda: len(served) == len(replies))
        await clock.advance(1, step=0.1)

        mended = True

        await clock.until(lambda: all(("", "later") in watch.facts for watch in watches))
        assert not any(task.done() for task in tasks)
        for task in tasks:
            task.cancel()
    server.close()
