"""From the bytes of an AdmissionReview to the `Request` that it makes, if it makes one."""

from typing import Literal

import msgspec
from msgspec import Raw, field

from policies.decide import Request
from webhook.objects.defaults import Defaults
from webhook.objects.meta import Wire
from webhook.objects.pod_reader import read_pod
from webhook.objects.pods import WORKLOADS, PodObject


class BadReviewError(Exception):
    """The body is no AdmissionReview."""


class GroupKind(Wire):
    group: str = ""
    kind: str = ""


class UserInfo(Wire):
    username: str = ""


class Envelope(Wire):
    uid: str
    kind: GroupKind = field(default_factory=GroupKind)
    sub_resource: str = ""
    namespace: str = ""
    operation: str = ""
    user_info: UserInfo = field(default_factory=UserInfo)
    dry_run: bool | None = None


class Review(Envelope):
    object: PodObject | None = None
    old_object: PodObject | None = None


class _Body(Wire):
    kind: Literal["AdmissionReview"]
    request: Review


class _BareBody(Wire):
    kind: Literal["AdmissionReview"]
    request: Envelope


class _RawSpec(Wire):
    template: Raw = Raw()
    job_template: Raw = Raw()


class _RawWorkload(Wire):
    spec: _RawSpec | None = None


class _RawReview(Wire):
    object: _RawWorkload | None = None
    old_object: _RawWorkload | None = None


class _RawBody(Wire):
    request: _RawReview


_decode = msgspec.json.Decoder(_Body).decode
_decode_envelope = msgspec.json.Decoder(_BareBody).decode
_decode_templates = msgspec.json.Decoder(_RawBody).decode


def read_review(body: bytes) -> Review:
    try:
        try:
            return _decode(body).request
        except msgspec.ValidationError:
            # An object that is no pod as we know it must still be answered, under its uid.
            return Review(**msgspec.structs.asdict(_decode_envelope(body).request))
    except RecursionError:
        raise BadReviewError("nested too deeply") from None
    except (msgspec.DecodeError, UnicodeDecodeError) as error:
        raise BadReviewError(str(error)[:200]) from None


def sizing_request(review: Review, defaults: Defaults) -> Request | None:
    if (
        review.object
        and review.operation == "CREATE"
        and not review.sub_resource
        and _is_pod(review)
    ):
        # A container from an earlier webhook gets its LimitRange defaults only after this call.
        pod = read_pod(defaults.limited(review.object, review.namespace))
        return Request("size", pod, review.namespace, review.user_info.username)
    return None


def judging_request(review: Review, body: bytes, defaults: Defaults) -> Request | None:
    new, old, action = review.object, review.old_object, (review.operation, review.sub_resource)
    if new is None:
        return None
    if _is_pod(review):
        username = review.user_info.username
        if action == ("CREATE", ""):
            return Request("judge", read_pod(new), review.namespace, username)
        if action == ("UPDATE", "resize") and old:
            return Request("judge", read_pod(new), review.namespace, username, read_pod(old))
    elif (
        is_workload(review)
        and not new.metadata.controller
        and (action == ("CREATE", "") or (action == ("UPDATE", "") and _template_changed(body)))
    ):
        return defaults.request_for("advise", review.kind.kind, new, review.namespace)
    return None


def is_workload(review: Review) -> bool:
    return WORKLOADS.get(review.kind.kind) == review.kind.group


def _is_pod(review: Review) -> bool:
    return review.kind.kind == "Pod" and not review.kind.group


def _template_changed(body: bytes) -> bool:
    # By bytes: a new image makes new pods too, though podfit does not read it.
    templates = _decode_templates(body).request
    return templates.object != templates.old_object
