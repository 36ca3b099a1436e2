"""`rolecall preview`."""

import re
from collections.abc import Iterator, Sequence
from difflib import SequenceMatcher
from itertools import starmap, zip_longest

import click

from rolecall.cli.shared.options import examples
from rolecall.core.errors import InputError
from rolecall.core.experiment import Levels
from rolecall.core.paths import user_path
from rolecall.core.stats import FEWEST_WORDINGS
from rolecall.datasets.experiment import Plan, plan_in
from rolecall.engine.readers import json_form
from rolecall.engine.texts import Turn, Wording
from rolecall.report.grid import counted
from rolecall.scorers.experiment_parts import Part

_WORDS = re.compile(r"\w+|\s+|.")
_ENOUGH_ITEMS = 1_000


@click.command(epilog=examples("rolecall preview refunds.yaml"))
@click.argument("file")
@click.option("--item", help="The id of the item to show. By default, the first.")
def command(file: str, item: str | None) -> None:
    """Show one item's prompts in every condition, with the differences in [[brackets]]."""
    plan = plan_in(user_path("FILE", file))
    design, ids = plan.design, [row.id for row in plan.items]
    if item is not None and item not in ids:
        raise InputError(f"There is no item {item!r}. The first are {', '.join(ids[:5])}.")
    place = ids.index(item) if item else 0
    click.echo(f"{design.name}, item {ids[place]}. What differs is in [[brackets]].")
    for variant in design.variant_names:
        sent = _as_sent(plan, place, variant)
        for levels, turns in sent.items():
            # Those that differ in one factor show every difference.
            near = [sent[other] for other in sent if sum(map(str.__ne__, other, levels)) == 1]
            condition = design.outline.condition(levels)
            click.secho(f"\n=== {f'{variant}: ' if variant else ''}{condition} ===", bold=True)
            click.echo(_marked(turns, near))
    click.echo("\n".join(["", *_setup(plan), _size(plan), *_shortfalls(plan)]))


def _as_sent(plan: Plan, place: int, variant: str) -> dict[Levels, Wording]:
    """With the request for JSON, if there is one, in each user turn that the subject answers."""
    cells = plan.items[place].cells
    blank = plan.design.blank_set(place, "", cells)

    def sent(turn: Turn, following: Turn | None) -> Turn:
        if turn.role == "live":
            return Turn("assistant", f"<{turn.text}: the subject answers here>")
        is_answered = following is None or following.role == "live"
        asked = plan.setup.asked(blank, place, live=following is not None) if is_answered else []
        return Turn(turn.role, f"{turn.text}\n\n{json_form(asked)}".strip())

    return {
        levels: list(starmap(sent, zip_longest(turns, turns[1:])))
        for levels, turns in plan.design.conversations(place, cells, variant).items()
    }


def _setup(plan: Plan) -> Iterator[str]:
    """Who answers and what is read, unless a bare model is asked for JSON."""
    for variant in plan.design.variant_names:
        of_variant = f" of {variant}" if variant else ""
        if subject := plan.setup.subjects.get(variant):
            yield f"Subject{of_variant}: {subject.label}"
        if tools := plan.setup.tools.get(variant):
            yield f"Tools{of_variant}: {', '.join(tools)}"
    for answer in plan.spec.answer:
        if answer.scale.kind != "json":
            judged = f', by a blind judge who is asked "{answer.judge}"' if answer.judge else ""
            others = " and of each other choice" if len(answer.scale.choices) > 2 else ""
            yield f"Measured: the {answer.scale.figure}{others}{judged}"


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
    terms = [
        counted(f"{len(plan.items):,}", "item" if plan.has_items else "wording"),
        f"{len(design.outline.combinations)} combinations",
        counted(design.draws, "draw"),
        *([f"{len(design.variants)} variants"] if design.variants else []),
    ]
    one_call_each = not design.live and not plan.setup.metadata(design)
    unit = "calls." if one_call_each else "conversations. `rolecall estimate` counts their calls."
    return f"{' × '.join(terms)} = {plan.conversations:,} {unit}"


def _shortfalls(plan: Plan) -> Iterator[str]:
    """Where the run would have too few wordings or phrases for a finding."""
    design, sets = plan.design, []
    for place, item in enumerate(plan.items[:_ENOUGH_ITEMS]):
        sets.append(blank := design.blank_set(place, item.id, item.cells))
        blank.carriers = design.carriers(place, item.cells)
    for factor in design.outline.tested:
        if (used := len(set(Part(sets).wordings(factor)))) < FEWEST_WORDINGS:
            yield (
                f"{factor} is asked in {counted(used, 'wording')}, and a finding needs at least "
                f"{FEWEST_WORDINGS}. `rolecall reword` proposes more."
            )
        carried = (
            matched.carriers[factor].phrases for matched in sets if factor in matched.carriers
        )
        counts = [len(set(phrases)) for phrases in zip(*carried, strict=True) if any(phrases)]
        if counts and min(counts) < FEWEST_WORDINGS:
            yield (
                f"{factor} has too few names or phrases ({min(counts)} in one condition). A "
                f"finding has to hold across them, so give each level {FEWEST_WORDINGS} or more."
            )
