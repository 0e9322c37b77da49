"""Who last resized a container's limit, as the API server records it in `managedFields`."""

from collections.abc import Iterable

import msgspec
from msgspec import Raw

from policies.pod import Container
from webhook.objects.meta import FIELD_MANAGER, Wire
from webhook.objects.pods import Named


class ManagedFields(Wire):
    manager: str = ""
    subresource: str = ""
    fields_v1: Raw = Raw(b"{}")


def resized_limits(entries: Iterable[ManagedFields] | None) -> dict[str, bool]:
    """For each container whose memory limit was set by a resize, whether podfit made that resize.

    A resize cannot write podfit's record. So if a binding fails after one, only this tells.
    """
    found: dict[str, bool] = {}
    for entry in entries or ():
        if entry.subresource != "resize":
            continue
        spec = msgspec.json.decode(entry.fields_v1).get("f:spec", {})
        for key, fields in (
            spec.get("f:containers", {}) | spec.get("f:initContainers", {})
        ).items():
            if "f:memory" in fields.get("f:resources", {}).get("f:limits", {}):
                name = msgspec.json.decode(key.removeprefix("k:"), type=Named).name
                found[name] = found.get(name, False) or entry.manager == FIELD_MANAGER
    return found


def claim_on_limits(containers: Iterable[Container]) -> dict[str, object]:
    """The entry of `managedFields` that a resize of these limits by podfit would leave."""
    spec: dict[str, dict[str, object]] = {}
    for each in containers:
        key = f"k:{msgspec.json.encode(Named(each.name)).decode()}"
        listed = spec.setdefault("f:containers" if each.role == "app" else "f:initContainers", {})
        listed[key] = {"f:resources": {"f:limits": {"f:memory": {}}}}
    return {
        "manager": FIELD_MANAGER,
        "operation": "Update",
        "apiVersion": "v1",
        "subresource": "resize",
        "fieldsType": "FieldsV1",
        "fieldsV1": {"f:spec": spec},
    }
