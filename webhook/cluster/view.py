"""What the request path reads. It never waits: it gets whichever frozen value is newest."""

from dataclasses import dataclass, field

from policies.cluster import Cluster
from webhook.objects.defaults import Defaults


@dataclass
class View:
    cluster: Cluster
    defaults: Defaults
    policy_valid: bool = True
    abandoned: bool = False  # a job that keeps it current has died
    # By watched resource: when it was last confirmed, and how often its watch has failed.
    watches: dict[str, tuple[float, int]] = field(default_factory=dict)
