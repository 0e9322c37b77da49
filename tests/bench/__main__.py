"""make bench, or make bench ARGS="peers scale". Linux only; prints the manual's tables."""

import sys
import tempfile
from contextlib import ExitStack
from pathlib import Path

from tests.bench import binding, commands, controller, creating, kyverno, overload, peers, watching
from tests.bench.servers import Servers
from tests.support import pki

PARTS = {
    "peers": peers.against_peers,
    "scale": peers.against_cluster_size,
    "pools": peers.against_pools,
    "bind": binding.with_the_real_scheduler,
    "bind-parts": overload.cost_of_the_parts,
    "overload": overload.share_resized,
    "quotas": watching.with_changing_quotas,
    "churn": watching.under_churn,
    "memory": watching.start_up_and_memory,
    "create": creating.through_the_api_server,
    "controller": controller.start_events_and_scrapes,
    "head-room": controller.head_room,
    "fix": commands.fix,
    "kyverno": kyverno.side_by_side,
    "check": commands.check,
    "audit": commands.audit_and_nodes,
}

if unknown := set(sys.argv[1:]) - PARTS.keys():
    sys.exit(f"no such part: {', '.join(unknown)}; choose from {', '.join(PARTS)}")
for name in sys.argv[1:] or PARTS:
    with ExitStack() as stack:
        folder = Path(stack.enter_context(tempfile.TemporaryDirectory()))
        PARTS[name](Servers(stack, folder, pki.write_serving(folder / "tls")), folder)
