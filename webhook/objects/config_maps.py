"""The ConfigMap that holds podfit's settings."""

from webhook.objects.meta import Object

POLICY_NAME = "podfit-policy"


class PolicyObject(Object):
    data: dict[str, str] | None = None
