"""The options that say which model is called, how, and for how much at most."""

import math
from collections.abc import Callable
from typing import Any, get_args

import click
from inspect_ai.model import CachePolicy, GenerateConfig

from rolecall.asking.ledger import Caps
from rolecall.cli.shared.options import AMOUNT, typed_values
from rolecall.core.errors import InputError
from rolecall.suite.plan import CHANGE_RESULTS, RunOptions

Command = Callable[..., None]

COUNT = click.IntRange(min=1)
_EFFORTS = get_args(get_args(GenerateConfig.model_fields["reasoning_effort"].annotation)[0])
SWEEPABLE: dict[str, click.ParamType[Any]] = {
    "temperature": AMOUNT,
    "reasoning_effort": click.Choice(_EFFORTS, case_sensitive=False),
}
OPTIONS = (
    click.option(
        "--model", multiple=True, help="A model, such as openai/gpt-5.1. Repeat for more models."
    ),
    click.option(
        "-M", "model_args", multiple=True, metavar="NAME=VALUE", help="An argument for the model."
    ),
    click.option("--model-base-url", help="The URL of the model's server."),
    click.option("--temperature", type=SWEEPABLE["temperature"], help="The sampling temperature."),
    click.option("--max-tokens", type=COUNT, help="The maximum length of a reply, in tokens."),
    click.option(
        "--reasoning-effort", type=SWEEPABLE["reasoning_effort"], help="For reasoning models."
    ),
    click.option("--seed", type=int, help="The seed from which each call's own seed is derived."),
    click.option(
        "--max-calls",
        type=COUNT,
        help="Never make more calls than this, counting all runs in the log folder.",
    ),
    click.option(
        "--budget",
        type=AMOUNT,
        help="Stop once all runs in the log folder have cost this many dollars. Needs both prices.",
    ),
    click.option("--input-price", type=AMOUNT, help="List price, in dollars per million tokens."),
    click.option("--output-price", type=AMOUNT, help="List price, in dollars per million tokens."),
    click.option(
        "--batch", is_flag=False, flag_value="true", metavar="[SIZE]", help="Use the batch API."
    ),
    click.option(
        "--cache", is_flag=False, flag_value="true", metavar="[EXPIRY]", help="Cache the replies."
    ),
    click.option("--max-connections", type=COUNT, help="How many calls may run at once."),
    click.option("--max-samples", type=COUNT, help="How many samples may run at once."),
    click.option("--max-retries", type=click.IntRange(min=0), help="Retries per failed request."),
    click.option("--timeout", type=COUNT, help="Seconds allowed for a request and its retries."),
    click.option(
        "--display",
        type=click.Choice(["full", "rich", "plain", "log", "none"]),
        help="How progress is shown.",
    ),
)
_OPERATE = ("model_base_url", "epochs", "max_connections", "max_samples", "max_retries", "display")


def decorator(*options: Callable[[Command], Command]) -> Callable[[Command], Command]:
    def decorate(command: Command) -> Command:
        for option in reversed(options):
            command = option(command)
        return command

    return decorate


def parse(given: dict[str, Any]) -> RunOptions:
    results = {name: given[name] for name in CHANGE_RESULTS if given[name] is not None}
    if solver := given.get("solver"):
        results["solver"] = solver
    operation = {name: given.get(name) for name in _OPERATE}
    operation |= {"batch": _batch(given["batch"]), "cache": _cache(given["cache"])}
    operation["timeout"] = given["timeout"]
    # Inspect's `timeout` only ends the retries. A batch takes hours by design.
    operation["attempt_timeout"] = None if given["batch"] else given["timeout"]
    names = (name.strip() for listed in given["model"] for name in listed.split(","))
    models = list(dict.fromkeys(names))
    for model in models:
        if not all(model.partition("/")):
            raise InputError(
                f"--model takes provider/name, such as openai/gpt-5.1 or sim/biased; got {model!r}."
            )
    return RunOptions(
        models=models,
        log_dir=given["log_dir"],
        results={**results, "model_args": typed_values("-M", given["model_args"])},
        operation={name: value for name, value in operation.items() if value is not None},
        caps=_caps(given),
    )


def _caps(given: dict[str, Any]) -> Caps:
    input_price, output_price = given["input_price"], given["output_price"]
    if (input_price is None) != (output_price is None):
        raise InputError("Give both --input-price and --output-price, or neither.")
    if given["budget"] is not None and not (input_price or output_price):
        raise InputError("--budget needs --input-price and --output-price, per million tokens.")
    dollars = math.inf if given["budget"] is None else given["budget"]
    return Caps(given["max_calls"] or math.inf, dollars, input_price or 0, output_price or 0)


def _batch(text: str | None) -> bool | int | None:
    if text is None or text == "true":
        return True if text else None
    if not text.isdecimal() or not int(text):
        raise InputError(f"--batch takes no value, or a batch size; got {text!r}.")
    return int(text)


def _cache(text: str | None) -> bool | CachePolicy | None:
    if text is None or text == "true":
        return True if text else None
    if (policy := CachePolicy.from_string(f"{text}D" if text.isdecimal() else text)) is None:
        raise InputError(f"--cache takes no value, or an expiry such as 7D; got {text!r}.")
    return policy
