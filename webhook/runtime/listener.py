"""A listening socket for aiohttp's bare server, with a bound on its connections.

At the bound it closes the connection that has been idle longest, and never one with a request in
hand. Refusing the newest would let idle clients lock out the API server and the kubelet. Those
that have not sent a request yet have a bound of their own, so that a flood of them displaces none
that is in use.
"""

import asyncio
import resource
import socket
import ssl
from collections import OrderedDict
from collections.abc import Awaitable, Callable
from contextlib import suppress

from aiohttp import web

from webhook.errors import UserError

# Of each of the two kinds. An API server opens one for each call under way. By default it allows
# 600 of those, and a cluster usually has three API servers.
MAX_CONNECTIONS = 2048
# The API server reuses a connection for 90 s, and does not retry a POST that races a close.
_KEEPALIVE_SECONDS = 120
_HANDSHAKE_SECONDS = 10
# A refused client has this long to read why. Meanwhile its connection holds up to 1 MiB of buffers.
_LINGER_SECONDS = 1
# Each may have 8 KiB. The API server sends fewer than ten.
_MAX_HEADERS = 32

Handler = Callable[[web.BaseRequest], Awaitable[web.StreamResponse]]
_Connections = OrderedDict[web.RequestHandler, socket.socket]  # the longest idle first


class Listener(web.Server):
    """It has no router, which for so few paths would only cost time."""

    def __init__(self, handler: Handler) -> None:
        super().__init__(
            self._handle,
            access_log=None,
            keepalive_timeout=_KEEPALIVE_SECONDS,
            auto_decompress=False,
            lingering_time=_LINGER_SECONDS,
            max_headers=_MAX_HEADERS,
        )
        self.dropped = 0
        self._handler = handler
        # Two kinds on each of two listeners take half the descriptors at most.
        self._bound = min(MAX_CONNECTIONS, _raise_descriptor_limit() // 8)
        self._unused: _Connections = OrderedDict()
        self._used: _Connections = OrderedDict()
        self._answering: dict[web.RequestHandler, web.BaseRequest] = {}
        self._accepting: asyncio.Task[None] | None = None
        self._opening: set[asyncio.Task[None]] = set()

    async def start(self, host: str, port: int, tls: ssl.SSLContext | None = None) -> int:
        """Listen, and return the port."""
        try:
            self._socket = _listening(host, port)
        except OSError as error:
            raise UserError(f"cannot listen on {host} port {port}: {error.strerror}") from None
        self._accepting = asyncio.create_task(self._accept(tls))
        return int(self._socket.getsockname()[1])

    async def stop_accepting(self) -> None:
        if self._accepting:
            self._accepting.cancel()
            await asyncio.wait([self._accepting])
            self._socket.close()

    async def close(self) -> None:
        await self.stop_accepting()
        for task in self._opening:
            task.cancel()
        self.pre_shutdown()
        await self.shutdown(timeout=1)

    async def _accept(self, tls: ssl.SSLContext | None) -> None:
        while True:
            try:
                connection, _ = await self._loop.sock_accept(self._socket)
            except OSError:
                await asyncio.sleep(0.05)  # the client has left, or the system is out of something
                continue
            protocol = self()
            self._add(self._unused, protocol, connection)
            task = asyncio.create_task(self._open(protocol, connection, tls))
            self._opening.add(task)
            task.add_done_callback(self._opening.discard)
            await asyncio.sleep(0)  # a dropped connection frees its descriptor only in its turn

    async def _open(
        self, protocol: web.RequestHandler, connection: socket.socket, tls: ssl.SSLContext | None
    ) -> None:
        try:
            await self._loop.connect_accepted_socket(
                lambda: protocol,
                connection,
                ssl=tls,
                ssl_handshake_timeout=_HANDSHAKE_SECONDS if tls else None,
            )
        except OSError:
            self._unused.pop(protocol, None)

    async def _handle(self, request: web.BaseRequest) -> web.StreamResponse:
        protocol = request.protocol
        self._answering[protocol] = request
        if protocol in self._unused:
            self._add(self._used, protocol, self._unused.pop(protocol))
        elif protocol in self._used:
            self._used.move_to_end(protocol)
        try:
            return await self._handler(request)
        finally:
            del self._answering[protocol]

    def _add(
        self, kind: _Connections, protocol: web.RequestHandler, connection: socket.socket
    ) -> None:
        if len(kind) >= self._bound and (idle := next(filter(self._is_idle, kind), None)):
            self.dropped += 1
            # This works in the middle of a handshake too. The event loop then closes the socket.
            with suppress(OSError):
                kind.pop(idle).shutdown(socket.SHUT_RDWR)
        kind[protocol] = connection

    def _is_idle(self, protocol: web.RequestHandler) -> bool:
        """A request is in hand once its whole body is here, so slow senders cannot hold places."""
        return protocol not in self._answering or not self._answering[protocol].content.is_eof()

    def connection_lost(
        self, handler: web.RequestHandler, exc: BaseException | None = None
    ) -> None:
        self._unused.pop(handler, None)
        self._used.pop(handler, None)
        super().connection_lost(handler, exc)


def _listening(host: str, port: int) -> socket.socket:
    # As in Go, "::" means every address of whichever families the machine has.
    both = host == "::" and socket.has_dualstack_ipv6()
    if host == "::" and not both:
        host = "0.0.0.0"
    family = socket.AF_INET6 if ":" in host else socket.AF_INET
    listening = socket.create_server(
        (host, port), family=family, backlog=MAX_CONNECTIONS, dualstack_ipv6=both
    )
    listening.setblocking(False)
    return listening


def _raise_descriptor_limit() -> int:
    """Container runtimes may set a soft limit of 1,024, and leave it to programs to raise it."""
    soft, hard = resource.getrlimit(resource.RLIMIT_NOFILE)
    wanted = 8 * MAX_CONNECTIONS
    if hard != resource.RLIM_INFINITY:
        wanted = min(wanted, hard)
    if 0 <= soft < wanted:
        resource.setrlimit(resource.RLIMIT_NOFILE, (wanted, hard))
    return wanted
