"""Takes up each new policy ConfigMap, or keeps the last good settings and says why."""

import asyncio
from collections.abc import Callable
from datetime import UTC, datetime

from policies.settings import SettingsError
from webhook.client.api import Api
from webhook.errors import ApiError
from webhook.files.policy import settings_from
from webhook.objects.config_maps import POLICY_NAME, PolicyObject
from webhook.objects.meta import Metadata
from webhook.runtime import logs

# The most that the newer Events API allows, so that any tool can show it.
_EVENT_MESSAGE_LENGTH = 1024
_MODE_KEY = "podfit.mode"
_REMEDY = "`helm upgrade` puts it back"


class PolicyReloader:
    def __init__(
        self,
        required_in: str | None = None,
        on_invalid: Callable[[PolicyObject, str], None] = lambda *_: None,
    ) -> None:
        """`required_in` is the namespace of a ConfigMap that must exist and must name its mode.

        The default mode is the strictest, so a lost ConfigMap would turn `audit` into `enforce`.
        For the same reason, a ConfigMap that has been seen once must go on existing.
        """
        self.settings = settings_from({})
        self.valid = True
        self.ever_valid = False
        self._on_invalid = on_invalid
        self._required_in = required_in
        self._seen_in: str | None = None
        self._loaded: tuple[bool, dict[str, str]] | None = None

    def load(self, config_map: PolicyObject | None) -> None:
        data = (config_map and config_map.data) or {}
        if (config_map is None, data) == self._loaded:
            return
        self._loaded = config_map is None, data
        if config_map:
            self._seen_in = config_map.metadata.namespace
        elif home := self._required_in or self._seen_in:
            absent = PolicyObject(Metadata(POLICY_NAME, home, "missing"))
            remedy = _REMEDY if self._required_in else "for the defaults, apply an empty one"
            self._reject(absent, f"the ConfigMap {POLICY_NAME} is missing; {remedy}")
            return
        try:
            settings = settings_from(data)
            if self._required_in and _MODE_KEY not in data:
                raise SettingsError([(_MODE_KEY, f"is missing; {_REMEDY}")])
        except SettingsError as error:
            self._reject(config_map, str(error))
        else:
            self.settings = settings
            self.valid = self.ever_valid = True
            source = "ConfigMap" if config_map else "defaults"
            logs.info("policy loaded", source=source, policy=settings.policy, mode=settings.mode)

    def _reject(self, config_map: PolicyObject | None, cause: str) -> None:
        self.valid = False
        outcome = "keeping the last good settings" if self.ever_valid else "running in audit mode"
        logs.error("policy invalid", outcome=outcome, cause=cause)
        if config_map:
            self._on_invalid(config_map, f"Invalid, so podfit is {outcome}. {cause}")


class PolicyEvents:
    """Puts each complaint about the ConfigMap where `kubectl describe configmap` shows it."""

    def __init__(self, api: Api) -> None:
        self._api = api
        self._complaints: asyncio.Queue[tuple[PolicyObject, str]] = asyncio.Queue()

    def add(self, config_map: PolicyObject, message: str) -> None:
        self._complaints.put_nowait((config_map, message))

    async def report(self) -> None:
        while True:
            config_map, message = await self._complaints.get()
            path = f"/api/v1/namespaces/{config_map.metadata.namespace}/events"
            try:
                await self._api.call("POST", path, _event(config_map, message))
            except ApiError as error:
                if error.status != 409:
                    logs.warning("event not written", cause=str(error))


def _event(config_map: PolicyObject, message: str) -> dict[str, object]:
    about = config_map.metadata
    now = datetime.now(UTC).strftime("%Y-%m-%dT%H:%M:%SZ")
    return {
        # One name for each version of the ConfigMap, so that all replicas make one Event.
        "metadata": {"name": f"{about.name}.{about.resource_version}"},
        "involvedObject": {
            "apiVersion": "v1",
            "kind": "ConfigMap",
            "namespace": about.namespace,
            "name": about.name,
            "uid": about.uid,
        },
        "type": "Warning",
        "reason": "InvalidPolicy",
        "message": message[:_EVENT_MESSAGE_LENGTH],
        "source": {"component": "podfit"},
        "firstTimestamp": now,
        "lastTimestamp": now,
        "count": 1,
    }
