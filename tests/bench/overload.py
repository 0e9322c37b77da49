"""Bindings against a stand-in for the API server: what one costs, and more than podfit can take."""

import asyncio
import copy
import json
import os
import signal
import ssl
import time
from collections import deque
from contextlib import suppress
from statistics import median

import uvloop

from tests.bench.inputs import TYPICAL, node_name, reviews
from tests.bench.measuring import LOAD_CORE, cpu_seconds, microseconds_a_request, table, write_lines
from tests.bench.pods import name_of, namespace_of
from tests.support.programs import DATA, stop
from webhook.admission.table import BIND

NODES, PODS, ROUNDS = 50, 500, 5
RATES = (100, 200, 300, 450, 600, 900)
# Queues fill while it settles, so only the bindings that come after that count.
SETTLING_SECONDS, SECONDS = 6, 4
# As in the API server's client for webhooks.
_IDLE_CONNECTIONS, _HANDSHAKE_SECONDS = 25, 10
# The requests that an API server has under way by default. A binding beyond counts as not resized.
_SEATS = 600
_SIDES = {
    "round trip of 0 ms": (0, 1),
    "round trip of 300 ms": (0.3, 1),
    "0 ms, with a fifth of a core": (0, 0.2),
}
_REVIEW = json.loads((DATA / "reviews/binding.json").read_text())


def cost_of_the_parts(servers, folder):
    """What a binding costs a replica that is kept busy, as /mutate is when it is measured."""
    bindings = write_lines(folder / "bindings", map(_review, range(PODS)))
    pods = write_lines(folder / "pods", reviews(**TYPICAL))
    resizing, reading = (
        servers.replica(f"--kubeconfig={kubeconfig}", "--no-register")
        for _, kubeconfig in (
            servers.replay(PODS, nodes=NODES, stage=stage) for stage in ("created", "sized")
        )
    )
    parts = {
        "/mutate": (resizing, "/mutate", pods, True),
        "a binding that only reads its pod": (reading, "/bind", bindings, True),
        "a binding with a resize": (resizing, "/bind", bindings, True),
        "the same on a new TLS connection": (resizing, "/bind", bindings, False),
    }
    rounds = [
        [
            microseconds_a_request(replica.process, replica.url + path, file, keep_alive=kept)
            for replica, path, file, kept in parts.values()
        ]
        for _ in range(ROUNDS)
    ]
    for replica, outcome in ((resizing, "resized"), (reading, "unchanged")):
        total = replica.metric("podfit_bindings_total")
        assert replica.metric("podfit_bindings_total", outcome=outcome) > 0.99 * total
    used = list(map(median, zip(*rounds, strict=True)))
    rows = zip(parts, used, strict=True)
    table(
        ("call", "µs of CPU", "in /mutate calls"),
        *((name, f"{each:.0f}", f"{each / used[0]:.1f}") for name, each in rows),
    )


def share_resized(servers, _):
    """The bindings come at a fixed rate, whether podfit keeps up or not."""
    columns = []
    for round_trip, share_of_a_core in _SIDES.values():
        api, kubeconfig = servers.replay(PODS, nodes=NODES, stage="created", round_trip=round_trip)
        replica = servers.replica(f"--kubeconfig={kubeconfig}", "--no-register")
        cores = os.sched_getaffinity(0)
        os.sched_setaffinity(0, {LOAD_CORE})
        shares = [
            uvloop.run(_at_rate(rate, replica, servers.ca, share_of_a_core)) for rate in RATES
        ]
        os.sched_setaffinity(0, cores)
        pairs = zip(RATES, shares, strict=True)
        columns.append([f"{rate * share:.0f} ({share:.0%})" for rate, share in pairs])
        stop(replica.process)
        stop(api.process)
    table(("offered a second", *_SIDES), *zip(RATES, *columns, strict=True))


async def _at_rate(rate, replica, ca, share_of_a_core):
    await asyncio.sleep(1)  # for what is left of the last rate
    throttling = asyncio.create_task(_throttle(replica.process, share_of_a_core))
    try:
        return await _offer(_Caller(replica.port, ca), rate)
    finally:
        throttling.cancel()
        replica.process.send_signal(signal.SIGCONT)


async def _throttle(process, share):
    """As a CPU limit does. Without it, the load could not outrun podfit on two cores."""
    allowed, then = cpu_seconds(process), time.monotonic()
    while share < 1:
        await asyncio.sleep(0.005)
        used, now = cpu_seconds(process), time.monotonic()
        allowed, then = min(allowed + (now - then) * share, used + 0.1 * share), now
        process.send_signal(signal.SIGCONT if used < allowed else signal.SIGSTOP)


async def _offer(caller, rate):
    loop, calls = asyncio.get_running_loop(), []
    began = loop.time()
    for number in range(rate * (SETTLING_SECONDS + SECONDS)):
        if (early := began + number / rate - loop.time()) > 0:
            await asyncio.sleep(early)
        calls.append(asyncio.create_task(caller.is_resized(number)))
    assert loop.time() - began < 1.1 * (SETTLING_SECONDS + SECONDS), "the load fell behind"
    return sum((await asyncio.gather(*calls))[rate * SETTLING_SECONDS :]) / (rate * SECONDS)


class _Caller:
    """Calls as the API server does, with Go's pool of connections.

    A call that finds no idle connection opens one, but takes whichever is free first.
    """

    def __init__(self, port, ca):
        self._port, self._tls = port, ssl.create_default_context(cafile=ca)
        self._requests = list(map(_request, range(PODS)))
        self._idle, self._waiting, self._opening = [], deque(), set()
        self._seats = asyncio.Semaphore(_SEATS)

    async def is_resized(self, number):
        if self._seats.locked():
            return False
        async with self._seats:
            return await self._call(number)

    async def _call(self, number):
        writer = None
        with suppress(OSError, asyncio.IncompleteReadError):
            async with asyncio.timeout(BIND.options["timeoutSeconds"]):
                reader, writer = self._idle.pop() if self._idle else await self._next_free()
                writer.write(self._requests[number % PODS])
                head = await reader.readuntil(b"\r\n\r\n")
                body = await reader.readexactly(int(head.split(b"Content-Length:")[1].split()[0]))
            self._free(reader, writer)
            # Only after a resize does podfit put a new record on the Binding.
            return "patch" in json.loads(body)["response"]
        if writer:
            writer.transport.abort()
        return False

    def _next_free(self):
        self._opening.add(task := asyncio.create_task(self._open()))
        task.add_done_callback(self._opening.discard)
        self._waiting.append(asyncio.Future())
        return self._waiting[-1]

    async def _open(self):
        with suppress(OSError):
            async with asyncio.timeout(_HANDSHAKE_SECONDS):
                self._free(*await asyncio.open_connection("127.0.0.1", self._port, ssl=self._tls))

    def _free(self, reader, writer):
        while self._waiting:
            if not (call := self._waiting.popleft()).done():
                call.set_result((reader, writer))
                return
        if len(self._idle) < _IDLE_CONNECTIONS:
            self._idle.append((reader, writer))
        else:
            writer.close()


def _review(number):
    review = copy.deepcopy(_REVIEW)
    named = {"name": name_of(number), "namespace": namespace_of(number)}
    review["request"] |= named
    review["request"]["object"]["metadata"] |= {**named, "uid": f"{number:036}"}
    review["request"]["object"]["target"]["name"] = node_name(number % NODES)
    return review


def _request(number):
    body = json.dumps(_review(number)).encode()
    head = f"POST /bind HTTP/1.1\r\nHost: podfit\r\nContent-Length: {len(body)}\r\n\r\n"
    return head.encode() + body
