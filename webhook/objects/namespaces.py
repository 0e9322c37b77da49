"""Namespaces, of which podfit reads only a few labels."""

from msgspec import field
from msgspec.structs import replace

from policies import overrides
from policies.cluster import Namespace
from webhook.objects.meta import Metadata, Object, Wire


class NamespaceLabels(Wire, rename=lambda name: "podfit.io/" + name.replace("_", "-")):
    policy: str | None = None
    mode: str | None = None
    request: str | None = None
    limit_max: str | None = None
    resource_override: str | None = field(
        default=None, name="clusterresourceoverrides.admission.autoscaling.openshift.io/enabled"
    )


class NamespaceMetadata(Metadata):
    labels: NamespaceLabels | None = None


class NamespaceObject(Object):
    metadata: NamespaceMetadata


def read_namespace(namespace: NamespaceObject) -> Namespace | None:
    labels = namespace.metadata.labels
    if labels is None or labels == NamespaceLabels():
        return None
    found = overrides.read_namespace(labels.policy, labels.mode, labels.request, labels.limit_max)
    if labels.resource_override is None:
        return found
    return replace(found, resource_override=labels.resource_override == "true")
