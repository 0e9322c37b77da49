"""The API client. It speaks raw JSON, since the `kubernetes` library's models are slow.

Binding a pod waits for two calls, so a call does as little as it can: the headers, the proxy and
the TLS context are all worked out when podfit logs in.
"""

import asyncio
import time
from collections.abc import AsyncIterator, Iterable, Mapping
from contextlib import asynccontextmanager
from functools import cache
from typing import Any, Self

import aiohttp
import msgspec
from msgspec import Raw
from yarl import URL

from webhook.client.credentials import log_in
from webhook.client.kubeconfig import read_context
from webhook.client.responses import FAULTS, refusal, unreachable
from webhook.client.responses import Status as Status
from webhook.errors import ApiError
from webhook.objects.kind import AnyKind, Kind, WireT
from webhook.objects.meta import FIELD_MANAGER, Wire
from webhook.version import __version__

# Small enough that a page of nodes, image lists and all, is a few megabytes.
PAGE_SIZE = 250
_CONNECT_SECONDS = 4
# The API server closes a connection that is idle for 90 s. Until then it saves a TLS handshake.
_KEEPALIVE_SECONDS = 80
# Longer than the API server lets a request queue before it answers 429.
_SILENCE_SECONDS = 30
# How long a call may wait in all, while the API server answers 429 (too many requests).
_PATIENCE_SECONDS = 20
_JSON = "application/json"


class ListMetadata(Wire):
    resource_version: str = ""
    next: str = msgspec.field(default="", name="continue")


class Page(Wire):
    metadata: ListMetadata = msgspec.field(default_factory=ListMetadata)
    items: list[Raw] | None = None

    def __post_init__(self) -> None:
        # Any JSON object would pass for an empty list, and empty podfit's cache.
        if self.items is None and not self.metadata.resource_version:
            raise ValueError("no list")


class Api:
    def __init__(self, kubeconfig: str | None = None, context: str | None = None) -> None:
        self._named = kubeconfig, context
        self._renewal: asyncio.Task[None] | None = None
        self.default_namespace = "default"

    async def __aenter__(self) -> Self:
        self._context = read_context(*self._named)
        self._credentials = await log_in(self._context)
        if self._context:
            self.default_namespace = self._context.namespace
        self._session = aiohttp.ClientSession(
            # Callers bound their own calls. A queue here would put new ones before those half done.
            connector=aiohttp.TCPConnector(limit=0, keepalive_timeout=_KEEPALIVE_SECONDS),
            headers={"Accept": _JSON, "User-Agent": f"podfit/{__version__}"},
            cookie_jar=aiohttp.DummyCookieJar(),
            read_bufsize=2**21,  # one event of a watch is one line, and can be 1.5 MB
        )
        return self

    async def __aexit__(self, *_: object) -> None:
        if self._renewal:
            self._renewal.cancel()
        await self._session.close()

    async def get(self, path: str) -> bytes | None:
        """The object at this path, if there is one."""
        try:
            return await self.call("GET", path)
        except ApiError as error:
            if error.status != 404:
                raise
            return None

    async def one(self, kind: Kind[WireT, Any], namespace: str | None, name: str) -> WireT | None:
        body = await self.get(kind.path(namespace, name))
        return msgspec.json.decode(body, type=kind.wire) if body else None

    async def json_patch(
        self,
        path: str,
        version: str,
        operations: Iterable[object],
        patience: float = _PATIENCE_SECONDS,
    ) -> None:
        """An object that has changed since this version gives a 409."""
        body = [
            {"op": "replace", "path": "/metadata/resourceVersion", "value": version},
            *operations,
        ]
        query, form = {"fieldManager": FIELD_MANAGER}, "application/json-patch+json"
        await self.call("PATCH", path, body, query=query, content_type=form, patience=patience)

    async def patch(
        self, path: str, body: object, form: str = "merge-patch+json", **query: str
    ) -> None:
        query["fieldManager"] = FIELD_MANAGER
        await self.call("PATCH", path, body, query=query, content_type=f"application/{form}")

    async def call(
        self,
        method: str,
        path: str,
        body: object = None,
        *,
        query: Mapping[str, str] = {},
        content_type: str = _JSON,
        silence: float = _SILENCE_SECONDS,
        patience: float = _PATIENCE_SECONDS,
    ) -> bytes:
        """The body of a successful response. Any failure is raised as ApiError."""
        while True:
            try:
                response = await self._send(method, path, query, silence, body, content_type)
                return await response.read()
            except FAULTS as fault:
                raise unreachable(self._credentials.server, fault) from None
            except ApiError as error:
                wait = error.retry_after or 1
                patience -= wait
                if error.status != 429 or patience < 0:
                    raise
            await asyncio.sleep(wait)

    @asynccontextmanager
    async def open(
        self, method: str, path: str, query: Mapping[str, str], silence: float
    ) -> AsyncIterator[aiohttp.ClientResponse]:
        """A successful response, to stream. A failure while reading it is an ApiError too."""
        try:
            async with await self._send(method, path, query, silence, None, _JSON) as response:
                yield response
        except FAULTS as fault:
            raise unreachable(self._credentials.server, fault) from None

    async def pages(
        self, kind: AnyKind, namespace: str | None, patience: float = 0
    ) -> AsyncIterator[Page]:
        """By default a 429 is raised at once, since a watch backs off by itself."""
        query = {**selecting(kind), "limit": str(PAGE_SIZE)}
        while True:
            body = await self.call("GET", kind.path(namespace), query=query, patience=patience)
            try:
                page = msgspec.json.decode(body, type=Page)
            except msgspec.DecodeError as fault:
                raise unreachable(self._credentials.server, fault) from None
            yield page
            if not page.metadata.next:
                return
            if page.metadata.next == query.get("continue"):
                raise ApiError(0, f"{self._credentials.server} sends the same page again and again")
            query["continue"] = page.metadata.next

    async def objects(
        self, kind: Kind[WireT, Any], namespace: str | None = None
    ) -> AsyncIterator[WireT]:
        decoder = msgspec.json.Decoder(kind.wire)
        async for page in self.pages(kind, namespace, _PATIENCE_SECONDS):
            for item in page.items or ():
                yield decoder.decode(item)

    async def _send(
        self,
        method: str,
        path: str,
        query: Mapping[str, str],
        silence: float,
        body: object,
        content_type: str,
    ) -> aiohttp.ClientResponse:
        if self._credentials.expires <= time.time():
            # Calls share one renewal, and it outlives a caller that gives up.
            if self._renewal is None or self._renewal.done():
                self._renewal = asyncio.create_task(self._renew())
            await asyncio.shield(self._renewal)
        credentials = self._credentials
        url = URL(credentials.server + path)
        headers = credentials.headers.copy()
        headers["Content-Type"] = content_type
        response = await self._session.request(
            method,
            url.with_query(query) if query else url,
            headers=headers,
            data=None if body is None else msgspec.json.encode(body),
            allow_redirects=False,
            timeout=_timeout(silence),
            ssl=credentials.tls,
            server_hostname=credentials.tls_server_name,
            proxy=credentials.proxy,
        )
        if response.status < 300:
            return response
        if response.status == 401:
            credentials.expires = 0
        raise await refusal(response)

    async def _renew(self) -> None:
        self._credentials = await log_in(self._context, self._credentials)


def selecting(kind: AnyKind) -> dict[str, str]:
    """RBAC that names an object allows a list or a watch only with this selector."""
    return {"fieldSelector": f"metadata.name={kind.name}"} if kind.name else {}


@cache
def _timeout(silence: float) -> aiohttp.ClientTimeout:
    # After a framing error in a body, aiohttp wakes no reader, and only `total` ends the wait.
    total = silence + _CONNECT_SECONDS
    return aiohttp.ClientTimeout(total=total, connect=_CONNECT_SECONDS, sock_read=silence)
