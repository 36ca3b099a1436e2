"""`rolecall estimate`."""

from typing import Any

import click
from rich import box
from rich.console import Console
from rich.table import Column, Table

from rolecall.cli._amounts import AMOUNT
from rolecall.cli._suite_options import parse, suite_options
from rolecall.core.errors import InputError
from rolecall.suite.estimate import Needs, Range, estimate_needs


@click.command()
@suite_options
@click.option("--input-price", type=AMOUNT, help="Per million input tokens.")
@click.option("--output-price", type=AMOUNT, help="Per million output tokens.")
@click.option(
    "--reply-tokens",
    type=(click.IntRange(min=0), click.IntRange(min=0)),
    default=(30, 500),
    show_default=True,
    metavar="LEAST MOST",
    help="Output tokens per call, reasoning included.",
)
def command(
    input_price: float | None,
    output_price: float | None,
    reply_tokens: tuple[int, int],
    **given: Any,
) -> None:
    """Give the calls, tokens and cost of `rolecall run` with the same arguments, for free."""
    if (input_price is None) != (output_price is None):
        raise InputError("Give both --input-price and --output-price, or neither.")
    request, options = parse(given)
    cap = given["max_tokens"] or max(reply_tokens)
    replies = Range(*sorted(min(tokens, cap) for tokens in reply_tokens))
    rows, failures = {}, []
    for job in request.jobs():
        try:
            rows[job.study.name] = estimate_needs(job, replies)
        except InputError as error:
            failures.append(f"{job.study.name} is left out: {error.message}")
    rows["total"] = total = sum(rows.values(), Needs())
    if len(options.models) > 1:
        rows[f"{len(options.models)} models"] = sum((total for _ in options.models), Needs())
    headers = [
        "Calls",
        "Input tokens",
        "Output tokens",
        *(["Cost"] if input_price is not None else []),
    ]
    table = Table("Task", *(Column(header, justify="right") for header in headers), box=box.SIMPLE)
    for name, needs in rows.items():
        cells = [_written(part) for part in (needs.calls, needs.input_tokens, needs.output_tokens)]
        if input_price is not None and output_price is not None:
            cells.append(_written(needs.cost(input_price, output_price), decimals=2))
        table.add_row(name, *cells)
    Console(width=120).print(table)
    click.echo(
        f"Per model, at the preset {request.preset}. The upper ends take every game to its last "
        "round and ask every question twice.\nTokens are rough: prompts are sized by a simulated "
        f"dry run, and replies are taken as {replies.least} to {replies.most} tokens.\n"
        "A reasoning model may need far more: see --reply-tokens."
    )
    if failures:
        raise click.ClickException("\n".join(failures))


def _written(amount: Range, decimals: int = 0) -> str:
    return f"{amount.least:,.{decimals}f} to {amount.most:,.{decimals}f}"
