"""Taking the offers of head room off every node."""

import asyncio

from policies.pod import HEAD_ROOM
from webhook.client.api import Api
from webhook.client.failures import ApiError
from webhook.controller.head_room.controller import WRITES_A_SECOND
from webhook.controller.head_room.objects import NODES, write_offer


async def remove_offers(api: Api) -> int:
    async with api:
        names = [
            node.metadata.name
            async for node in api.objects(NODES)
            if HEAD_ROOM in (node.status.capacity or {}) | (node.status.allocatable or {})
        ]
        for name in names:
            try:
                await write_offer(api, name, None)
            except ApiError as error:
                if error.status != 404:
                    raise
            await asyncio.sleep(1 / WRITES_A_SECOND)
    return len(names)
