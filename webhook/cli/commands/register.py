"""`podfit register`: apply or print the webhook configurations, for `serve --no-register`."""

import asyncio
from pathlib import Path
from typing import Any

import click
import yaml

from certs.issuing import read_certificates, write_certificates
from certs.rotation import BUNDLE
from policies.cluster import RESIZES_SINCE
from webhook.cli import flags, options
from webhook.cli.output.terminal import show_json
from webhook.client.api import Api
from webhook.client.discovery import version_of
from webhook.errors import UserError
from webhook.objects.kinds import CONFIGURATIONS, SECRET
from webhook.objects.webhook_configurations import NAME
from webhook.registration import writing
from webhook.registration.configurations import Registration
from webhook.registration.identities import read_file
from webhook.registration.secret import read_secret
from webhook.runtime.console import note

_DRY_RUN_SECONDS = 5


@click.command()
@click.option("--dry-run", is_flag=True, help="Print the configurations, and change nothing.")
@options.output("yaml", "json")
@flags.registration
def command(
    dry_run: bool,
    output: str,
    kubeconfig: str | None,
    context: str | None,
    tls_ca: Path | None,
    **fields: Any,
) -> None:
    """Apply or print the two webhook configurations. `podfit serve` does this by itself.

    The caBundle comes from --tls-ca, or else from the Secret podfit-tls.

    \b
    Examples:
      podfit register --dry-run
      podfit register --url https://podfit.example:8443 --tls-ca ca.crt
    """
    if fields["service"] and fields["url"]:
        raise click.UsageError("give --service or --url, not both")
    registration = Registration(**{**fields, "service": fields["service"] or NAME})
    api = Api(kubeconfig, context)
    bundle = b""
    if tls_ca:
        bundle = write_certificates(read_certificates(read_file(tls_ca)))
        if not bundle:
            raise UserError(f"{tls_ca}: holds no PEM certificate")

    if dry_run:
        try:
            bundle = bundle or asyncio.run(_peek(api, registration))
        except (UserError, TimeoutError) as error:
            note(f"caBundle is left out: {str(error) or 'the cluster does not answer'}")
    else:
        bundle = asyncio.run(_apply(api, registration, bundle))
        note(f"registered both webhook configurations as {NAME}")

    items = [registration.configuration(kind, bundle) for kind in CONFIGURATIONS]
    if output == "json":
        show_json({"apiVersion": "v1", "kind": "List", "items": items})
    elif dry_run:
        click.echo(yaml.dump_all(items, Dumper=_Unaliased, sort_keys=False), nl=False)


class _Unaliased(yaml.SafeDumper):
    def ignore_aliases(self, data: object) -> bool:
        return True


async def _peek(api: Api, registration: Registration) -> bytes:
    async with asyncio.timeout(_DRY_RUN_SECONDS), api:
        await _suit_the_cluster(api, registration)
        return await _stored_bundle(api, registration)


async def _apply(api: Api, registration: Registration, bundle: bytes) -> bytes:
    async with api:
        bundle = bundle or await _stored_bundle(api, registration)
        await _suit_the_cluster(api, registration)
        for kind in CONFIGURATIONS:
            await writing.apply(api, kind, registration, lambda _: bundle, create=True)
    return bundle


async def _suit_the_cluster(api: Api, registration: Registration) -> None:
    if not registration.no_bind and await version_of(api) < RESIZES_SINCE:
        note("bind.podfit.io is left out, since it needs Kubernetes 1.34")
        registration.no_bind = True


async def _stored_bundle(api: Api, registration: Registration) -> bytes:
    secret, _ = await read_secret(api, registration.namespace)
    if not (secret and secret.data and secret.data.get(BUNDLE)):
        raise UserError(
            f"the Secret {registration.namespace}/{SECRET.name} has no CA yet; "
            "start `podfit serve` first, or give --tls-ca"
        )
    return secret.data[BUNDLE]
