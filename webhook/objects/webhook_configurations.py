"""podfit's two webhook configurations, as they are read back."""

from webhook.objects.meta import Object, Wire

NAME = "podfit"
# Tells the command line where podfit, and so its ConfigMap, lives.
NAMESPACE_ANNOTATION = "podfit.io/namespace"


class ClientConfig(Wire):
    ca_bundle: bytes = b""


class Entry(Wire):
    client_config: ClientConfig


class Configuration(Object):
    webhooks: list[Entry] | None = None
