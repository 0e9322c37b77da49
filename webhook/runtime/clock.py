"""The one clock for ages and deadlines."""

import asyncio


def now() -> float:
    """Seconds by the event loop's clock. Timers use it too, so a test can move all time at once."""
    return asyncio.get_running_loop().time()
