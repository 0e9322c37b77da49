"""The warning for memory in `m`, which Kubernetes reads as thousandths of a byte."""

from collections.abc import Sequence

from policies.findings import Finding
from policies.judging.wording import subject
from policies.pod import Holder, Pod, name_of
from policies.quantity import UNIT

# No container can live on less, so a mistake is the only way to such a value. Above it, `m` is how
# the API server spells a size such as 1.2Gi.
_LEAST = 1000 * UNIT


def mistaken_units(pod: Pod) -> list[Finding]:
    holders: Sequence[Holder] = (
        [*pod.containers, pod.pod_level] if pod.pod_level else pod.containers
    )
    for holder in holders:
        for amount in (holder.limit, holder.request):
            if amount and amount < _LEAST and _was_in_thousandths(amount):
                message = (
                    f"{subject(holder)} has {amount / UNIT:g} bytes of memory, as {amount}m means "
                    f"thousandths of a byte. Did you mean {amount}Mi?"
                )
                return [Finding("sizing", message, container=name_of(holder))]
    return []


def _was_in_thousandths(amount: int) -> bool:
    """The API server rewrites 2000m as 2. A larger whole number more likely just lacks its unit."""
    return bool(amount % UNIT) or amount <= 64 * UNIT
