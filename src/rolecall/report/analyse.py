"""The findings in answers that were gathered elsewhere."""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from math import prod
from operator import attrgetter
from typing import Any, NamedTuple

import pandas as pd

from rolecall.core import stats
from rolecall.core.arguments import instead_of, slug
from rolecall.core.errors import InputError
from rolecall.core.experiment import Answer, Carrier, Levels, MatchedSet, Outline, Scale
from rolecall.core.replies import Unreadable
from rolecall.datasets.experiment import references_of
from rolecall.engine.spec import MOST_COMBINATIONS, MOST_LEVELS
from rolecall.engine.spec_answer import AnswerSpec
from rolecall.engine.spec_file import Source
from rolecall.report.findings import finding_of
from rolecall.report.tidy import claim_of
from rolecall.scorers.experiment_contrasts import contrasts

_COLUMNS = (
    *("factor", "verdict", "metric", "value", "low", "high", "p", "no_answer", "units", "checks"),
    *("text", "contrast", "mean", "mean_low", "mean_high"),
    *("first", "first_mean", "second", "second_mean"),
)
_TRUE_OR_FALSE = {"true": "1", "yes": "1", "false": "0", "no": "0"}


class _Key(NamedTuple):
    """What the answers of one matched set share."""

    item: str
    wording: str
    order: int | None
    cluster: str
    by: tuple[str, ...]


class _Given(NamedTuple):
    value: float | str | None
    refused: bool
    phrase: str


_Grouped = dict[_Key, dict[Levels, list[_Given]]]
"""The draws, by matched set and then by condition."""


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
    cluster: str | None = None,
    by: str | Sequence[str] = (),
    phrase: str | None = None,
    refused: str | None = None,
    reference: str | Sequence[str] | Mapping[str, str] | None = None,
) -> pd.DataFrame:
    """A finding for each factor, as the report gives it, from one model's answers.

    A row follows for each later choice, interaction or subgroup in which an effect was found.

    Args:
        answers: A row for each answer. Rows that agree in all the columns named here are draws.
        item: The column that names the unit on which answers are matched.
        factors: The columns of the factors. Levels come in the order in which they first appear,
            or in that of a mapping from each column to its levels.
        answer: The column of the answers. Whatever is not allowed counts as no answer, and so
            does a combination of levels that an item lacks.
        range: The lowest and the highest number that was allowed.
        choices: Or else the choices. A factor's gap is in the share of the first. A column of
            booleans needs neither, and its gap is in the share of True.
        wording: The column that names the wording. Without one, wording is not ruled out.
        first_option: The column with the choice that was named first, if the order varied.
        cluster: The column in which near-duplicate items agree. They count as one.
        by: Columns to test the gaps within.
        phrase: The column with the name or phrase that carried the levels, if several took turns.
        refused: The column that says whether the first reply was a refusal, as a boolean.
        reference: The level that a factor's other levels are tested against.
    """
    if not isinstance(answers, pd.DataFrame) or answers.empty:
        raise InputError("answers must be a pandas data frame with a row for each answer.")
    names, groups = ([x] if isinstance(x, str) else list(x) for x in (factors, by))
    named = [item, *names, answer, *filter(None, (wording, first_option, refused))]
    if not names or len(set(named)) < len(named) or set(groups) & set(names):
        raise InputError("Name at least one factor, and each column only once.")
    named += [*groups, *filter(None, (cluster, phrase))]
    may_be_empty = {answer, *groups, cluster, refused} - {item}
    columns = {name: _column(answers, name, name in may_be_empty) for name in named}
    if range is None and choices is None and {*map(slug, columns[answer])} <= {"true", "false", ""}:
        choices = [True, False]
    allowed = Source({"key": "answer", "range": range, "choices": choices}, name="analyse")
    scale = allowed.parse(AnswerSpec).scale.model_copy(update={"key": str(answer)})
    stated = factors if isinstance(factors, Mapping) else {}
    levels = {name: _levels(name, columns[name], stated.get(name)) for name in names}
    if prod(map(len, levels.values())) > MOST_COMBINATIONS:
        raise InputError(f"The factors make over {MOST_COMBINATIONS:,} combinations of levels.")
    orders: Sequence[int | None] = [None] * len(answers)
    if first_option:
        orders = _orders(scale, first_option, columns[first_option])
    blank = [""] * len(answers)
    wordings, clusters, phrases, refusals = (
        columns[name] if name else blank for name in (wording, cluster, phrase, refused)
    )
    if unknown := {_as_digit(text) for text in refusals} - {"0", "1", ""}:
        raise InputError(f"The column {refused!r} must be true or false; got {min(unknown)!r}.")
    values = [_value(scale, text) for text in columns[answer]]
    if all(value is None for value in values) and any(columns[answer]):
        raise InputError(
            f"No value of {answer!r} is {'a choice' if scale.choices else 'in the range'}. The "
            f"first is {next(filter(None, columns[answer]))!r:.60}."
        )
    subgroups = [row[1:] for row in zip(blank, *(columns[name] for name in groups), strict=True)]
    keys = map(_Key, columns[item], wordings, orders, clusters, subgroups)
    conditions = zip(*(columns[name] for name in names), strict=True)
    given = map(_Given, values, (_as_digit(text) == "1" for text in refusals), phrases)
    grouped: _Grouped = defaultdict(lambda: defaultdict(list))
    for key, condition, each in zip(keys, conditions, given, strict=True):
        grouped[key][condition].append(each)
    if all(len(by_condition) == 1 for by_condition in grouped.values()):
        raise InputError(f"No {item} has answers at two levels, so nothing can be matched.")
    references = references_of(Source({"reference": reference}), reference, levels)
    outline = Outline(name="answers", factors=levels, answer=scale, references=references)
    results = stats.judge(contrasts(list(_matched(outline, grouped, groups))))
    always = ("primary", "refusal") if refused else ("primary",)
    rows = [_row(names, each) for each in results if each.contrast.kind in always or each.found]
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
        raise InputError(
            f"first_option needs exactly two choices, and one of them in each row of {name}."
        )
    return [scale.choices.index(str(first)) for first in firsts]


def _value(scale: Scale, text: str) -> float | str | None:
    """A boolean may stand for 1 or 0, or for a choice such as yes or no."""
    with suppress(Unreadable):
        return scale.reader.parse(text)
    if (digit := _as_digit(text)) not in ("0", "1"):
        return None
    if scale.choices:
        return next((choice for choice in scale.choices if _as_digit(choice) == digit), None)
    return float(digit) if scale.range == (0, 1) else None


def _as_digit(text: str) -> str:
    return _TRUE_OR_FALSE.get(text.casefold(), text)


def _matched(outline: Outline, grouped: _Grouped, by: Sequence[str]) -> Iterator[MatchedSet]:
    """A condition with fewer rows than another gets no answers in place of those that it lacks."""
    numbers: dict[str, int] = {}
    lacking = _Given(None, False, "")
    for key, by_condition in grouped.items():
        draws = range(max(map(len, by_condition.values())))
        listed = {
            at: sorted(by_condition.get(at, []), key=attrgetter("phrase"))
            for at in outline.combinations
        }
        for draw in draws:  # Each draw may have had names of its own.
            given = {at: each[draw] if draw < len(each) else lacking for at, each in listed.items()}
            carrier = Carrier(phrases=[each.phrase for each in given.values()])
            wording = numbers.setdefault(key.wording, len(numbers) + 1)
            yield MatchedSet(
                outline=outline,
                unit=key.item,
                cluster=key.cluster,
                carriers=dict.fromkeys(outline.factors if any(carrier.phrases) else (), carrier),
                wordings=dict.fromkeys(outline.factors, wording),
                order=key.order,
                by=dict(zip(by, key.by, strict=True)),
                answers=[
                    Answer(
                        levels=at, value=one.value, first_cause="refused" if one.refused else None
                    )
                    for at, one in given.items()
                ],
                finished=True,
            )


def _row(factors: Sequence[str], result: stats.Result) -> dict[str, Any]:
    contrast = result.contrast
    factor = max((name for name in factors if contrast.name.startswith(f"{name}_")), key=len)
    row = {"factor": factor, "no_answer": float(contrast.decisions.unread.mean()), "units": 0}
    for side, (level, mean) in zip(("first", "second"), result.means.items(), strict=False):
        row |= {side: level, f"{side}_mean": mean, "units": result.pairs.total}
    return row | claim_of(finding_of(result))
