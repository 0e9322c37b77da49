"""The ConfigMap that holds podfit's settings."""

from webhook.objects.meta import Metadata, Object

POLICY_NAME = "podfit-policy"


class PolicyMetadata(Metadata):
    uid: str = ""


class PolicyObject(Object):
    metadata: PolicyMetadata
    data: dict[str, str] | None = None
