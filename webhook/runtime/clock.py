"""The clocks that all ages and deadlines go by."""

import asyncio
import time


def now() -> float:
    """Seconds by the event loop's clock. Timers use it too, so a test can move all time at once."""
    return asyncio.get_running_loop().time()


def time_of_day() -> float:
    """Seconds since 1970, for comparing with the times that objects carry."""
    return time.time()
