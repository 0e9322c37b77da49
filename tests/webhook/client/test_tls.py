"""Each way to be known over TLS, against a server that asks for a client certificate."""

import base64
import json
import ssl
from pathlib import Path

import pytest
from aiohttp import web
from kubernetes.aio.config import incluster_config

from tests.support import pki
from tests.support.command import write
from tests.support.kubeconfigs import client, plugin
from webhook.client.api import Api
from webhook.errors import ApiError


@pytest.fixture
async def server(aiohttp_raw_server, tmp_path, monkeypatch):
    """Answers with the caller's token, or else with whether it showed a certificate."""
    monkeypatch.chdir(tmp_path)

    async def handle(request):
        shown = bool(request.get_extra_info("peercert"))
        return web.Response(text=request.headers.get("Authorization", f"certificate: {shown}"))

    certificate, key, _ = pki.write_serving(tmp_path / "kube")
    *_, clients_ca = pki.write_client(tmp_path / "kube/me")
    tls = ssl.create_default_context(ssl.Purpose.CLIENT_AUTH, cafile=clients_ca)
    tls.load_cert_chain(certificate, key)
    tls.verify_mode = ssl.CERT_OPTIONAL
    return await aiohttp_raw_server(handle, ssl=tls)


TRUST = {"certificate-authority": "ca.crt"}
FILES = {"client-certificate": "me/tls.crt", "client-key": "me/tls.key"}


def embedded():
    return {
        f"{k}-data": base64.b64encode(Path("kube", v).read_bytes()).decode()
        for k, v in FILES.items()
    }


def from_a_plugin():
    certificate, key = (Path("kube", each).read_text() for each in FILES.values())
    status = {"clientCertificateData": certificate, "clientKeyData": key}
    return plugin(f"print({json.dumps({'status': status})!r})")


@pytest.mark.parametrize("user", [FILES.copy, embedded, from_a_plugin])
async def test_a_client_certificate_is_shown(server, user):
    async with client(server, user(), **TRUST) as api:
        assert await api.get("/") == b"certificate: True"


@pytest.mark.parametrize("cluster", [{}, TRUST | {"tls-server-name": "other.test"}])
async def test_a_server_that_cannot_be_verified_gets_no_token(server, cluster):
    async with client(server, {"token": "a"}, **cluster) as api:
        with pytest.raises(ApiError, match="certificate verify failed"):
            await api.get("/")


async def test_in_a_pod_it_follows_the_service_accounts_token(server, monkeypatch):
    monkeypatch.delenv("KUBECONFIG")
    monkeypatch.setenv("HOME", str(Path.cwd()))
    monkeypatch.setenv("KUBERNETES_SERVICE_HOST", "127.0.0.1")
    monkeypatch.setenv("KUBERNETES_SERVICE_PORT", str(server.port))
    monkeypatch.setattr(incluster_config, "SERVICE_TOKEN_FILENAME", write("token", "old"))
    monkeypatch.setattr(incluster_config, "SERVICE_CERT_FILENAME", "kube/ca.crt")
    monkeypatch.setattr("webhook.client.credentials._REREAD_SECONDS", 0)

    async with Api() as api:
        assert await api.get("/") == b"bearer old"
        write("token", "new")
        assert await api.get("/") == b"bearer new"
