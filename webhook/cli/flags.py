"""The flags that podfit's own processes share. Each also reads PODFIT_<FLAG>."""

import re
from collections.abc import Callable, Iterator
from datetime import timedelta
from pathlib import Path
from typing import Any
from urllib.parse import urlsplit

import click
import msgspec

from policies.head_room import SAMPLE_SECONDS
from policies.selectors import Requirement
from webhook.cli import options
from webhook.cli.options import Command
from webhook.objects.kinds import DEFAULT_NAMESPACE
from webhook.registration.configurations import Json

_SECONDS = {"ms": 0.001, "s": 1, "m": 60, "h": 3600, "d": 86400}
_DURATION_PART = r"([0-9]{1,6}(?:\.[0-9]+)?)(ms|[smhd])"
# A certificate's times are whole seconds, and a rotation needs several steps within one life.
_SHORTEST_LIFETIME = timedelta(seconds=10)
_TAKES_VALUES = {"In": True, "NotIn": True, "Exists": False, "DoesNotExist": False}
_LONGEST = timedelta(days=36500)


class _Flag(click.Option):
    def resolve_envvar_value(self, ctx: click.Context) -> str | None:
        # Beside a Service named podfit, the kubelet sets PODFIT_PORT=tcp://... in every container.
        value = super().resolve_envvar_value(ctx)
        return None if value and value.startswith("tcp://") else value


class _Selector(msgspec.Struct, rename="camel", forbid_unknown_fields=True):
    match_labels: dict[str, str] = {}
    match_expressions: list[Requirement] = []


def flag(name: str, *declarations: str, **settings: Any) -> Callable[[Command], Command]:
    variable = "PODFIT_" + name.removeprefix("--").upper().replace("-", "_")
    return click.option(
        name, *declarations, cls=_Flag, envvar=variable, show_default=True, **settings
    )


def file_flag(name: str, description: str) -> Callable[[Command], Command]:
    return flag(name, type=click.Path(dir_okay=False, path_type=Path), help=description)


def duration(text: str) -> timedelta:
    if text != "0" and not re.fullmatch(f"(?:{_DURATION_PART})+", text):
        raise ValueError("give a duration with a unit, like 500ms, 5s, 1h30m or 90d")
    seconds = sum(
        float(number) * _SECONDS[unit] for number, unit in re.findall(_DURATION_PART, text)
    )
    if seconds > _LONGEST.total_seconds():
        raise ValueError(f"the most is {_LONGEST.days}d")
    return timedelta(seconds=seconds)


def lifetime(text: str) -> timedelta:
    if duration(text) < _SHORTEST_LIFETIME:
        raise ValueError(f"the least is {_SHORTEST_LIFETIME.seconds}s")
    return duration(text)


def _https_url(text: str) -> str:
    url = urlsplit(text)
    if url.scheme != "https" or not url.hostname or url.port == 0 or not text.isascii():
        raise ValueError("give a URL like https://podfit.example:8443")
    if url.path.strip("/") or url.query or url.fragment or url.username:
        raise ValueError("give only the scheme, the host and the port")
    return text


def label_selector(text: str) -> tuple[Requirement, ...]:
    """From `key=value` pairs, or from JSON: a whole selector, or just its labels."""
    try:
        given = msgspec.json.decode(text) if text.lstrip().startswith("{") else dict(_pairs(text))
        is_whole = not given.keys().isdisjoint(("matchLabels", "matchExpressions"))
        selector = msgspec.convert(given if is_whole else {"matchLabels": given}, _Selector)
    except msgspec.DecodeError as error:
        raise ValueError(f"give a label selector as JSON ({error})") from None
    for each in selector.match_expressions:
        if _TAKES_VALUES.get(each.operator) != bool(each.values):
            raise ValueError("an operator is In or NotIn with values, or Exists or DoesNotExist")
    labels = sorted(selector.match_labels.items())
    return (
        *(Requirement(key, "In", (value,)) for key, value in labels),
        *selector.match_expressions,
    )


def _pairs(text: str) -> Iterator[tuple[str, str]]:
    for pair in filter(str.strip, text.split(",")):
        if not (found := re.fullmatch(r"\s*([\w./-]+)\s*==?\s*([\w.-]*)\s*", pair)):
            raise ValueError("give a label selector as JSON, or like pool=batch")
        yield found[1], found[2]


def _selector_terms(text: str) -> tuple[Json, ...]:
    return tuple(msgspec.json.decode(msgspec.json.encode(label_selector(text))))


def _interval(text: str) -> float:
    # A sample is already old when it is read, and must stay fresh until the next one comes.
    seconds, most = duration(text).total_seconds(), SAMPLE_SECONDS // 3
    if not 0.1 <= seconds <= most:
        raise ValueError(f"give 100ms to {most}s")
    return seconds


# How a process of podfit's own finds the cluster, and its place there.
in_cluster = options.combined(
    flag("--kubeconfig", metavar="FILE", help="As for kubectl."),
    flag("--context", metavar="NAME", help="As for kubectl."),
    flag(
        "--namespace",
        type=options.namespace_name,
        default=DEFAULT_NAMESPACE,
        metavar="NAME",
        help="Where podfit is installed.",
    ),
)
require_policy = flag(
    "--require-policy",
    is_flag=True,
    help="Treat a ConfigMap that is missing, or has no podfit.mode, as invalid.",
)
controller = options.combined(
    flag(
        "--interval",
        type=_interval,
        default="15s",
        metavar="TIME",
        help="For head room: how often to read memory use.",
    ),
    flag(
        "--node-selector",
        type=label_selector,
        default="",
        metavar="SELECTOR",
        help="For head room: the nodes that offer it, like pool=batch or as JSON. By default, all.",
    ),
    flag(
        "--metrics-port",
        type=click.IntRange(1, 65535),
        metavar="N",
        help="Serve /metrics, /healthz and /readyz here.",
    ),
    flag("--host", default="127.0.0.1", help="Where to serve them; :: is every address."),
    in_cluster,
)
# From --namespace on, these fill the fields of `Registration`.
registration = options.combined(
    file_flag("--tls-ca", "The CA of your own certificate; by default, ca.crt beside it."),
    in_cluster,
    flag(
        "--service",
        type=options.namespace_name,
        metavar="NAME",
        help="podfit's Service, on port 443.",
    ),
    flag("--url", type=_https_url, metavar="URL", help="podfit's address, instead of a Service."),
    flag(
        "--failure-policy",
        type=click.Choice(["Ignore", "Fail"]),
        default="Ignore",
        help="What happens to a pod when podfit gives no answer.",
    ),
    flag(
        "--namespace-selector",
        "extra_terms",
        type=_selector_terms,
        default="{}",
        metavar="JSON",
        help="A label selector that a namespace must also match.",
    ),
    flag(
        "--skip-sized-pods",
        is_flag=True,
        help="Save the mutating call for pods that have all their limits. "
        "A container that a later webhook adds to such a pod then goes unsized.",
    ),
    flag(
        "--no-bind",
        is_flag=True,
        help="Do not be called at binding. For a podfit.limit.basis of largest or smallest.",
    ),
)
