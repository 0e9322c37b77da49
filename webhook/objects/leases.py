"""The Lease that cluster-autoscaler's leader renews every few seconds."""

import math
from datetime import datetime
from typing import Annotated

from msgspec import Meta

from webhook.objects.meta import Object, Wire


class LeaseSpec(Wire):
    renew_time: Annotated[datetime, Meta(tz=True)] | None = None


class LeaseObject(Object):
    spec: LeaseSpec | None = None


def read_renewal(lease: LeaseObject) -> float:
    """In seconds since 1970. A Lease that does not say when it was renewed never grows old."""
    renewed = lease.spec.renew_time if lease.spec else None
    return renewed.timestamp() if renewed else math.inf
