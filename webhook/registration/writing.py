"""Writing the webhook configurations, as rarely as possible.

A replica applies them once, at start-up. From then on it only refills one that was emptied and
repairs `caBundle`, so replicas of two versions never fight. It never re-creates one that was
deleted: that is the operator's emergency brake.
"""

import base64
import json
from collections.abc import Callable

from webhook.client.api import Api
from webhook.objects.kind import AnyKind
from webhook.objects.webhook_configurations import NAME, Configuration
from webhook.registration.configurations import Json, Registration
from webhook.runtime import logs

# Takes the caBundle that is published, and returns the one that should be.
Trust = Callable[[bytes], bytes]


async def apply(
    api: Api, kind: AnyKind, registration: Registration, trust: Trust, *, create: bool
) -> None:
    """Raises ApiError 409 if someone else wrote meanwhile."""
    live: Json | None = json.loads(await api.get(kind.path(name=NAME)) or "null")
    if live is None and not create:
        return
    first: Json = next(iter((live or {}).get("webhooks", ())), {})
    published = base64.b64decode(first.get("clientConfig", {}).get("caBundle", ""))
    body = registration.configuration(kind, trust(published), live)
    if live:
        # The uid keeps this from re-creating a configuration that was deleted just now.
        body["metadata"] |= {key: live["metadata"][key] for key in ("uid", "resourceVersion")}
    await api.patch(kind.path(name=NAME), body, "apply-patch+yaml", force="true")
    logs.info("webhooks registered", kind=kind.kind)


async def repair(
    api: Api, kind: AnyKind, seen: Configuration, registration: Registration, trust: Trust
) -> bool:
    """Mend the configuration as it was `seen`, and say whether it needed that."""
    if not seen.webhooks:
        await apply(api, kind, registration, trust, create=False)
        return True
    # A JSON Patch, since an apply would erase the selector terms that a platform added.
    operations = [
        {
            "op": "add",
            "path": f"/webhooks/{position}/clientConfig/caBundle",
            "value": base64.b64encode(wanted).decode(),
        }
        for position, entry in enumerate(seen.webhooks)
        if (wanted := trust(entry.client_config.ca_bundle)) != entry.client_config.ca_bundle
    ]
    if not operations:
        return False
    await api.json_patch(kind.path(name=NAME), seen.metadata.resource_version, operations)
    logs.info("caBundle updated", kind=kind.kind)
    return True
