"""The AdmissionReview that answers one."""

from collections.abc import Sequence
from typing import Any

import msgspec

from policies.findings import Finding
from webhook.objects.meta import Wire

_encode = msgspec.json.Encoder().encode


class Operation(Wire):
    """One step of a JSON Patch."""

    op: str  # "add" also replaces
    path: str
    value: Any = None


class _Status(Wire):
    code: int
    reason: str
    message: str


class _Response(Wire):
    uid: str
    allowed: bool
    status: _Status | None = None
    patch_type: str | None = None
    patch: bytes | None = None  # encoded as base64
    warnings: list[str] | None = None


class _Body(Wire):
    api_version: str
    kind: str
    response: _Response


def respond(uid: str, findings: Sequence[Finding] = (), patch: Sequence[Operation] = ()) -> bytes:
    response = _Response(uid, True)
    if patch:
        response.patch_type, response.patch = "JSONPatch", _encode(patch)
    if findings:
        # A warning is shown with no sender, unlike a rejection.
        response.warnings = [f"podfit: {f.message}" for f in findings if not f.rejects] or None
        if reasons := [finding.message for finding in findings if finding.rejects]:
            response.allowed = False
            response.status = _Status(403, "Forbidden", " Also, ".join(reasons))
    return _encode(_Body("admission.k8s.io/v1", "AdmissionReview", response))
