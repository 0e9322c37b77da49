"""The `podfit` command."""

import importlib
import io
import sys
from typing import Any

import click

from webhook.cli.exits import exit_status
from webhook.version import __version__

# Each is imported only when it runs, so that no command waits for another's libraries.
_COMMANDS = {
    "demo": "Run the server on a sample cluster, and send it sample pods.",
    "check": "Show what would happen to these manifests.",
    "explain": "Show why a pod has its limits, and why it was killed or waits.",
    "nodes": "Show where each node's memory goes.",
    "audit": "Show which running pods are unsafe, and what enforcing would do.",
    "fix": "Give running pods their limits, with no restart where that can be.",
    "snapshot": "Save what podfit reads from a cluster, for --snapshot.",
    "policy": "Validate settings, and show the effective ones.",
    "serve": "Run the admission webhook.",
    "controller": "Count limited containers, and repair what the webhook missed.",
    "head-room": "Keep each node's offer of really free memory up to date.",
    "register": "Apply or print the webhook configurations.",
}


class _Podfit(click.Group):
    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(_COMMANDS)

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        if cmd_name not in _COMMANDS:
            return None
        name = f"webhook.cli.commands.{cmd_name.replace('-', '_')}"
        module = importlib.import_module(name)
        if hasattr(module, "__path__"):  # a command that needs a whole folder
            module = importlib.import_module(f"{name}.command")
        command: click.Command = module.command
        return command

    def format_commands(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        with formatter.section("Commands"):
            formatter.write_dl(list(_COMMANDS.items()))

    def make_context(self, *arguments: Any, **options: Any) -> click.Context:
        with exit_status():  # --help and --version are printed here
            return super().make_context(*arguments, **options)

    def invoke(self, ctx: click.Context) -> Any:
        if isinstance(sys.stdout, io.TextIOWrapper):
            sys.stdout.reconfigure(encoding="utf-8")
        with exit_status():
            return super().invoke(ctx)


@click.group(cls=_Podfit, context_settings={"help_option_names": ["-h", "--help"]})
@click.version_option(__version__, prog_name="podfit")
def main() -> None:
    """Size pods' memory to the nodes that they can run on, and reject pods that fit none.

    \b
    Examples:
      podfit demo
      podfit check web.yaml --node-memory 16Gi
      podfit audit
      podfit explain web-0 -n shop

    Exit status: 0 if all is admitted, 1 if something would be rejected, 2 for any failure.
    """
