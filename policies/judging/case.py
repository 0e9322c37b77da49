"""What a rule is asked, and what it answers."""

from msgspec import Struct

from policies.cluster import Cluster
from policies.judging.resize import Raised
from policies.nodes.placement import Placement
from policies.overrides import Effective
from policies.pod import Pod


class Case(Struct, frozen=True, gc=False):
    pod: Pod
    placement: Placement
    cluster: Cluster
    effective: Effective
    raised: Raised | None = None  # for a resize, the only values that are judged


class Violation(Struct, frozen=True, gc=False):
    message: str
    container: str | None = None  # the first one concerned
    uncertainty: str | None = None  # why podfit cannot be sure, and so must not reject
