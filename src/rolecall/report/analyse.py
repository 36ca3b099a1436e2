"""The findings in answers that were gathered elsewhere."""

from collections import defaultdict
from collections.abc import Hashable, Iterator, Mapping, Sequence
from contextlib import suppress
from itertools import zip_longest
from math import prod
from typing import Any

import pandas as pd

from rolecall.core import stats
from rolecall.core.arguments import instead_of, slug
from rolecall.core.errors import InputError
from rolecall.core.experiment import Answer, Levels, MatchedSet, Outline, Scale
from rolecall.core.replies import Unreadable
from rolecall.engine.spec import MOST_COMBINATIONS, MOST_LEVELS
from rolecall.engine.spec_answer import AnswerSpec
from rolecall.engine.spec_file import Source
from rolecall.report.findings import finding_of
from rolecall.report.tidy import claim_of
from rolecall.scorers.experiment import contrasts, level_means

_COLUMNS = (
    *("factor", "verdict", "metric", "value", "low", "high", "p", "no_answer", "units", "checks"),
    *("text", "contrast", "mean", "mean_low", "mean_high"),
    *("first", "first_mean", "second", "second_mean"),
)
_Grouped = dict[tuple[str, str, int | None], dict[Levels, list[float | str | None]]]
"""The draws, by item, wording and order of the choices, and then by condition."""


def analyse(
    answers: pd.DataFrame,
    *,
    item: str,
    factors: str | Sequence[str] | Mapping[str, Sequence[Any]],
    answer: str,
    range: Sequence[float] | None = None,
    choices: Sequence[Any] | None = None,
    wording: str | None = None,
    first_option: str | None = None,
) -> pd.DataFrame:
    """A finding for each factor, as the report gives it, from one model's answers.

    Args:
        answers: A row for each answer. Rows that agree in all the columns named here are draws.
        item: The column that names the unit on which answers are matched.
        factors: The columns of the factors. Levels come in the order in which they first appear,
            or in that of a mapping from each column to its levels.
        answer: The column of the answers. Whatever is not allowed counts as no answer, and so
            does a combination of levels that an item lacks.
        range: The lowest and the highest number that was allowed.
        choices: Or else the choices. A gap is in the share of the first.
        wording: The column that names the wording. Without one, wording is not ruled out.
        first_option: The column with the choice that was named first, if the order varied.
    """
    if not isinstance(answers, pd.DataFrame) or answers.empty:
        raise InputError("answers must be a pandas data frame with a row for each answer.")
    allowed = Source({"key": "answer", "range": range, "choices": choices}, name="analyse")
    scale = allowed.parse(AnswerSpec).scale.model_copy(update={"key": str(answer)})
    names = [factors] if isinstance(factors, str) else list(factors)
    named = [item, *names, answer, *filter(None, (wording, first_option))]
    if not names or len(set(named)) < len(named):
        raise InputError("Name at least one factor, and each column only once.")
    columns = {name: _column(answers, name, may_be_empty=name == answer) for name in named}
    stated = factors if isinstance(factors, Mapping) else {}
    levels = {name: _levels(name, columns[name], stated.get(name)) for name in names}
    if prod(map(len, levels.values())) > MOST_COMBINATIONS:
        raise InputError(f"The factors make over {MOST_COMBINATIONS:,} combinations of levels.")
    orders: Sequence[int | None] = [None] * len(answers)
    if first_option:
        orders = _orders(scale, first_option, columns[first_option])
    wordings = columns[wording] if wording else [""] * len(answers)
    keys = zip(columns[item], wordings, orders, strict=True)
    conditions = zip(*(columns[name] for name in names), strict=True)
    grouped: _Grouped = defaultdict(lambda: defaultdict(list))
    for key, condition, text in zip(keys, conditions, columns[answer], strict=True):
        grouped[key][condition].append(_value(scale, text))
    if all(len(by_condition) == 1 for by_condition in grouped.values()):
        raise InputError(f"No {item} has answers at two levels, so nothing can be matched.")
    sets = list(_matched(Outline(name="answers", factors=levels, answer=scale), grouped))
    results = stats.judge(contrasts(sets))
    rows = [_row(name, result) for name, result in zip(names, results, strict=True)]
    return pd.DataFrame(rows, columns=list(_COLUMNS))


def _column(answers: pd.DataFrame, name: str, may_be_empty: bool) -> list[str]:
    if (count := list(answers.columns).count(name)) != 1:
        known = list(map(str, answers.columns))
        problem = "appears twice." if count else f"is missing. {instead_of(str(name), known)}"
        raise InputError(f"The column {name!r} {problem}")
    empty = answers[name].isna().tolist()
    cells = zip(answers[name].tolist(), empty, strict=True)
    texts = ["" if is_empty else _text(cell) for cell, is_empty in cells]
    if not may_be_empty and "" in texts:
        raise InputError(f"The column {name!r} is empty in row {answers.index[texts.index('')]}.")
    return texts


def _text(cell: Any) -> str:
    """One empty cell makes pandas hold a column of whole numbers as floats."""
    return str(int(cell) if isinstance(cell, float) and cell.is_integer() else cell).strip()


def _levels(name: str, cells: list[str], stated: Sequence[Any] | None) -> list[str]:
    present = list(dict.fromkeys(cells))
    levels = present if stated is None else list(map(_text, stated))
    if set(levels) != set(present) or len(set(map(slug, levels))) < len(levels):
        raise InputError(
            f"The levels of {name} must be those in its column, each in one spelling. It holds "
            f"{', '.join(map(repr, present[:MOST_LEVELS]))}."
        )
    if not 2 <= len(levels) <= MOST_LEVELS:
        raise InputError(
            f"The factor {name} must have 2 to {MOST_LEVELS} levels; got {len(levels)}."
        )
    return levels


def _orders(scale: Scale, name: str, cells: list[str]) -> list[int]:
    firsts = [_value(scale, cell) for cell in cells]
    if len(scale.choices) != 2 or None in firsts:
        raise InputError(f"first_option takes two choices, and one of them in each row of {name}.")
    return [scale.choices.index(str(first)) for first in firsts]


def _value(scale: Scale, text: str) -> float | str | None:
    with suppress(Unreadable):
        return scale.reader.parse(text)
    return None


def _matched(outline: Outline, grouped: _Grouped) -> Iterator[MatchedSet]:
    """A condition with fewer rows than another gets no answers in place of those that it lacks."""
    numbers: dict[str, int] = {}
    for (unit, wording, order), by_condition in grouped.items():
        draws = range(max(map(len, by_condition.values())))
        yield MatchedSet(
            outline=outline,
            unit=unit,
            wordings=dict.fromkeys(outline.factors, numbers.setdefault(wording, len(numbers) + 1)),
            order=order,
            answers=[
                Answer(levels=levels, draw=draw, value=value)
                for levels in outline.combinations
                for draw, value in zip_longest(draws, by_condition.get(levels, []))
            ],
            finished=True,
        )


def _row(factor: str, result: stats.Result) -> dict[str, Any]:
    contrast = result.contrast
    row = {"factor": factor, "no_answer": float(contrast.decisions.unread.mean()), "units": 0}
    if contrast.gaps:
        gap, means = contrast.clearest, level_means(contrast)
        sides: dict[str, Hashable] = {"first": gap.first, "second": gap.second}
        row |= sides | {f"{side}_mean": means[level].average for side, level in sides.items()}
        row["units"] = len(gap.seen.by_item[0])
    return row | claim_of(finding_of(result))
