"""Moving the event loop's clock, which all of podfit's ages, deadlines and timers follow."""

import asyncio
import time


class Clock:
    def __init__(self, loop, monkeypatch):
        self._skipped, real = 0.0, loop.time
        loop.time = lambda: real() + self._skipped
        monkeypatch.setattr("webhook.runtime.clock.time_of_day", self.time_of_day)

    def time_of_day(self):
        return time.time() + self._skipped

    async def advance(self, seconds, step=5):
        """In steps, with real time between them for loopback traffic, so that events keep order."""
        while seconds > 0:
            self._skipped += min(step, seconds)
            seconds -= step
            await asyncio.sleep(0.004)

    async def until(self, condition, seconds=120):
        """Let time pass until the condition holds, and return its value."""
        for _ in range(seconds * 4):
            if result := condition():
                return result
            await self.advance(0.25)
        raise AssertionError(f"still {condition()!r} after {seconds} s")
