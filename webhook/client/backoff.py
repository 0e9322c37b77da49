"""Waiting between attempts, and for work."""

import asyncio
import random
from collections.abc import Awaitable, Callable
from contextlib import suppress
from typing import TypeVar

from webhook.errors import ApiError
from webhook.runtime import logs

_FIRST_SECONDS = 0.25
# Short enough to catch up soon after an outage; a few replicas at this pace are no load.
_LONGEST_SECONDS = 8.0

_Answer = TypeVar("_Answer")


class Backoff:
    def __init__(self) -> None:
        self.reset()

    def reset(self) -> None:
        self._seconds = _FIRST_SECONDS

    async def wait(self, error: ApiError) -> None:
        await asyncio.sleep(max(error.retry_after, self._seconds * random.uniform(0.75, 1)))
        self._seconds = min(self._seconds * 2, _LONGEST_SECONDS)


async def woken(event: asyncio.Event, seconds: float) -> None:
    """Wait for the event or for the time to pass, and leave the event clear."""
    with suppress(TimeoutError):
        async with asyncio.timeout(seconds):
            await event.wait()
    event.clear()


async def until_answered(activity: str, ask: Callable[[], Awaitable[_Answer]]) -> _Answer:
    backoff = Backoff()
    while True:
        try:
            return await ask()
        except ApiError as error:
            logs.warning(f"{activity} failed", cause=str(error))
            await backoff.wait(error)
