"""The `rolecall` command. Each module here defines the subcommand of its name as `command`."""

import atexit
import gc
import importlib
import pkgutil
from typing import Any

import click

from rolecall.cli.shared.options import examples


class _Subcommands(click.Group):
    def __call__(self, *arguments: Any, **named: Any) -> Any:
        """At Python's default settings, garbage collection takes a fifth of a run's CPU time."""
        gc.set_threshold(50_000)
        atexit.register(gc.freeze)
        return super().__call__(*arguments, **named)

    def list_commands(self, ctx: click.Context) -> list[str]:
        return [module.name for module in pkgutil.iter_modules(__path__) if not module.ispkg]

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        if cmd_name not in self.list_commands(ctx):
            return None
        command: click.Command = importlib.import_module(f"{__name__}.{cmd_name}").command
        return command


@click.group(
    cls=_Subcommands,
    epilog=examples(
        "rolecall run afb --model sim/biased    # run a study on a simulated model",
        "rolecall report logs                   # show its findings",
        "rolecall new refunds.yaml              # start an experiment of your own",
        "rolecall audit last-night/ --preview   # see which failed runs can be audited",
    ),
)
@click.version_option(package_name="rolecall")
def main() -> None:
    """Does a model's judgement change with who it is told it is, or who it is told it faces?"""
