"""From a call that went wrong to a message that names the cause, and never a token."""

from contextlib import suppress

import aiohttp
import msgspec

from webhook.errors import ApiError
from webhook.objects.meta import Wire

FAULTS = (aiohttp.ClientError, aiohttp.http.HttpProcessingError, OSError, msgspec.DecodeError)


class Status(Wire):
    code: int = 0
    message: str = ""


async def refusal(response: aiohttp.ClientResponse) -> ApiError:
    message = f"{response.reason} for {response.method} {response.url.path}"
    with suppress(msgspec.DecodeError):
        message = msgspec.json.decode(await response.read(), type=Status).message or message
    wait = response.headers.get("Retry-After", "")
    return ApiError(
        response.status,
        f"the API server answered {response.status}: {message}",
        retry_after=min(int(wait), 60) if wait.isdecimal() else 0,
    )


def unreachable(server: str, fault: Exception) -> ApiError:
    match fault:
        case msgspec.DecodeError():
            return ApiError(0, f"{server} sent no Kubernetes answer")
        case TimeoutError():
            cause = "it does not answer"
        case aiohttp.ClientProxyConnectionError():
            cause = f"its proxy {fault.host}:{fault.port} does not answer"
        case aiohttp.ClientHttpProxyError():
            cause = f"its proxy answered {fault.status}"
        case aiohttp.ClientConnectorError(os_error=ConnectionError()):
            cause = "connection refused"
        case aiohttp.ClientResponseError():
            cause = type(fault).__name__  # its text includes the request's headers
        case _:
            cause = str(fault)
    return ApiError(0, f"cannot reach {server}: {cause}")
