"""The one object of podfit's own in a snapshot."""

from datetime import datetime
from typing import Annotated

from msgspec import Meta

from policies.cluster import RESIZES_SINCE, Version
from webhook.objects.meta import Object, read_version


class Note(Object):
    """What `podfit snapshot` knew beyond the objects. Fields may be added but never changed."""

    taken_at: Annotated[datetime, Meta(tz=True)] | None = None
    podfit_namespace: str = ""
    autoscaler_unknown: bool = False
    cannot_resize: bool = False  # Kubernetes is too old for podfit to size a pod at binding
    kubernetes_version: str = ""

    @property
    def version(self) -> Version:
        """Earlier snapshots say only whether Kubernetes could resize."""
        return read_version(self.kubernetes_version) or (
            (1, 33) if self.cannot_resize else RESIZES_SINCE
        )
