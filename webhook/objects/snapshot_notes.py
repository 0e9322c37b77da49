"""The one object of podfit's own in a snapshot."""

from webhook.objects.meta import Object


class Note(Object):
    """What `podfit snapshot` knew beyond the objects. Fields may be added but never changed."""

    taken_at: str = ""
    podfit_namespace: str = ""
    autoscaler_unknown: bool = False
    cannot_resize: bool = False  # Kubernetes is too old for podfit to size a pod at binding
