"""A Binding, by which the scheduler gives a pod its node."""

from webhook.objects.meta import Object
from webhook.objects.pods import Named


class BindingObject(Object):
    """It has the pod's name, and its uid if the scheduler gives that."""

    target: Named
