"""What the API server says of itself, and of us."""

from typing import TypeVar

import msgspec

from policies.cluster import Version
from webhook.client.api import Api
from webhook.errors import ApiError
from webhook.objects.meta import Wire, read_version

_Wire = TypeVar("_Wire")


class _Version(Wire):
    major: str
    minor: str
    emulation_minor: str = ""  # if set, the server behaves as that older release


class _User(Wire):
    username: str = ""


class _Identity(Wire):
    user_info: _User


class _SelfReview(Wire):
    status: _Identity


async def version_of(api: Api) -> Version:
    """A server that will not tell is taken to be too old for anything."""
    found = await _ask(api, "GET", "/version", None, _Version)
    return read_version(
        f"{found.major}.{found.emulation_minor or found.minor}" if found else ""
    ) or (1, 0)


async def own_username(api: Api) -> str | None:
    path = "/apis/authentication.k8s.io/v1/selfsubjectreviews"
    review = await _ask(api, "POST", path, {"kind": "SelfSubjectReview"}, _SelfReview)
    return review.status.user_info.username if review else None


async def _ask(api: Api, method: str, path: str, body: object, wire: type[_Wire]) -> _Wire | None:
    """None if the server will not tell. Raises ApiError if it is worth asking again."""
    try:
        return msgspec.json.decode(await api.call(method, path, body), type=wire)
    except msgspec.DecodeError:
        return None
    except ApiError as error:
        if error.status in (403, 404):
            return None
        raise
