"""From the bytes of an AdmissionReview to the fields that podfit reads."""

from collections.abc import Callable
from typing import Generic, Literal, TypeVar

import msgspec
from msgspec import Raw, field

from webhook.objects.meta import FIELD_MANAGER, Wire
from webhook.objects.pods import PodObject

_Wire = TypeVar("_Wire")


class BadReviewError(Exception):
    """The body is no AdmissionReview."""


class GroupKind(Wire):
    group: str = ""
    kind: str = ""


class UserInfo(Wire):
    username: str = ""


class Options(Wire):
    field_manager: str = ""


class Envelope(Wire):
    uid: str
    kind: GroupKind = field(default_factory=GroupKind)
    sub_resource: str = ""
    namespace: str = ""
    operation: str = ""
    user_info: UserInfo = field(default_factory=UserInfo)
    dry_run: bool | None = None
    options: Options | None = None

    @property
    def is_own_trial(self) -> bool:
        """A command is asking what others make of exactly this pod. Nothing will be stored."""
        return bool(self.dry_run and self.options and self.options.field_manager == FIELD_MANAGER)


class Review(Envelope):
    object: PodObject | None = None
    old_object: PodObject | None = None

    @property
    def sent(self) -> PodObject:
        if self.object is None:
            raise msgspec.ValidationError("the review holds no object that podfit can read")
        return self.object


class _Body(Wire, Generic[_Wire]):
    kind: Literal["AdmissionReview"]
    request: _Wire


class _RawSpec(Wire):
    template: Raw = Raw()
    job_template: Raw = Raw()


class _RawWorkload(Wire):
    spec: _RawSpec | None = None


class Objects(Wire, Generic[_Wire]):
    object: _Wire
    old_object: _Wire | None = None


_decode = msgspec.json.Decoder(_Body[Review]).decode
_decode_envelope = msgspec.json.Decoder(_Body[Envelope]).decode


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


def objects_reader(wire: type[_Wire]) -> Callable[[bytes], Objects[_Wire]]:
    """For a handler that needs other fields than a pod's. It raises msgspec.ValidationError."""
    decoder = msgspec.json.Decoder(_Body[Objects[wire]])  # type: ignore[valid-type]
    return lambda body: decoder.decode(body).request


_read_templates = objects_reader(_RawWorkload)


def template_changed(body: bytes) -> bool:
    # By bytes: a new image makes new pods too, though podfit does not read it.
    templates = _read_templates(body)
    return templates.object != templates.old_object
