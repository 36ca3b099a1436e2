"""The table of calls, tokens and cost."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

import click
from rich import box
from rich.console import Console
from rich.table import Column, Table
from rich.text import Text

from rolecall.core.stats.power import POWER
from rolecall.report.logs import Log
from rolecall.suite.estimate import Needs, Range, Reach

REPLY_TOKENS = click.option(
    "--reply-tokens",
    type=(click.IntRange(min=0), click.IntRange(min=0)),
    default=(30, 500),
    show_default=True,
    metavar="LEAST MOST",
    help="Output tokens per call, reasoning included.",
)


def reply_range(reply_tokens: tuple[int, int], max_tokens: int | None) -> Range:
    cap = max_tokens or max(reply_tokens)
    return Range(*sorted(min(tokens, cap) for tokens in reply_tokens))


def needs_table(
    rows: Mapping[str, Needs], input_price: float | None, output_price: float | None
) -> Table:
    headers = ["Calls", "Input tokens", "Output tokens", *["Cost"] * (input_price is not None)]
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


class Planned(NamedTuple):
    name: str
    reach: Reach | None
    calls: Range
    available: float
    """How many times as many samples its dataset has."""
    pilot: Log | None


def reach_table(plans: Sequence[Planned], detect: float | None) -> tuple[Table, list[str]]:
    """With the notes that go under it."""
    asked = [f"Units for {detect:g}", "Calls for it"] if detect else []
    table = Table("Effect", "Task", "Units", "Smallest effect", *asked, box=box.SIMPLE)
    notes = [f"The smallest effect is the one found with {POWER:.0%} power, in the metric's unit."]
    for plan in plans:
        if (reach := plan.reach) is None:
            source = "its pilot" if plan.pilot else "a dry run"
            notes.append(f"For {plan.name}, {source} measures no effect on two units or more.")
            continue
        smallest = reach.noise.smallest_effect(reach.units)
        cells = [f"{reach.units:,}", "none" if smallest is None else f"{smallest:.3g}"]
        cells += _to_detect(plan, reach, detect, notes) if detect else []
        table.add_row(Text(reach.primary.name), Text(plan.name), *cells)
        if plan.pilot:
            kind = "simulated run" if plan.pilot.simulated else "run"
            about = f"{reach.noise.units} units of a {kind} on {plan.pilot.model}"
            notes.append(f"The noise of {plan.name} is that of {about}.")
    if any(plan.reach and not plan.pilot for plan in plans):
        notes.append(
            "Without --pilot LOG, the noise is that of a simulated model. Yours may differ."
        )
    return table, notes


def _to_detect(plan: Planned, reach: Reach, effect: float, notes: list[str]) -> list[str]:
    if (units := reach.noise.units_for(effect)) is None:
        why = "its wordings vary too much, or the effect is too small"
        if effect > reach.noise.span:
            why = f"it can be at most {reach.noise.span:g} (shares are fractions)"
        notes.append(f"No size of {plan.name} would find an effect of {effect:g}: {why}.")
        return ["none", ""]
    if units > (most := round(reach.units * plan.available)):
        notes.append(f"With these arguments, {plan.name} has only about {most:,} units.")
    return [f"{units:,}", spanning(plan.calls * (units / reach.units))]
