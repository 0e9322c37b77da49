"""The Secret that holds podfit's CA and certificate."""

from webhook.objects.meta import Object


class SecretObject(Object):
    data: dict[str, bytes] | None = None
