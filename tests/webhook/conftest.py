import pytest

from tests.support.fake_api import FakeApi
from webhook.client.api import Api


@pytest.fixture
def api():
    return FakeApi()


@pytest.fixture
async def client(api, aiohttp_server, tmp_path):
    """podfit's own client, logged in to the fake API server."""
    async with Api(api.kubeconfig(tmp_path, await aiohttp_server(api.app))) as client:
        yield client
