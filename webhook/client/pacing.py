"""Making many calls, several at a time and at a bounded rate."""

import asyncio
from collections.abc import Awaitable, Callable, Iterable
from typing import TypeVar

# With a pause after each piece of work, they get through at most 100 a second together.
WORKERS, PAUSE_SECONDS = 10, 0.1

_Item = TypeVar("_Item")


async def for_each(items: Iterable[_Item], work: Callable[[_Item], Awaitable[None]]) -> None:
    """The first failure ends all the work, and is raised."""
    remaining = iter(items)

    async def worker() -> None:
        for item in remaining:
            await work(item)
            await asyncio.sleep(PAUSE_SECONDS)

    try:
        async with asyncio.TaskGroup() as tasks:
            for _ in range(WORKERS):
                tasks.create_task(worker())
    except ExceptionGroup as failures:
        raise failures.exceptions[0] from None
