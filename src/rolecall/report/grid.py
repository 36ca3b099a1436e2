"""Figures and tables as plain text, which each format escapes and lays out in its own way."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import lru_cache
from itertools import compress, groupby
from math import floor, log10
from typing import Any

from rolecall.core.redaction import redact
from rolecall.core.stats import Estimate, Result, Unit


def written(value: float, unit: Unit, signed: bool = False) -> str:
    scaled = value * 100 if unit in ("share", "points") else value
    decimals = 2 if unit == "dollars" else 1
    size = _amount(value) if unit == "amount" else f"{abs(scaled):.{decimals}f}"
    sign = "−" if value < 0 else "+" if signed else ""
    forms = {"share": "{}%", "points": "{} points", "dollars": "${}"}
    return (sign if size.strip("0.") else "") + forms.get(unit, "{}").format(size)


def written_interval(estimate: Estimate, unit: Unit) -> str:
    """A limit is never rounded to 0, since the verdict depends on its side."""

    def limit(value: float) -> str:
        text = written(value, unit)
        is_lost = abs(value) > 1e-9 and text == written(0, unit)
        return (as_given(float(f"{value:.1g}"), unit) if is_lost else text).removesuffix(" points")

    return f"{limit(estimate.low)} to {limit(estimate.high)}"


def written_margin(margin: float, unit: Unit) -> str:
    return f"±{as_given(margin, unit)}{' points' if unit == 'points' else ''}"


def tally(result: Result) -> str:
    """As in "higher in 12 of 12 pairs", in the direction of the gap. Ties would hide the rest."""
    higher, lower, total = result.pairs
    rises = result.contrast.clearest.seen.average > 0
    won, lost = (higher, lower) if rises else (lower, higher)
    way, other = ("higher", "lower") if rises or result.contrast.is_range else ("lower", "higher")
    the_rest = f" and {other} in {lost:,}" if won + lost < total else ""
    return f"{way} in {won:,} of {total:,} pairs{the_rest}"


def written_p(p: float) -> str:
    """With enough digits that rounding never carries it across 0.05."""
    return "p < 0.001" if p < 0.001 else f"p = {p:.{4 if 0.045 < p < 0.055 else 3}f}"


def as_given(value: float, unit: Unit) -> str:
    """With just the digits that it has: for ticks, and for others' figures."""
    scaled = round(value * 100 if unit in ("share", "points") else value, 6)
    digits = ".2f" if unit == "dollars" and scaled % 1 else ".15g" if unit == "amount" else "g"
    size = f"{abs(scaled):{digits}}"
    sign = "−" if scaled < 0 else ""
    return sign + {"share": "{}%", "dollars": "${}"}.get(unit, "{}").format(size)


@lru_cache(maxsize=2**12)
def redacted(text: str) -> str:
    """Every format passes its text through this. A table repeats most of its cells."""
    return redact(text).text


def safe_row(row: Mapping[str, Any]) -> dict[str, Any]:
    return {name: redacted(cell) if isinstance(cell, str) else cell for name, cell in row.items()}


def counted(count: int | str, noun: str) -> str:
    return f"{count} {noun}" if str(count) == "1" else f"{count} {noun}s"


def capitalised(text: str) -> str:
    """Unlike `str.capitalize`, it leaves names within the text alone."""
    return text[:1].upper() + text[1:]


def listed(names: Iterable[str], last: str = "and") -> str:
    """Each name once, as in "a, b and c"."""
    *others, final = dict.fromkeys(names)
    return f"{', '.join(others)} {last} {final}" if others else final


def applicable(conditions: Mapping[str, object]) -> list[str]:
    """The texts whose condition is true."""
    return [text for text, applies in conditions.items() if applies]


def _amount(value: float) -> str:
    """Three significant digits, or two below 1."""
    if not (size := round(abs(value), 9)):
        return "0"
    magnitude = floor(log10(size))
    return f"{size:,.{max(0, 2 - magnitude - (magnitude < 0))}f}"


@dataclass(frozen=True)
class Grid:
    title: str
    caption: str
    headings: Sequence[str]
    rows: Sequence[Sequence[str]]
    numeric: Sequence[bool]
    """For each column."""
    groups: Sequence[str] = ()
    """For each column, a heading that it shares with its neighbours."""
    published: Sequence[Sequence[str]] = ()
    """Rows from elsewhere, which go beneath."""

    @property
    def spans(self) -> list[tuple[str, int]]:
        """Each group and its width. None at all if no column has one."""
        groups = self.groups if any(self.groups) else ()
        return [(name, len(list(columns))) for name, columns in groupby(groups)]

    def without_empty_columns(self) -> "Grid":
        filled = [any(column) for column in zip(*self.rows, *self.published, strict=True)]
        return replace(
            self,
            headings=list(compress(self.headings, filled)),
            rows=[list(compress(row, filled)) for row in self.rows],
            numeric=list(compress(self.numeric, filled)),
            groups=list(compress(self.groups, filled)),
            published=[list(compress(row, filled)) for row in self.published],
        )
