"""How many bindings call the API server at once.

A binding waits once, for all of its calls. If each call queued by itself, a resize would wait
behind the reads of newer bindings, and under overload hardly any would finish in time.
"""

import asyncio
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager

from webhook.errors import ApiError
from webhook.runtime import clock

# For one binding in all. The scheduler binds pods side by side, so only that one waits.
DEADLINE_SECONDS = 2
# Enough for 300 bindings a second at a round trip of 300 ms.
SLOTS = 200
_LONGEST_WAIT_SECONDS = 1


class Slots:
    def __init__(self) -> None:
        self._free = asyncio.Semaphore(SLOTS)
        self._usual_seconds = 0.0  # that a binding has held its slot of late

    @asynccontextmanager
    async def take(self) -> AsyncIterator[None]:
        """Give up rather than start what could not finish, which would only waste the slot."""
        patience = min(_LONGEST_WAIT_SECONDS, DEADLINE_SECONDS - 1.5 * self._usual_seconds)
        try:
            async with asyncio.timeout(patience):
                await self._free.acquire()
        except TimeoutError:
            raise ApiError(
                0, "more bindings came at once than podfit could resize in time"
            ) from None
        began = clock.now()
        try:
            yield
        finally:
            self._free.release()
            self._usual_seconds += (clock.now() - began - self._usual_seconds) / 16
