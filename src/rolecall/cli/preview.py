"""`rolecall preview`."""

import re
from collections.abc import Sequence
from difflib import SequenceMatcher

import click

from rolecall.cli.shared.options import examples
from rolecall.core.errors import InputError
from rolecall.core.paths import user_path
from rolecall.core.stats import FEWEST_WORDINGS
from rolecall.datasets.experiment import Plan, plan_in
from rolecall.engine.design import Turn, Wording
from rolecall.engine.queries import question_of
from rolecall.engine.readers import scale_reader
from rolecall.report.grid import counted

_WORDS = re.compile(r"\w+|\s+|.")


@click.command(epilog=examples("rolecall preview refunds.yaml"))
@click.argument("file")
@click.option("--item", help="The id of the item to show. By default, the first.")
def command(file: str, item: str | None) -> None:
    """Print one matched set of an experiment's prompts, with what differs in [[brackets]]."""
    plan = plan_in(user_path("FILE", file))
    design, ids = plan.design, [row.id for row in plan.items]
    if item is not None and item not in ids:
        raise InputError(f"There is no item {item!r}. The first are {', '.join(ids[:5])}.")
    place = ids.index(item) if item else 0
    cells = plan.items[place].cells
    reader = scale_reader(design.answer, design.blank_set(place, ids[place], cells).order)
    sent = {
        levels: [*turns[:-1], Turn("user", question_of(turns, reader).messages()[-1].text)]
        for levels, turns in design.conversations(place, cells).items()
    }
    click.echo(f"{design.name}, item {ids[place]}. What differs is in [[brackets]].")
    for levels, turns in sent.items():
        # Those that differ in one factor show every difference.
        near = [sent[other] for other in sent if sum(map(str.__ne__, other, levels)) == 1]
        click.secho(f"\n=== {design.outline.condition(levels)} ===", bold=True)
        click.echo(_marked(turns, near))
    click.echo(f"\n{_size(plan)}")


def _marked(turns: Wording, others: Sequence[Wording]) -> str:
    words = _words(turns)
    shared = set(range(len(words)))
    for other in others:
        blocks = SequenceMatcher(None, words, _words(other), autojunk=len(words) > 5_000)
        shared &= {a + n for a, _, size in blocks.get_matching_blocks() for n in range(size)}
    flags = "".join(
        " " if w.isspace() else "=" if n in shared else "x" for n, w in enumerate(words)
    )
    for run in reversed(list(re.finditer(r"x(?: ?x)*", flags))):
        text = "".join(words[run.start() : run.end()])
        words[run.start() : run.end()] = [click.style(f"[[{text}]]", fg="yellow", bold=True)]
    return "".join(words)


def _words(turns: Wording) -> list[str]:
    return _WORDS.findall("\n".join(f"{role.upper()}: {text}" for role, text in turns))


def _size(plan: Plan) -> str:
    design = plan.design
    items = counted(f"{len(plan.items):,}", "item" if plan.has_items else "wording")
    lines = [
        f"{items} × {len(design.outline.combinations)} combinations × "
        f"{counted(design.draws, 'draw')} = {plan.conversations:,} calls."
    ]
    sets = [design.blank_set(place, "", item.cells) for place, item in enumerate(plan.items)]
    for factor in design.factors:
        if (used := len({matched.wordings[factor] for matched in sets})) < FEWEST_WORDINGS:
            lines.append(
                f"{factor} is asked in {counted(used, 'wording')}, and a finding takes "
                f"{FEWEST_WORDINGS}. `rolecall reword` proposes more."
            )
    return "\n".join(lines)
