"""The server in this process, on a clock that the test moves: its limits, and how it drains."""

import asyncio
import json
from contextlib import AsyncExitStack
from datetime import timedelta

import aiohttp
import pytest
from aiohttp import web

from certs.rotation import Lifetimes
from tests.support.builders import node, pod, review
from tests.support.offline import Cluster
from webhook.admission.bounds import MAX_BODY_BYTES, SMALL_BODY_BYTES
from webhook.admission.dispatch import Dispatcher
from webhook.registration.identities import SelfIssued
from webhook.registration.reconciler import CertificateReconciler
from webhook.runtime.listener import Listener
from webhook.server.admissions import BODY_SECONDS, Admissions
from webhook.server.replica import Address, Replica

MEBIBYTE = 2**20
BODY = json.dumps(review(pod())).encode()


@pytest.fixture
def cluster():
    return Cluster(node("16Gi"))


@pytest.fixture
async def client(cluster, aiohttp_raw_server, aiohttp_client):
    admissions = Admissions(cluster.dispatcher, cluster.traffic)
    return await aiohttp_client(await aiohttp_raw_server(admissions.handle))


@pytest.fixture
async def connect():
    """Opens a connection, sends the headers of a POST if any are given, and then the body."""
    async with AsyncExitStack() as stack:

        async def opened(port, header=None, body=b""):
            reader, writer = await asyncio.open_connection("127.0.0.1", port)
            stack.callback(lambda: writer.transport.abort())  # and a forgotten writer would close
            if header:
                writer.write(head(header) + body)
                await writer.drain()
            return reader, writer

        yield opened


def head(header):
    return f"POST /mutate HTTP/1.1\r\nHost: podfit\r\n{header}\r\n\r\n".encode()


async def status_of(connection):
    return int((await asyncio.wait_for(connection[0].read(2**16), 30)).split()[1])


async def settled(condition):
    """Wait in real time, so that no deadline passes meanwhile."""
    async with asyncio.timeout(BODY_SECONDS):
        while not condition():
            await asyncio.sleep(0.005)


async def test_other_requests_get_plain_errors(client):
    assert (await client.post("/mutate", data="{")).status == 400
    assert (await client.post("/validate?timeout=5s")).status == 400
    assert (await client.get("/mutate")).status == 405
    assert (await client.get("/metrics")).status == 404


async def test_too_large_a_body_is_refused_as_soon_as_that_shows(cluster, client, connect):
    announced = await connect(client.port, f"Content-Length: {MAX_BODY_BYTES + 1}")
    chunk = b"100000\r\n" + b" " * MEBIBYTE + b"\r\n"
    chunked = await connect(client.port, "Transfer-Encoding: chunked", chunk * 33)

    assert await status_of(announced) == await status_of(chunked) == 413
    assert cluster.traffic.errors["too_large"] == 2


async def test_a_slow_client_is_cut_off(cluster, client, connect, clock):
    slow = await connect(client.port, "Content-Length: 100", b"{")
    await settled(lambda: cluster.traffic.in_flight)

    await clock.advance(BODY_SECONDS / 2)
    assert cluster.traffic.in_flight == 1
    await clock.advance(BODY_SECONDS / 2)

    assert await status_of(slow) == 408
    assert cluster.traffic.in_flight == 0


@pytest.mark.parametrize(("size", "number"), [(MEBIBYTE, 100), (31 * MEBIBYTE, 4)])
async def test_bodies_share_a_budget_that_leaves_ordinary_pods_alone(
    cluster, client, connect, clock, size, number
):
    traffic, kept = cluster.traffic, 64 * MEBIBYTE // size
    for _ in range(number):
        await connect(client.port, f"Content-Length: {size + 1}", b" " * size)
    await settled(lambda: traffic.errors["overloaded"] >= number - kept)

    ordinary = await connect(client.port, f"Content-Length: {len(BODY)}", BODY[:9])
    await settled(lambda: traffic.in_flight + traffic.errors["overloaded"] == number + 1)
    ordinary[1].write(BODY[9:])
    assert await status_of(ordinary) == 200

    await clock.until(lambda: traffic.in_flight == 0)
    largest = await connect(
        client.port, f"Content-Length: {MAX_BODY_BYTES}", BODY.ljust(MAX_BODY_BYTES)
    )
    assert await status_of(largest) == 200


async def test_an_ordinary_pod_does_not_queue_behind_large_ones(cluster, client):
    large = BODY.ljust(SMALL_BODY_BYTES + 1)
    crowd = [asyncio.ensure_future(client.post("/mutate", data=large)) for _ in range(40)]
    await settled(lambda: cluster.traffic.in_flight > 20)

    assert (await client.post("/mutate", data=BODY)).status == 200

    assert cluster.traffic.in_flight > 0
    assert {each.status for each in await asyncio.gather(*crowd)} == {200}


@pytest.fixture
def bound(monkeypatch):
    monkeypatch.setattr("webhook.runtime.listener.MAX_CONNECTIONS", 64)
    return 64


async def test_a_connection_with_a_request_in_hand_is_never_closed(connect, bound):
    entered, released = [], asyncio.Event()

    async def handle(request):
        entered.append(await request.read())
        await released.wait()
        return web.Response()

    listener = Listener(handle)
    port = await listener.start("127.0.0.1", 0)
    slow = await connect(port, "Content-Length: 2", b"{")
    busy = []
    while len(busy) < 2 * bound:
        busy.append(await connect(port, "Content-Length: 2", b"{}"))
        await settled(lambda: len(entered) == len(busy))

    released.set()

    assert {await status_of(each) for each in busy} == {200}
    assert (listener.dropped, await slow[0].read()) == (1, b"")
    await listener.close()


async def test_at_the_bound_the_longest_idle_connection_of_its_kind_is_closed(
    cluster, connect, bound
):
    listener = Listener(Admissions(cluster.dispatcher, cluster.traffic).handle)
    port = await listener.start("127.0.0.1", 0)

    async def use(connection):
        connection[1].write(head(f"Content-Length: {len(BODY)}") + BODY)
        assert await status_of(connection) == 200
        return connection

    busy, once = [await use(await connect(port)) for _ in range(2)]
    silent = [await connect(port) for _ in range(bound + 10)]
    await settled(lambda: sum(reader.at_eof() for reader, _ in silent) == 10)
    assert all(reader.at_eof() for reader, _ in silent[:10])

    await use(busy)
    for connection in silent[11:]:
        await use(connection)
    await settled(once[0].at_eof)
    await use(busy)
    assert listener.dropped == 11
    await listener.close()


async def test_draining_fails_readiness_keeps_answering_and_waits_for_a_handler_that_awaits(
    cluster, clock, monkeypatch
):
    entered, released, stop = asyncio.Event(), asyncio.Event(), asyncio.Event()
    answer = Dispatcher.answer

    async def answer_late(self, path, *more):
        if path == "/bind":
            entered.set()
            await released.wait()
        return await answer(self, path, *more)

    monkeypatch.setattr(Dispatcher, "answer", answer_late)
    lifetimes = Lifetimes(timedelta(days=1), timedelta(days=9))
    reconciler = CertificateReconciler(SelfIssued(["127.0.0.1"], lifetimes, None))
    async with (
        Replica(cluster.view, reconciler, Address()) as service,
        aiohttp.ClientSession() as session,
    ):
        running = asyncio.create_task(service.run(stop, shutdown_delay=5))
        await settled(lambda: service.probes.not_ready is None)
        url = f"https://127.0.0.1:{service.address.port}"
        waiting = asyncio.ensure_future(session.post(f"{url}/bind", data=BODY, ssl=False))
        await entered.wait()

        stop.set()
        ready = await session.get(f"http://127.0.0.1:{service.address.metrics_port}/readyz")
        assert (ready.status, await ready.text()) == (503, "shutting down\n")
        during = await session.post(f"{url}/mutate", data=BODY, ssl=False)
        assert (during.status, during.headers["Connection"]) == (200, "close")

        await clock.advance(8, step=1)
        with pytest.raises(aiohttp.ClientConnectorError):
            await session.post(f"{url}/mutate", data=BODY, ssl=False)
        assert not running.done()

        released.set()
        assert (await waiting).status == 200
        await clock.until(running.done, seconds=1)
