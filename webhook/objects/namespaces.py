"""Namespaces, of which podfit reads only a few labels."""

from policies import overrides
from policies.cluster import Namespace
from webhook.objects.meta import Metadata, Object, Wire


class NamespaceLabels(Wire, rename=lambda name: "podfit.io/" + name.replace("_", "-")):
    policy: str | None = None
    mode: str | None = None
    request: str | None = None
    limit_max: str | None = None


class NamespaceMetadata(Metadata):
    labels: NamespaceLabels | None = None


class NamespaceObject(Object):
    metadata: NamespaceMetadata


def read_namespace(namespace: NamespaceObject) -> Namespace | None:
    labels = namespace.metadata.labels
    if labels is None or labels == NamespaceLabels():
        return None
    return overrides.read_namespace(labels.policy, labels.mode, labels.request, labels.limit_max)
