"""One review's way from bytes to bytes: find its webhook in the table, and call the handler."""

from time import perf_counter

import msgspec

from policies.quantity import QuantityError
from webhook.admission.bounds import SMALL_BODY_BYTES, TooLargeError, check_storable, check_values
from webhook.admission.handler import UNTOUCHED, Dependencies
from webhook.admission.response import respond
from webhook.admission.review import BadReviewError, Review, read_review
from webhook.admission.slots import Slots
from webhook.admission.table import WEBHOOKS, Webhook
from webhook.cache.view import View
from webhook.client.api import Api
from webhook.metrics.traffic import Traffic
from webhook.runtime import logs

# A path, and a review's API group, kind, subresource and operation.
_RouteKey = tuple[str, str, str, str, str]

# The first webhook on each path. It is the one that counts a request which no rule matches.
PATHS = {webhook.path: webhook for webhook in reversed(WEBHOOKS)}


class Dispatcher:
    def __init__(self, view: View, traffic: Traffic, api: Api | None = None) -> None:
        self._traffic = traffic
        self._routes: dict[_RouteKey, tuple[Webhook, Dependencies]] = {}
        slots = Slots()
        for webhook in WEBHOOKS:
            for rule in webhook.rules:
                subresource = rule.resource.partition("/")[2]
                for operation in rule.operations:
                    call = traffic.call(webhook.name, webhook.type, operation)
                    key = webhook.path, rule.group, rule.kind, subresource, operation
                    self._routes[key] = webhook, Dependencies(view, api, slots, call)

    async def answer(self, path: str, body: bytes, started: float) -> tuple[int, bytes]:
        """The HTTP status and body. Anything but 200 leaves the pod's fate to `failurePolicy`."""
        traffic = self._traffic
        try:
            review = read_review(body) if len(body) <= SMALL_BODY_BYTES else _read_large(body)
        except TooLargeError as error:
            traffic.failed(413, PATHS[path].type)
            return 413, f"{error}\n".encode()
        except BadReviewError as error:
            traffic.failed(400, PATHS[path].type)
            return 400, f"not an AdmissionReview: {error}\n".encode()

        answer, kind, dry_run = UNTOUCHED, review.kind, bool(review.dry_run)
        key = path, kind.group, kind.kind, review.sub_resource, review.operation
        if (route := self._routes.get(key)) and not (dry_run and review.is_own_trial):
            webhook, deps = route
            call = deps.call
            try:
                answer = await webhook.handler(review, body, deps)
            except (QuantityError, msgspec.ValidationError):
                # The API server will refuse such an object itself, and says why better.
                traffic.exemptions["invalid"] += 1
            except Exception as error:
                logs.error("decision crashed", error, uid=review.uid, namespace=review.namespace)
                traffic.failed(500, webhook.type, dry_run=dry_run)
                return 500, b"podfit failed to decide; see its log\n"
        else:
            call = traffic.call(PATHS[path].name, PATHS[path].type, review.operation)
        response = respond(review.uid, answer.findings, answer.patch)
        call.answered(perf_counter() - started, len(response), not answer.allowed, dry_run)
        return 200, response


def _read_large(body: bytes) -> Review:
    check_values(body)
    review = read_review(body)
    check_storable(review.object)
    check_storable(review.old_object)
    return review
