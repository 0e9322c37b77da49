"""`podfit serve`: the admission webhook."""

from contextlib import AsyncExitStack
from dataclasses import dataclass
from datetime import timedelta
from pathlib import Path
from typing import Any

import click
import uvloop

from certs.rotation import Lifetimes
from webhook.cache.live import ClusterCache
from webhook.cache.reader import ClusterReader
from webhook.cli import flags
from webhook.cli.flags import file_flag, flag
from webhook.client.api import Api
from webhook.objects import kinds
from webhook.registration.configurations import Registration
from webhook.registration.identities import Files, SelfIssued
from webhook.registration.reconciler import CertificateReconciler
from webhook.registration.secret import SharedSecret
from webhook.runtime import logs
from webhook.runtime.signals import stop_signal
from webhook.server.replica import Address, InCluster, Replica

_PORT = click.IntRange(0, 65535)
_LOOPBACK = ("localhost", "127.0.0.1", "::1")


@dataclass(frozen=True)
class Flags:
    host: str
    port: int
    metrics_port: int
    tls_cert: Path | None
    tls_key: Path | None
    tls_ca: Path | None
    client_ca: Path | None
    cert_lifetime: timedelta
    ca_lifetime: timedelta
    kubeconfig: str | None
    context: str | None
    require_policy: bool
    no_register: bool
    register_delay: timedelta
    shutdown_delay: timedelta
    snapshot: str | None
    policy: str | None

    @property
    def address(self) -> Address:
        return Address(self.host, self.port, self.metrics_port)

    @property
    def lifetimes(self) -> Lifetimes:
        return Lifetimes(self.cert_lifetime, self.ca_lifetime)

    def files(self) -> Files | None:
        if self.tls_cert and self.tls_key:
            return Files(self.tls_cert, self.tls_key, self.tls_ca, self.client_ca)
        return None


@click.command()
@flag("--host", default="127.0.0.1", help="Where to listen; :: is every IPv4 and IPv6 address.")
@flag("--port", type=_PORT, default=8443, help="For the webhooks, over TLS.")
@flag("--metrics-port", type=_PORT, default=8080, help="For /metrics, /healthz and /readyz.")
@file_flag("--tls-cert", "Your own certificate, instead of podfit's. Reloaded when it changes.")
@file_flag("--tls-key", "Its key.")
@file_flag("--client-ca", "Accept only callers with a certificate from this CA.")
@flag(
    "--cert-lifetime",
    type=flags.lifetime,
    default="90d",
    metavar="TIME",
    help="Of podfit's own certificate.",
)
@flag(
    "--ca-lifetime",
    type=flags.lifetime,
    default="3650d",
    metavar="TIME",
    help="Of podfit's own CA.",
)
@flags.registration
@flags.require_policy
@flag("--no-register", is_flag=True, help="Leave the webhook configurations to `podfit register`.")
@flag(
    "--register-delay",
    type=flags.duration,
    default="0s",
    metavar="TIME",
    help="Be ready this long before registering, so that a new Service has an endpoint.",
)
@flag(
    "--shutdown-delay",
    type=flags.duration,
    default="5s",
    metavar="TIME",
    help="How long to keep answering after SIGTERM.",
)
@flag("--snapshot", metavar="FILE", help="Serve from this file, with no cluster.")
@flag("--policy", metavar="FILE", help="With --snapshot: use these settings.")
def command(**values: Any) -> None:
    """Run the admission webhook. Each flag also reads PODFIT_<FLAG>, as in PODFIT_METRICS_PORT.

    \b
    Examples:
      podfit serve --host :: --service podfit
      podfit serve --url https://127.0.0.1:8443
      podfit serve --snapshot cluster.json --tls-cert tls.crt --tls-key tls.key
    """
    registration = Registration(
        **{name: values.pop(name) for name in values.keys() & Registration.__dataclass_fields__}
    )
    given = Flags(**values)
    needs_name = given.snapshot is None and not (given.no_register and given.tls_cert)
    for wrong, remedy in (
        (bool(given.tls_cert) != bool(given.tls_key), "--tls-cert and --tls-key go together"),
        (given.tls_ca and not given.tls_cert, "--tls-ca goes with --tls-cert"),
        (registration.service and registration.url, "give --service or --url, not both"),
        (given.policy and given.snapshot is None, "--policy goes with --snapshot"),
        (
            needs_name and not registration.host_names,
            "give --service or --url; or --snapshot, for no cluster",
        ),
    ):
        if wrong:
            raise click.UsageError(remedy)
    logs.configure()
    uvloop.run(_serve(given, registration))


async def _serve(given: Flags, registration: Registration) -> None:
    stop = stop_signal()
    async with AsyncExitStack() as stack:
        if given.snapshot is None:
            api = await stack.enter_async_context(Api(given.kubeconfig, given.context))
            replica = _in_cluster(api, given, registration)
        else:
            replica = await _from_files(given, registration)
        async with replica:
            await replica.run(stop, given.shutdown_delay.total_seconds())


def _in_cluster(api: Api, given: Flags, registration: Registration) -> Replica:
    cache = ClusterCache(api, registration.namespace, policy_required=given.require_policy)
    own = SharedSecret(
        registration.host_names, given.lifetimes, given.client_ca, api, registration.namespace
    )
    cluster = InCluster(
        api,
        cache,
        registration,
        registers=not given.no_register,
        register_delay=given.register_delay.total_seconds(),
        owns_secret=not given.tls_cert,
    )
    return Replica(cache.view, CertificateReconciler(given.files() or own), given.address, cluster)


async def _from_files(given: Flags, registration: Registration) -> Replica:
    # The default may give way to where the snapshot says that podfit lives.
    namespace = (
        None if registration.namespace == kinds.DEFAULT_NAMESPACE else registration.namespace
    )
    reader = ClusterReader(
        snapshot=given.snapshot, policy_file=given.policy, podfit_namespace=namespace
    )
    async with reader:
        view = await reader.view()
    own = SelfIssued((*_LOOPBACK, *registration.host_names), given.lifetimes, given.client_ca)
    return Replica(view, CertificateReconciler(given.files() or own), given.address)
