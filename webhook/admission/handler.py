"""What a webhook's handler is given, and what it gives back."""

from collections.abc import Awaitable, Callable, Sequence
from dataclasses import dataclass

from msgspec import Struct

from policies.findings import Finding
from webhook.admission.response import Operation
from webhook.admission.review import Review
from webhook.admission.slots import Slots
from webhook.cache.view import View
from webhook.client.api import Api
from webhook.metrics.traffic import Call


class Answer(Struct, frozen=True, gc=False):
    findings: Sequence[Finding] = ()
    patch: Sequence[Operation] = ()
    allowed: bool = True


UNTOUCHED = Answer()


@dataclass(frozen=True, slots=True)
class Dependencies:
    view: View
    api: Api | None  # only a binding may call it; None when serving from a snapshot
    slots: Slots  # for those calls
    call: Call  # the metrics of this webhook and operation


# A handler also gets the review's bytes, to decode more than a pod's fields if it needs to.
Handler = Callable[[Review, bytes, Dependencies], Awaitable[Answer]]
