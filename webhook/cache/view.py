"""What the request path reads. It never waits: it gets whichever frozen value is newest."""

from collections.abc import Mapping
from dataclasses import dataclass, field

from policies.cluster import Cluster
from policies.nodes.node import Node
from webhook.objects.meta import Key


@dataclass
class View:
    cluster: Cluster
    nodes: Mapping[Key, Node] = field(default_factory=dict)  # live, and ahead of the index
    own_username: str | None = None  # as the API server knows this replica
    policy_valid: bool = True
    abandoned: bool = False  # a job that keeps it current has died
