"""Keeps the certificate that is served, and the caBundle that vouches for it, in step."""

import asyncio
from functools import partial
from typing import Any

from certs.context import Identity, ReloadingContext
from webhook.client.api import Api
from webhook.client.backoff import Backoff, woken
from webhook.client.watch import Watch
from webhook.errors import ApiError, UserError
from webhook.objects.kind import AnyKind
from webhook.objects.kinds import CONFIGURATIONS, SECRET
from webhook.objects.webhook_configurations import Configuration
from webhook.registration import writing
from webhook.registration.configurations import Registration
from webhook.registration.identities import Files, IdentitySource, OutOfDateError, trusting_too
from webhook.registration.writing import Trust
from webhook.runtime import logs

# The wait for every API server to take up a new caBundle, before a certificate depends on it.
_SPREAD_SECONDS = 1


class CertificateReconciler:
    def __init__(self, source: IdentitySource) -> None:
        self.tls: ReloadingContext | None = None
        self._failures = 0
        self._source = source
        self._backoff = Backoff()
        self._reported: str | None = None
        self._wake = asyncio.Event()
        self._watches: dict[AnyKind, Watch[Any, Any]] = {}
        self._registered: tuple[Api, Registration] | None = None

    @property
    def failures(self) -> int:
        return self._failures + self._source.replaced

    def watch(self, api: Api, kind: AnyKind, namespace: str | None = None) -> Watch[Any, Any]:
        """Have changes to this object wake the reconciler, once the returned watch runs."""
        self._watches[kind] = watch = Watch(api, kind, namespace, {}, lambda *_: self._wake.set())
        return watch

    async def start(self) -> ReloadingContext:
        """Get the first certificate. A missing or garbled file is not waited for."""
        while self.tls is None:
            try:
                self.tls = ReloadingContext(await self._source.current())
            except (ApiError, OutOfDateError) as error:
                await self._recover(error)
        return self.tls

    async def register(self, api: Api, registration: Registration) -> None:
        for kind in CONFIGURATIONS:
            while True:
                try:
                    trust = partial(self._source.trust, await self._source.current())
                    await writing.apply(api, kind, registration, trust, create=True)
                    break
                except UserError as error:
                    await self._recover(error)
                    # With the chart's RBAC a deleted configuration cannot be made again. That is
                    # the emergency brake, and no reason to stop this replica from being ready.
                    if isinstance(error, ApiError) and error.status == 403:
                        break
        self._registered = api, registration
        self._wake.set()

    async def run(self) -> None:
        tls = await self.start()
        while True:
            await woken(self._wake, self._source.check_seconds)
            try:
                await self._step(tls)
                self._backoff.reset()
                self._reported = None
            except UserError as error:
                await self._recover(error)
                self._wake.set()

    async def _step(self, tls: ReloadingContext) -> None:
        # Taken before the Secret is read, so that an older CA never overwrites a newer caBundle.
        seen = [
            (kind, configuration)
            for kind, watch in self._watches.items()
            if kind is not SECRET
            for configuration in watch.facts.values()
        ]
        try:
            identity = await self._source.current()
        except UserError:
            # The certificate in use is still good, and must stay trusted meanwhile.
            await self._repair(seen, partial(trusting_too, tls.identity))
            raise
        try:
            mended = await self._repair(seen, partial(self._source.trust, identity))
            # podfit's own CAs are published long before they sign; one from a file is not.
            if mended and isinstance(self._source, Files):
                await asyncio.sleep(_SPREAD_SECONDS)
        finally:
            _serve(tls, identity)

    async def _repair(self, seen: list[tuple[AnyKind, Configuration]], trust: Trust) -> bool:
        if self._registered is None:
            return False
        api, registration = self._registered
        mended = [await writing.repair(api, *each, registration, trust) for each in seen]
        return any(mended)

    async def _recover(self, error: UserError) -> None:
        if not isinstance(error, ApiError):
            error = ApiError(0, str(error), retry_after=1)
            self._backoff.reset()  # a file can be read again soon, since that loads no server
        if error.status != 409:  # a 409 only says that another replica was quicker
            self._failures += 1
            if str(error) != self._reported:
                self._reported = str(error)
                logs.warning("certificate or registration not updated", cause=self._reported)
        await self._backoff.wait(error)


def _serve(tls: ReloadingContext, identity: Identity) -> None:
    if identity != tls.identity:
        tls.use(identity)
        logs.info("certificate loaded", **{f"{k}_expires": v for k, v in identity.expiries.items()})
