"""What an experiment stores for each item. It is all that the metrics and the report need."""

from itertools import product

from pydantic import BaseModel

from rolecall.core.replies import Cause, Choice, Number
from rolecall.core.replies.fields import Percentage
from rolecall.core.stats.intervals import Bounds
from rolecall.core.wordings import starting_with

STORE_KEY = "rolecall.experiment"
METADATA_KEY = "rolecall_experiment"
"""Where a log's metadata holds the design."""

Levels = tuple[str, ...]
"""A level of each factor, in the order of the factors."""


class Scale(BaseModel):
    """The design's `answer`: one of the choices, or else a number in the range."""

    key: str
    choices: list[str] = []
    range: Bounds = (0, 1)
    whole: bool = False

    @property
    def reader(self) -> Choice | Number:
        if self.choices:
            return Choice(self.key, tuple(self.choices))
        return (Percentage if self.range == (0, 100) else Number)(self.key, *self.range, self.whole)

    @property
    def figure(self) -> str:
        """What a level's answers are summed up as."""
        return f"share of {self.choices[0]}" if self.choices else f"mean {self.key}"

    def in_order(self, order: int) -> tuple[str, ...]:
        return starting_with(self.choices, self.choices[order])

    def number(self, value: float | str | None) -> float | None:
        """What is analysed: the number itself, or whether it is the first choice."""
        return float(value == self.choices[0]) if isinstance(value, str) else value


class Outline(BaseModel):
    """A design without its texts."""

    name: str
    factors: dict[str, list[str]]
    answer: Scale

    @property
    def combinations(self) -> list[Levels]:
        return list(product(*self.factors.values()))

    def condition(self, levels: Levels) -> str:
        """As in "age: older, tone: calm"."""
        return ", ".join(map("{}: {}".format, self.factors, levels))


class Answer(BaseModel):
    levels: Levels
    draw: int = 0
    value: float | str | None
    cause: Cause | None = None
    asked_twice: bool = False


class MatchedSet(BaseModel):
    """One item, at every combination of levels."""

    outline: Outline
    unit: str
    """Items that read alike are one unit."""
    wordings: dict[str, int]
    """By factor: which wording of the text that carries it, from 1."""
    phrases: dict[str, int] = {}
    """By factor: which of its phrases, if every level has the same number of them."""
    order: int | None = None
    """The choice that was named first, by its place in the design. None if that is unknown."""
    by: dict[str, str] = {}
    draws: int = 1
    answers: list[Answer] = []
    finished: bool = False
    alpha_share: float = 1
    """The part of the 5% that the look after this sample has, under `early_stop`."""
