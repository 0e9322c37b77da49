"""A Binding, by which the scheduler gives a pod its node."""

from webhook.objects.meta import Metadata, Wire
from webhook.objects.pods import Named


class BindingMetadata(Metadata):
    uid: str = ""  # the pod's, if the scheduler gives it


class BindingObject(Wire):
    metadata: BindingMetadata
    target: Named
