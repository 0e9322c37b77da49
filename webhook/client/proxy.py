"""The proxy through which to reach the API server, chosen as kubectl chooses it."""

from contextlib import suppress
from ipaddress import ip_address, ip_network
from urllib import request

from yarl import URL

from webhook.errors import ApiError


def proxy_for(server: URL, stated: str | None) -> URL | None:
    """`stated` is the kubeconfig's `proxy-url`, which overrules the environment."""
    text = stated or _from_environment(server)
    if not text:
        return None
    proxy = URL(text if "://" in text else f"http://{text}")
    if proxy.scheme not in ("http", "https"):
        cause = f"{proxy.scheme}:// proxies are not supported; go through `kubectl proxy`"
        raise ApiError(0, f"cannot reach {server}: {cause}")
    return proxy


def is_loopback(server: URL) -> bool:
    return server.host == "localhost" or _lies_in(server, ["127.0.0.0/8", "::1"])


def _from_environment(server: URL) -> str | None:
    proxies = request.getproxies_environment()
    # Python knows the names in NO_PROXY, but not `*.example.com` or a range like 10.0.0.0/8.
    direct = [each.strip().replace("*.", ".") for each in proxies.get("no", "").split(",")]
    by_name = request.proxy_bypass_environment(  # type: ignore[attr-defined]
        f"{server.host}:{server.port}", {"no": ",".join(direct)}
    )
    if by_name or is_loopback(server) or _lies_in(server, direct):
        return None
    return proxies.get(server.scheme)


def _lies_in(server: URL, networks: list[str]) -> bool:
    for network in networks:
        with suppress(ValueError):
            if ip_address(server.host or "") in ip_network(network, strict=False):
                return True
    return False
