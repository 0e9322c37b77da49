"""Asking the API server whether someone else's policy would refuse a pod over podfit's values.

Such a policy does not see a resize, but it refuses the pod's next update, which can wedge a Job
for good. A trial is a dry run of creating the pod, so nothing is stored.
"""

import json
import re
from collections.abc import Awaitable, Callable, Collection
from typing import TYPE_CHECKING, Any, TypeVar

from policies.pod import Pod
from policies.quantity import spell
from policies.text import listing
from webhook.cache.snapshot import Snapshot
from webhook.client import pacing
from webhook.errors import ApiError
from webhook.objects.kinds import PODS
from webhook.objects.meta import FIELD_MANAGER, Metadata
from webhook.runtime.console import progress

if TYPE_CHECKING:
    from webhook.client.api import Api

# By these podfit's own webhooks know a trial, and leave the pod as it is.
_DRY_RUN = {"dryRun": "All", "fieldManager": FIELD_MANAGER}
_WRITTEN_METADATA = ("name", "generateName", "labels", "annotations", "ownerReferences")
_NO_RIGHT = re.compile(r'cannot (create|get) resource "pods"')


_Item = TypeVar("_Item")


class Trials:
    def __init__(self, source: "Api | Snapshot") -> None:
        self._source = source
        self._not_allowed_in: set[str] = set()  # namespaces
        self.caveats: list[str] = []

    async def for_each(
        self, items: Collection[_Item], ask: Callable[[_Item, "Trials"], Awaitable[None]]
    ) -> None:
        """At a bounded rate, and with a caveat if the API server could not be asked."""

        async def one(item: _Item) -> None:
            await ask(item, self)
            advance()

        skipped = "The dry runs that ask other policies were skipped"
        if not isinstance(self._source, Snapshot):
            with progress("asking other policies", every=1) as advance:
                await pacing.for_each(items, one)
        elif items:
            self.caveats.append(f"{skipped}: they need a live cluster.")
        if names := sorted(self._not_allowed_in):
            self.caveats.append(
                f"{skipped} in {listing(names)}: they need the right to create pods."
            )

    async def refusal(self, stored: Metadata, sized: Pod) -> str | None:
        """Why the pod would be refused with these values, unless it is so as it stands too."""
        if isinstance(api := self._source, Snapshot) or stored.namespace in self._not_allowed_in:
            return None
        try:
            body = await api.get(PODS.path(stored.namespace, stored.name))
            if not body or not (cause := await _ask(api, stored, _as_new(body, sized))):
                return None
            as_it_stands = await _ask(api, stored, _as_new(body, None))
        except ApiError as error:
            if not _NO_RIGHT.search(str(error)):
                raise
            self._not_allowed_in.add(stored.namespace)
            return None
        return None if _without_figures(cause) == _without_figures(as_it_stands or "") else cause


async def _ask(api: "Api", stored: Metadata, pod: object) -> str | None:
    try:
        await api.call("POST", PODS.path(stored.namespace), pod, query=_DRY_RUN)
    except ApiError as error:
        if error.status in (0, 401, 429) or _NO_RIGHT.search(str(error)):
            raise
        # The name that is taken, and a full quota, count only after every policy has agreed.
        if error.status != 409 and "exceeded quota" not in str(error):
            return str(error).partition(": ")[2]
    return None


def _as_new(body: bytes, sized: Pod | None) -> dict[str, Any]:
    """The stored pod as it could be created, with the memory of `sized` if that is given."""
    stored = json.loads(body)
    metadata = {key: value for key, value in stored["metadata"].items() if key in _WRITTEN_METADATA}
    spec = {k: v for k, v in stored["spec"].items() if k not in ("nodeName", "ephemeralContainers")}
    by_name = {each.name: each for each in sized.containers} if sized else {}
    for container in (*spec.get("initContainers", ()), *spec["containers"]):
        if new := by_name.get(container["name"]):
            for part, memory in (("requests", new.request), ("limits", new.limit)):
                amounts = container.setdefault("resources", {}).setdefault(part, {})
                amounts.pop("memory", None)
                amounts |= {} if memory is None else {"memory": spell(memory)}
    return {"apiVersion": "v1", "kind": "Pod", "metadata": metadata, "spec": spec}


def _without_figures(message: str) -> str:
    """A policy may quote the value that it dislikes, and the reason is the same for all that."""
    return re.sub(r"\d+\w*", "", message)
