"""podfit's own CA and certificate, shared by all replicas through the TLS Secret.

Every date is by the API server's clock. That is the clock which must find a certificate valid, and
replicas that share it agree on what is due, however wrong their own clocks are.
"""

import base64
from dataclasses import dataclass
from datetime import UTC, datetime
from email.utils import parsedate_to_datetime

import msgspec

from certs import rotation
from certs.rotation import Stored
from webhook.client.api import Api
from webhook.errors import ApiError
from webhook.objects.kinds import SECRET
from webhook.objects.secrets import SecretObject
from webhook.registration.identities import SelfIssued
from webhook.runtime import logs

_SILENCE_SECONDS = 30


@dataclass
class SharedSecret(SelfIssued):
    """If replicas race to write the Secret, one wins. The others get a 409, and read it again."""

    api: Api
    namespace: str

    async def _renewed(self) -> Stored:
        secret, now = await read_secret(self.api, self.namespace)
        found = (secret and secret.data) or {}
        # Putting back the CA that everyone already trusts repairs the Secret with no failed call.
        sound = found if rotation.has_authority(found, now) or not self._stored else self._stored
        wanted = rotation.renew(sound, self.names, self.lifetimes, now)
        data: dict[str, str | None] = {
            key: base64.b64encode(value).decode()
            for key, value in wanted.items()
            if value != found.get(key)
        }
        if rotation.NEXT_CA_KEY in found.keys() - wanted.keys():
            data[rotation.NEXT_CA_KEY] = None
        if not data:
            return wanted

        if secret is None:
            await self._create(data)
        else:
            patch = {
                "metadata": {"resourceVersion": secret.metadata.resource_version},
                "data": data,
            }
            await self.api.patch(SECRET.path(self.namespace, SECRET.name), patch)
        logs.info(
            "TLS Secret written" if sound is found else "TLS Secret restored", keys=sorted(data)
        )
        if early := rotation.too_new(found, now):
            self.replaced += 1
            cause = "it was not valid yet, so its writer's clock is ahead of the API server's"
            logs.warning("certificate replaced", keys=early, cause=cause)
        return wanted

    async def _create(self, data: object) -> None:
        path = SECRET.path(self.namespace)
        try:
            await self.api.call("POST", path, {"metadata": {"name": SECRET.name}, "data": data})
        except ApiError as error:
            if error.status != 403:
                raise
            remedy = "`helm upgrade` puts it back"
            raise ApiError(
                403, f"the Secret {SECRET.name} is missing; {remedy} ({error})"
            ) from None


async def read_secret(api: Api, namespace: str) -> tuple[SecretObject | None, datetime]:
    """The Secret, and the time at which the API server sent it."""
    path = SECRET.path(namespace, SECRET.name)
    try:
        async with api.open("GET", path, {}, _SILENCE_SECONDS) as response:
            secret = msgspec.json.decode(await response.read(), type=SecretObject)
    except ApiError as error:
        if error.status != 404:
            raise
        return None, datetime.now(UTC)
    date = response.headers.get("Date")
    return secret, parsedate_to_datetime(date) if date else datetime.now(UTC)
