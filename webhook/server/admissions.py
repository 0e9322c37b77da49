"""The HTTP side of an admission: reading its body within limits, and sending the answer."""

import asyncio
from time import perf_counter

from aiohttp import web

from webhook.admission.bounds import MAX_BODY_BYTES, SMALL_BODY_BYTES
from webhook.admission.dispatch import PATHS, Dispatcher
from webhook.metrics.traffic import Traffic

# For all bodies together, from their first byte until they are answered. Small ones always pass.
_LARGE_BUDGET_BYTES = 64 * 2**20
# For a body to arrive. The API server gives up on a call after 5 s.
BODY_SECONDS = 10
# Between two large reviews, so that other callers can finish a handshake and be answered.
_PAUSE_SECONDS = 0.02


class _UnreadError(Exception):
    def __init__(self, status: int, cause: str) -> None:
        self.status = status
        self.cause = cause


class Admissions:
    def __init__(self, dispatcher: Dispatcher, traffic: Traffic) -> None:
        self.draining = False
        self.requests_seen = 0
        self._dispatcher = dispatcher
        self._traffic = traffic
        self._held_bytes = 0
        self._large_turn = asyncio.Lock()

    async def handle(self, request: web.BaseRequest) -> web.Response:
        started = perf_counter()
        self.requests_seen += 1
        path = request.path
        if path not in PATHS:
            return web.Response(status=404, text=f"POST to one of {', '.join(sorted(PATHS))}\n")
        if request.method != "POST":
            return web.Response(status=405, text="use POST\n", headers={"Allow": "POST"})
        self._traffic.in_flight += 1  # draining waits for this, since a handler may await
        try:
            # Nearly every body comes whole with its headers, and needs no timer.
            content = request.content
            if content.is_eof() and content.total_bytes <= SMALL_BODY_BYTES:
                status, answer = await self._dispatcher.answer(path, content.read_nowait(), started)
            else:
                status, answer = await self._read_and_answer(request, started)
        except _UnreadError as error:
            self._traffic.failed(error.status, PATHS[path].type)
            response = web.Response(status=error.status, text=f"{error.cause}\n")
            response.force_close()
            return response
        finally:
            self._traffic.in_flight -= 1
        if status == 200:
            response = web.Response(body=answer, content_type="application/json")
        else:
            response = web.Response(status=status, text=answer.decode())
        if self.draining:
            # The caller then reconnects elsewhere, instead of reusing what we are about to close.
            response.force_close()
        return response

    async def _read_and_answer(self, request: web.BaseRequest, started: float) -> tuple[int, bytes]:
        _check_size(request.content_length or 0)
        if request.headers.get("Expect", "").lower() == "100-continue" and request.transport:
            request.transport.write(b"HTTP/1.1 100 Continue\r\n\r\n")
        chunks: list[bytes] = []
        size = 0
        try:
            async with asyncio.timeout(BODY_SECONDS):
                while chunk := await request.content.readany():
                    chunks.append(chunk)
                    size += len(chunk)
                    self._held_bytes += len(chunk)
                    if size > SMALL_BODY_BYTES:
                        _check_size(size)
                        if self._held_bytes > _LARGE_BUDGET_BYTES:
                            raise _UnreadError(503, "too many large reviews at once")
        except TimeoutError:
            raise _UnreadError(408, f"the body took over {BODY_SECONDS} s to arrive") from None
        except (ConnectionError, web.RequestPayloadError):
            raise _UnreadError(400, "the body is cut short or garbled") from None
        else:
            if size > SMALL_BODY_BYTES:
                # A decision holds up the event loop, so large ones must not come back to back.
                async with self._large_turn:
                    await asyncio.sleep(_PAUSE_SECONDS)
            body = b"".join(chunks)
            chunks.clear()
            return await self._dispatcher.answer(request.path, body, started)
        finally:
            chunks.clear()  # a traceback may keep this frame for a while
            self._held_bytes -= size


def _check_size(size: int) -> None:
    if size > MAX_BODY_BYTES:
        raise _UnreadError(413, f"a review may be at most {MAX_BODY_BYTES // 2**20} MiB")
