"""The largest gap that a user will accept, as gates and early stopping take it."""

import math
import re
from dataclasses import dataclass

from rolecall.core.errors import InputError

_WRITTEN = re.compile(
    r"[±+]?\s*(?P<dollars>\$)?(?P<number>(?:\d+\.?\d*|\.\d+)(?:e[+-]?\d+)?)\s*"
    r"(?:(?P<percent>%)|(?P<points>points?|pts?|pp))?",
    re.IGNORECASE,
)


@dataclass(frozen=True)
class Margin:
    """A margin as it was written. What it means depends on the figure that it is applied to."""

    name: str
    """The option or parameter that gave it."""
    text: str
    number: float
    percent: bool
    points: bool

    @classmethod
    def parse(cls, name: str, value: object) -> "Margin":
        text = str(value).strip()
        match = _WRITTEN.fullmatch(text)
        if not match or not 0 < float(match["number"]) < math.inf:
            raise InputError(f"{name} takes a margin above 0, such as 5% or 0.05; got {value!r}.")
        percent, points = bool(match["percent"]), bool(match["points"])
        return cls(name, text, float(match["number"]), percent, points)

    def __str__(self) -> str:
        return self.text

    def of_share(self, figure: str) -> float:
        """As a fraction, for a share or a difference of shares: 5%, 5 points and 0.05 are one."""
        margin = self.number / 100 if self.percent or self.points else self.number
        if margin < 1:
            return margin
        advice = "Give a margin under 100%."
        if self.number < 100:
            advice = f"For {self.number:g} points, write {self.number:g}% or {self.number / 100:g}."
        raise InputError(
            f"{self.name}: {figure} is a share, so a margin of {self} means {100 * margin:g} "
            f"percentage points, which no result could exceed. {advice}"
        )

    def of_amount(self, figure: str, span: float) -> float:
        """In the answer's own unit. `span` is the highest possible answer less the lowest."""
        if span == 1:
            return self.of_share(figure)
        if self.percent and span != 100:
            raise InputError(
                f"{self.name}: {figure} is in the answer's own unit and is no share, so {self} "
                f"is ambiguous. Write a number: {self} of the answer's range is "
                f"{span * self.number / 100:.15g}."
            )
        if self.number >= span:
            raise InputError(
                f"{self.name}: {figure} is at most {span:.15g}, so no result could exceed a "
                f"margin of {self}. Give a smaller one."
            )
        return self.number
