"""The client acts as the user whom the kubeconfig names, or not at all."""

import asyncio
import json
from pathlib import Path

import pytest
from aiohttp import web
from yarl import URL

from tests.support.command import write
from tests.support.kubeconfigs import client, plugin
from webhook.client.proxy import proxy_for
from webhook.errors import ApiError
from webhook.objects.kinds import NODES


@pytest.fixture
async def server(aiohttp_raw_server, tmp_path, monkeypatch):
    """Notes each request, and answers with the next of `statuses`, or else with 200."""
    monkeypatch.chdir(tmp_path)

    async def handle(request):
        server.seen.append(request)
        status = server.statuses.pop(0) if server.statuses else 200
        return web.json_response({"items": []}, status=status)

    server = await aiohttp_raw_server(handle)
    server.seen, server.statuses = [], []
    return server


def printing(token, **more):
    return f"print(json.dumps({{'status': {{'token': {token}, **{more}}}}}))"


def tokens(server):
    return [each.headers["Authorization"].removeprefix("Bearer ") for each in server.seen]


async def test_a_login_shows_its_prompt_and_learns_of_its_cluster(server, capfd):
    code = "print('enter code ABCD', file=sys.stderr)\n"
    user = plugin(code + printing("os.environ['KUBERNETES_EXEC_INFO']"), provideClusterInfo=True)
    extensions = [{"name": "client.authentication.k8s.io/exec", "extension": {"port": 1}}]

    async with client(server, user, extensions=extensions) as api:
        await api.get("/")

    cluster = {"server": str(server.make_url("")), "config": {"port": 1}}
    assert json.loads(tokens(server)[0])["spec"] == {"interactive": False, "cluster": cluster}
    assert "enter code ABCD" in capfd.readouterr().err


async def test_an_expired_token_is_renewed_once_for_all_who_wait(server):
    user = plugin(printing("str(os.getpid())", expirationTimestamp="2020-01-01T00:00:00Z"))

    async with client(server, user) as api:
        await asyncio.gather(api.get("/"), api.get("/"))
        await api.get("/")

    first, second, third = tokens(server)
    assert first == second != third


async def test_a_token_file_is_read_again_after_a_401(server):
    write("kube/token", "old\n")
    server.statuses = [401]
    async with client(server, {"tokenFile": "token", "token": "unused"}) as api:
        write("kube/token", "new\n")
        with pytest.raises(ApiError, match="401"):
            await api.get("/")
        await api.get("/")

    assert tokens(server) == ["old", "new"]


REFUSED = {
    "failed with exit status 3": lambda: plugin("sys.exit(3)"),
    "printed no token": lambda: plugin("print('hunter2')"),
    "needs a terminal": lambda: plugin("", interactiveMode="Always"),
    "cannot be run: No such file.*Get it": lambda: plugin("", command="./x", installHint="Get it"),
    'has no user "me"': lambda: None,
    'auth-provider "azure" is not supported': lambda: {"auth-provider": {"name": "azure"}},
    "is empty": lambda: {"tokenFile": Path(write("kube/token", "\n")).name},
    "No such file": lambda: {"tokenFile": "gone"},
    "both a client certificate and a client key": lambda: {"client-key-data": "hunter2"},
    "need https": lambda: {"client-key-data": "aGk=", "client-certificate-data": "aGk="},
    "no password": lambda: {"username": "me"},
    "line break": lambda: {"token": "hunter2\nhunter2"},
    r"config:\d+: token: expected a single value": lambda: {"token": ["hunter2"]},
}


@pytest.mark.parametrize(("cause", "user"), REFUSED.items(), ids=REFUSED)
async def test_it_never_goes_on_as_somebody_else(server, cause, user):
    with pytest.raises(ApiError, match=cause) as refused:
        async with client(server, user()) as api:
            await api.get("/")

    assert "hunter2" not in str(refused.value)
    assert server.seen == []


async def test_a_netrc_plays_no_part(server, monkeypatch):
    monkeypatch.setenv("NETRC", write("netrc", "default login a password b\n"))
    user = {"auth-provider": {"name": "oidc", "config": {"id-token": "mine"}}}

    async with client(server, user) as api:
        await api.get("/")

    assert tokens(server) == ["mine"]


async def test_a_429_is_waited_out_except_by_a_watch_or_past_a_deadline(server):
    async with client(server, {}) as api:
        server.statuses = [429]
        assert [each async for each in api.objects(NODES)] == []
        server.statuses = [429] * 3
        with pytest.raises(ApiError, match="429"):
            await anext(api.pages(NODES, None))
        with pytest.raises(TimeoutError):
            await asyncio.wait_for(api.get("/"), 0.5)

    assert len(server.seen) == 4


async def test_the_kubeconfigs_proxy_is_used_or_refused_by_name(server):
    cluster = {"server": "http://127.0.0.1:1", "proxy-url": str(server.make_url(""))}
    async with client(server, {}, **cluster) as api:
        await api.get("/version")
    assert server.seen[0].headers["Host"] == "127.0.0.1:1"

    with pytest.raises(ApiError, match="socks5:// proxies are not supported"):
        await client(server, {}, **{"proxy-url": "socks5://127.0.0.1:1"}).__aenter__()


@pytest.mark.parametrize(
    ("host", "no_proxy", "direct"),
    [
        ("10.96.0.1", "a.test, 10.96.0.0/12", True),
        ("10.95.0.1", "10.96.0.0/12", False),
        ("[fd00::1]", "fd00::/8", True),
        ("api.a.test", "*.a.test", True),
        ("api.a.test", "b.test", False),
        ("api.a.test", "*", True),
        ("127.0.0.1", "", True),
    ],
)
def test_no_proxy_is_read_as_kubectl_reads_it(monkeypatch, host, no_proxy, direct):
    monkeypatch.setenv("https_proxy", "proxy.test:3128")
    monkeypatch.setenv("no_proxy", no_proxy)

    chosen = proxy_for(URL(f"https://{host}"), None)

    assert chosen == (None if direct else URL("http://proxy.test:3128"))
