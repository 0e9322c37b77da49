"""Options that several commands share."""

from collections.abc import Callable
from typing import Any, TypeVar

import click

from policies.parsing import read_size

Command = TypeVar("Command", bound=Callable[..., Any])


def combined(*options: Callable[[Any], Any]) -> Callable[[Command], Command]:
    def decorate(command: Command) -> Command:
        for option in reversed(options):
            command = option(command)
        return command

    return decorate


def output(*formats: str) -> Callable[[Command], Command]:
    return click.option(
        "-o", "--output", type=click.Choice(formats), default=formats[0], show_default=True
    )


def namespace_name(text: str) -> str:
    if not (0 < len(text) <= 63 and text.replace("-", "a").isalnum() and text == text.lower()):
        raise ValueError("a name has lower-case letters, digits and dashes")
    return text


# These fill the fields of `ClusterReader`.
cluster = combined(
    click.option("--kubeconfig", metavar="FILE", help="As for kubectl."),
    click.option("--context", metavar="NAME", help="As for kubectl."),
    click.option("--snapshot", metavar="FILE", help="Read this file instead of a cluster."),
    click.option(
        "--policy",
        "policy_file",
        metavar="FILE",
        help="Use these settings instead of the ConfigMap's.",
    ),
    click.option(
        "--podfit-namespace",
        type=namespace_name,
        metavar="NAME",
        envvar="PODFIT_NAMESPACE",
        help="Where podfit is installed, if its registration cannot be read.",
    ),
)
node_memory = click.option(
    "--node-memory",
    type=read_size,
    multiple=True,
    metavar="SIZE",
    help="Instead of a cluster, a node of this size that suits every pod. Repeatable.",
)
namespaces = click.option(
    "-n",
    "--namespace",
    "namespaces",
    type=namespace_name,
    multiple=True,
    metavar="NAME",
    help="Only this namespace's pods. Repeatable.",
)
