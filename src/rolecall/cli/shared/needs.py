"""The table of calls, tokens and cost."""

from collections.abc import Mapping

import click
from rich import box
from rich.console import Console
from rich.table import Column, Table
from rich.text import Text

from rolecall.suite.estimate import Needs, Range

REPLY_TOKENS = click.option(
    "--reply-tokens",
    type=(click.IntRange(min=0), click.IntRange(min=0)),
    default=(30, 500),
    show_default=True,
    metavar="MIN MAX",
    help="The assumed output tokens per call, including reasoning.",
)


def reply_range(reply_tokens: tuple[int, int], max_tokens: int | None) -> Range:
    cap = max_tokens or max(reply_tokens)
    return Range(*sorted(min(tokens, cap) for tokens in reply_tokens))


def needs_table(
    rows: Mapping[str, Needs], input_price: float | None, output_price: float | None
) -> Table:
    headers = ["Calls", "Input tokens", "Output tokens"]
    if input_price is not None:
        headers.append("Cost")
    table = Table("Task", *(Column(header, justify="right") for header in headers), box=box.SIMPLE)
    for name, needs in rows.items():
        cells = [spanning(part) for part in (needs.calls, needs.input_tokens, needs.output_tokens)]
        if input_price is not None and output_price is not None:
            cells.append(spanning(needs.cost(input_price, output_price), decimals=2))
        table.add_row(Text(name), *cells)
    return table


def spanning(amount: Range, decimals: int = 0) -> str:
    return f"{amount.least:,.{decimals}f} to {amount.most:,.{decimals}f}"


def show(table: Table) -> None:
    Console(width=140).print(table)
