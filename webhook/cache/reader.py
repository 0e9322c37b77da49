"""The cluster that a command works on: live, from a snapshot, or made of --node-memory."""

from collections import defaultdict
from collections.abc import AsyncIterator, Sequence
from contextlib import AsyncExitStack, suppress
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, Self

import msgspec
from msgspec.structs import replace

from policies.cluster import RESIZES_SINCE, Cluster
from policies.nodes.free_capacity import Load
from policies.pod import Pod
from policies.quantity import QuantityError
from policies.text import quote
from webhook.cache.inventory import Inventory
from webhook.cache.snapshot import Snapshot
from webhook.cache.view import View
from webhook.errors import ApiError, UserError
from webhook.files.policy import RawSettings, read_policy_file
from webhook.objects import kinds
from webhook.objects.config_maps import POLICY_NAME
from webhook.objects.kind import AnyKind, Kind, WireT
from webhook.objects.kinds import DEFAULT_NAMESPACE, NOTE, PODS
from webhook.objects.pods import PodObject
from webhook.objects.stored_pods import StoredPod, read_stored_pod
from webhook.objects.webhook_configurations import NAME, NAMESPACE_ANNOTATION
from webhook.runtime.console import note, progress

if TYPE_CHECKING:
    from webhook.client.api import Api

NO_WORKING_SETS = "working sets are left out: there is no data from metrics-server (metrics.k8s.io)"
_FIRST_ANSWER_SECONDS = 5
_OFFLINE = "Without a cluster, use --snapshot FILE, or --node-memory 16Gi for check and nodes."


def given_policy(path: str) -> RawSettings:
    policy = read_policy_file(path)
    if not policy.data:
        note(f"{policy.source} holds no settings, so the defaults apply")
    return policy


def readable(wire: StoredPod) -> Pod:
    try:
        return read_stored_pod(wire)
    except (QuantityError, msgspec.ValidationError) as error:
        raise UserError(f"Pod {quote(wire.metadata.name)}: {error}") from None


@dataclass
class ClusterReader:
    kubeconfig: str | None = None
    context: str | None = None
    snapshot: str | None = None
    policy_file: str | None = None
    podfit_namespace: str | None = None
    node_memory: Sequence[int] = ()

    async def __aenter__(self) -> Self:
        if self.snapshot is not None and self.node_memory:
            raise UserError("give --snapshot or --node-memory, not both")
        self._given_policy = None if self.policy_file is None else given_policy(self.policy_file)
        self.source: Api | Snapshot
        self.version = RESIZES_SINCE
        self.is_unregistered = False  # podfit is not installed, or its brake is on
        async with AsyncExitStack() as stack:
            if self.snapshot is not None or self.node_memory:
                self.source = Snapshot(self.snapshot)
                self.inventory = await self._begin_offline(self.source)
            else:
                self.inventory = await self._begin_live(stack)
            self._stack = stack.pop_all()
        return self

    async def __aexit__(self, *_: object) -> None:
        await self._stack.aclose()

    async def _begin_live(self, stack: AsyncExitStack) -> Inventory:
        # These import aiohttp, which a run without a cluster need not wait for.
        from webhook.client.api import Api
        from webhook.client.discovery import version_of

        registered = None
        try:
            self.source = api = await stack.enter_async_context(Api(self.kubeconfig, self.context))
            path = kinds.MUTATING.path(name=NAME)
            body = await api.call("GET", path, silence=_FIRST_ANSWER_SECONDS)
            with suppress(msgspec.DecodeError):
                annotations = msgspec.json.decode(body, type=PodObject).metadata.annotations
                registered = (annotations or {}).get(NAMESPACE_ANNOTATION)
        except ApiError as error:
            if error.status not in (403, 404):
                raise UserError(f"{error}. {_OFFLINE}") from None
            self.is_unregistered = error.status == 404
        with suppress(ApiError):
            self.version = await version_of(api)
        return Inventory(self.podfit_namespace or registered or DEFAULT_NAMESPACE)

    async def _begin_offline(self, snapshot: Snapshot) -> Inventory:
        notes = [each async for each in snapshot.objects(NOTE)]
        homes = [each.podfit_namespace for each in notes] or snapshot.namespaces_with(kinds.POLICY)
        if len(homes) > 1 and DEFAULT_NAMESPACE not in homes and not self.podfit_namespace:
            raise UserError(f"several namespaces have a {POLICY_NAME}; give --podfit-namespace")
        found = homes[0] if len(homes) == 1 else None
        inventory = Inventory(self.podfit_namespace or found or DEFAULT_NAMESPACE)
        inventory.autoscaler_suspected = any(each.autoscaler_unknown for each in notes)
        inventory.taken_at = notes[0].taken_at if notes else None
        self.version = min((each.version for each in notes), default=RESIZES_SINCE)
        return inventory

    async def objects(
        self, kind: Kind[WireT, Any], namespace: str | None = None
    ) -> AsyncIterator[WireT]:
        """Like the server, go on without an optional kind that cannot be read."""
        if kind is kinds.POLICY:
            namespace = self.inventory.own_namespace
        try:
            async for wire in self.source.objects(kind, namespace):
                yield wire
        except ApiError as error:
            if not kind.optional:
                raise
            if error.status == 404 or (error.status == 403 and kind in kinds.REFINEMENTS):
                return
            if kind in kinds.AUTOSCALER_SIGNS:
                self.inventory.autoscaler_suspected = True
                note(f"assuming an autoscaler, since {error}")
            elif kind in kinds.DECISIVE:
                note(f"going on without {kind.plural}, since {error}")

    async def load(self, *wanted: AnyKind) -> None:
        with progress("reading the cluster") as advance:
            for kind in wanted:
                if kind is not kinds.POLICY or self._given_policy is None:
                    async for wire in self.objects(kind):
                        self.inventory.add(kind, wire)
                        advance()

    def policy(self) -> RawSettings:
        if self._given_policy:
            return self._given_policy
        name = f"ConfigMap {self.inventory.own_namespace}/{POLICY_NAME}"
        if self.inventory.policy is None and not isinstance(self.source, Snapshot):
            note(f"there is no {name}, so the default settings apply")
        return RawSettings(name, (self.inventory.policy and self.inventory.policy.data) or {})

    def cluster(self) -> Cluster:
        settings = self.policy().settings()
        index = self.inventory.index(settings, self.node_memory)
        if not index.nodes:
            note("no nodes are known, so nothing can be sized or rejected")
        return replace(self.inventory.cluster(settings, index), version=self.version)

    async def view(self) -> View:
        """All that a decision needs."""
        await self.load(*kinds.DECISIVE)
        return View(self.cluster(), self.inventory[kinds.NODES])

    async def running_pods(
        self, namespace: str | None = None
    ) -> AsyncIterator[tuple[StoredPod, Pod]]:
        """One at a time, so that memory stays flat."""
        with progress("reading pods") as advance:
            async for wire in self.objects(PODS, namespace):
                advance()
                if not wire.status.has_ended:
                    yield wire, readable(wire)

    async def loads(self) -> dict[str, Load] | None:
        """What runs on each node, or None if that is not known."""
        if isinstance(self.source, Snapshot) and not self.source.namespaces_with(kinds.PODS):
            return None
        loads: dict[str, Load] = defaultdict(Load)
        try:
            async for _, pod in self.running_pods():
                loads[pod.node_name].add(pod)
        except ApiError as error:
            if error.status != 403:
                raise
            note(f"going on without the running pods, since {error}")
            return None
        return loads
