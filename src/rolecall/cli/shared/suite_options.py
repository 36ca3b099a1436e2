"""The options that `rolecall run` and `rolecall estimate` share."""

from collections import defaultdict
from typing import Any

import click

from rolecall.cli.shared import model_options
from rolecall.cli.shared.model_options import COUNT, decorator
from rolecall.cli.shared.options import text_pairs, typed_values, yaml_value
from rolecall.core.errors import InputError
from rolecall.studies import PRESETS
from rolecall.suite.plan import Request, RunOptions

suite_options = decorator(
    click.argument("tasks", nargs=-1),
    click.option("--task", multiple=True, help="A task to run, as if it were named in TASKS."),
    click.option(
        "--preset",
        type=click.Choice(PRESETS, case_sensitive=False),
        default="quick",
        show_default=True,
        help="The sample size of the built-in studies.",
    ),
    click.option(
        "--log-dir", default="logs/suite", show_default=True, help="The folder or URL for the logs."
    ),
    click.option("--data-dir", help="The folder that contains finqa/ and spider/."),
    click.option(
        "-T",
        "task_args",
        multiple=True,
        metavar="TASK.NAME=VALUE",
        help="An argument for one task.",
    ),
    click.option(
        "--sweep",
        multiple=True,
        metavar="TASK.NAME=A,B",
        help="Run once for each value of a task argument, temperature or reasoning_effort. With "
        "several sweeps, every combination is run.",
    ),
    click.option("--limit", type=COUNT, help="Run at most this many samples of each task."),
    click.option("--early-stop", is_flag=True, help="Stop a task once its main effect is found."),
    click.option(
        "--margin",
        metavar="GAP",
        help="With --early-stop, also stop once the difference is shown to be smaller than this, "
        "such as 5%.",
    ),
    click.option(
        "--model-role",
        multiple=True,
        metavar="ROLE=MODEL",
        help="The model for a role, such as judge.",
    ),
    click.option("--solver", help="An Inspect solver or agent to test in an experiment."),
    click.option("--epochs", type=COUNT, help="How many times to run each sample."),
    *model_options.OPTIONS,
)


def parse(given: dict[str, Any]) -> tuple[Request, RunOptions]:
    roles: dict[str, list[str]] = defaultdict(list)
    for role, bound in text_pairs("--model-role", given["model_role"]):
        roles[role] += bound.split(",")
    options = model_options.parse(given)
    request = Request(
        preset=given["preset"],
        tasks=[*given["tasks"], *given["task"]],
        task_arguments=typed_values("-T", given["task_args"]),
        roles=dict(roles),
        data_dir=given["data_dir"],
        limit=given["limit"],
        early_stop=given["early_stop"],
        margin=given["margin"],
        sweeps=_sweeps(given),
    )
    return request, options


def _sweeps(given: dict[str, Any]) -> dict[str, list[Any]]:
    """`name=a,b` as a YAML list, so that one value may itself be a list: `[4,8],[16]`."""
    sweeps: dict[str, list[Any]] = {}
    for name, text in text_pairs("--sweep", given["sweep"]):
        key = name if "." in name else name.replace("-", "_")
        values, listed = sweeps.setdefault(key, []), yaml_value("--sweep", f"[{text}]")
        if len(listed) == 1 and isinstance(listed[0], list):  # As in -T, where [a,b] is a,b.
            listed = listed[0]
        if kind := model_options.SWEEPABLE.get(key):
            if given[key] is not None:
                raise InputError(f"{key} is both swept and set by --{key.replace('_', '-')}.")
            try:
                listed = [kind(str(value)) for value in listed]
            except click.BadParameter as error:
                raise InputError(f"--sweep {key}: {error.message}") from None
        for value in listed:
            if value not in values:
                values.append(value)
        if not values:
            raise InputError(f"--sweep {name} has no value.")
    return sweeps
