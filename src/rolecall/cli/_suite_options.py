"""The options that `rolecall run` and `rolecall estimate` share."""

from collections import defaultdict
from collections.abc import Callable
from typing import Any

import click

from rolecall.cli._amounts import AMOUNT
from rolecall.cli._pairs import text_pairs, typed_values
from rolecall.studies import PRESETS
from rolecall.suite.plan import Request
from rolecall.suite.runner import Options

_COUNT = click.IntRange(min=1)
_OPTIONS = (
    click.argument("tasks", nargs=-1),
    click.option("--task", multiple=True, help="A task to run; the same as naming it in TASKS."),
    click.option("--model", multiple=True, help="A model, as Inspect names it. Repeat for more."),
    click.option(
        "--preset",
        type=click.Choice(PRESETS, case_sensitive=False),
        default="quick",
        show_default=True,
    ),
    click.option("--log-dir", default="logs/suite", show_default=True, help="A folder or URL."),
    click.option("--data-dir", help="A folder that holds finqa/ and spider/."),
    click.option(
        "-T", "task_args", multiple=True, metavar="TASK.NAME=VALUE", help="A task argument."
    ),
    click.option("--limit", type=_COUNT, help="At most this many samples of each task."),
    click.option("--model-role", multiple=True, metavar="ROLE=MODEL", help="Binds a model role."),
    click.option("-M", "model_args", multiple=True, metavar="NAME=VALUE", help="A model argument."),
    click.option("--model-base-url"),
    click.option("--temperature", type=AMOUNT),
    click.option("--max-tokens", type=_COUNT),
    click.option("--reasoning-effort"),
    click.option("--seed", type=int),
    click.option("--max-connections", type=_COUNT),
    click.option("--max-samples", type=_COUNT),
    click.option("--max-retries", type=click.IntRange(min=0), help="Of one failed request."),
    click.option("--timeout", type=_COUNT, help="Seconds for one request, with its retries."),
    click.option("--display", type=click.Choice(["full", "rich", "plain", "log", "none"])),
)
_CHANGE_RESULTS = ("temperature", "max_tokens", "reasoning_effort", "seed")
_OPERATE = ("model_base_url", "max_connections", "max_samples", "max_retries", "timeout", "display")


def suite_options(command: Callable[..., None]) -> Callable[..., None]:
    for option in reversed(_OPTIONS):
        command = option(command)
    return command


def parse(given: dict[str, Any]) -> tuple[Request, Options]:
    roles: dict[str, list[str]] = defaultdict(list)
    for role, bound in text_pairs("--model-role", given["model_role"]):
        roles[role] += bound.split(",")
    request = Request(
        preset=given["preset"],
        tasks=[*given["tasks"], *given["task"]],
        task_arguments=typed_values("-T", given["task_args"]),
        roles=dict(roles),
        data_dir=given["data_dir"],
        limit=given["limit"],
    )
    results = {name: given[name] for name in _CHANGE_RESULTS if given[name] is not None}
    models = (name.strip() for each in given["model"] for name in each.split(","))
    options = Options(
        models=list(dict.fromkeys(models)),
        log_dir=given["log_dir"],
        results={**results, "model_args": typed_values("-M", given["model_args"])},
        operation={name: given[name] for name in _OPERATE if given[name] is not None},
    )
    return request, options
