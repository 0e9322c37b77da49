"""What the API server says of itself, and of us."""

import re
from typing import TypeVar

import msgspec

from webhook.client.api import Api
from webhook.errors import ApiError
from webhook.objects.meta import Wire

# Before this release, a resize could not lower or add a memory limit without a restart.
RESIZES_SINCE = (1, 34)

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


async def can_resize(api: Api) -> bool:
    version = await _ask(api, "GET", "/version", None, _Version)
    if version is None:
        return False
    # Managed clusters add a sign to the number, as in "34+".
    release = re.findall(r"\d+", f"{version.major}.{version.emulation_minor or version.minor}")
    return tuple(map(int, release)) >= RESIZES_SINCE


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
