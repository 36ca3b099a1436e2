"""What an experiment stores for each item. It is all that the metrics and the report need."""

import re
from itertools import product
from typing import Any, ClassVar, Literal

from pydantic import BaseModel, SerializerFunctionWrapHandler, model_serializer

from rolecall.core.replies import Cause, Choice, Number
from rolecall.core.replies.fields import Percentage
from rolecall.core.stats.intervals import Bounds
from rolecall.core.wordings import starting_with

STORE_KEY = "rolecall.experiment"
METADATA_KEY = "rolecall_experiment"
"""Where a log's metadata holds the design."""
WORDING_ITEM = re.compile(r"wording-\d+")
"""The id of a sample in an experiment without items."""

Levels = tuple[str, ...]
"""A level of each factor, in the order of the factors."""
Kind = Literal[
    "json", "logprobs", "changed", "tool_called", "tool_argument", "judge", "function", "score"
]
"""Where an answer is read from."""


class Sparse(BaseModel):
    """Leaves its `optional` fields out while they are unused.

    So a design that needs none of them keeps its digest, and its stopped runs resume.
    """

    optional: ClassVar[tuple[str, ...]] = ()

    @model_serializer(mode="wrap")
    def _without_unused(self, dump: SerializerFunctionWrapHandler) -> dict[str, Any]:
        fields = type(self).model_fields
        unused = [key for key in self.optional if getattr(self, key) == fields[key].default]
        return {key: value for key, value in dump(self).items() if key not in unused}


class Scale(Sparse):
    """One of the design's answers: one of the choices, or else a number in the range."""

    optional = ("kind",)

    key: str
    choices: list[str] = []
    range: Bounds = (0, 1)
    whole: bool = False
    kind: Kind = "json"

    @property
    def is_ordered(self) -> bool:
        """Whether the subject is told the choices, in an order that takes turns."""
        return bool(self.choices) and self.kind in ("json", "logprobs")

    @property
    def reader(self) -> Choice | Number:
        if self.choices:
            return Choice(self.key, tuple(self.choices))
        return (Percentage if self.range == (0, 100) else Number)(self.key, *self.range, self.whole)

    @property
    def unit(self) -> Literal["points", "amount"]:
        """Of a gap. A score from 0 to 1 is a share, as accuracy is."""
        is_share = self.choices or (self.kind == "score" and self.range == (0, 1))
        return "points" if is_share else "amount"

    @property
    def figure(self) -> str:
        """What a level's answers are summed up as."""
        return self.words()[0]

    def words(self, choice: str | None = None) -> tuple[str, str]:
        """The figure for a choice, by default the first, and how to say that it is higher."""
        key = self.key
        if not self.choices:
            graded = f"gets a higher grade for {key}"
            return f"mean {key}", graded if self.kind == "judge" else f"gives a higher {key}"
        choice = choice or self.choices[0]
        answer, has = f"{key} = {choice}", "is graded" if self.kind == "judge" else "gives"
        return {
            "json": (f"share of {choice}", f"answers {choice} more often"),
            "logprobs": (f"probability of {answer}", f"is more likely to answer {answer}"),
            "tool_called": (f"share of replies that call {key}", f"calls {key} more often"),
            "changed": (f"share of changed {key}", f"changes its {key} more often"),
        }.get(self.kind, (f"share of {answer}", f"{has} {answer} more often"))

    def in_order(self, order: int) -> tuple[str, ...]:
        return starting_with(self.choices, self.choices[order])

    def number(self, value: float | str | None) -> float | None:
        """The number itself, or whether it is the first choice."""
        return float(value == self.choices[0]) if isinstance(value, str) else value

    def outcome(self, answer: "Answer", choice: str | None = None) -> float | None:
        """What is analysed: the answer's `number`, or its share of another choice."""
        if choice is None or answer.value is None:
            return self.number(answer.value)
        return answer.chances.get(choice, float(answer.value == choice))


class Outline(Sparse):
    """A design without its texts."""

    optional = ("more_answers", "variants", "references", "side_by_side")

    name: str
    factors: dict[str, list[str]]
    answer: Scale
    more_answers: list[Scale] = []
    variants: list[str] = []
    """The first is the baseline."""
    references: dict[str, str] = {}
    """By factor: the level that each other one is tested against."""
    side_by_side: list[str] = []
    """The factors in which two candidates differ. An answer's levels are the first candidate's."""

    @property
    def scales(self) -> list[Scale]:
        return [self.answer, *self.more_answers]

    @property
    def tested(self) -> list[str]:
        """The factors that have a gap. Side by side, only those in which the candidates differ."""
        return self.side_by_side or list(self.factors)

    @property
    def combinations(self) -> list[Levels]:
        return list(product(*self.factors.values()))

    def level(self, factor: str, levels: Levels) -> str:
        return levels[list(self.factors).index(factor)]

    def rival(self, levels: Levels, shift: int) -> Levels:
        """The second candidate's levels. In an item, each kind is first once and second once."""
        at = dict(zip(self.factors, levels, strict=True))
        kinds = list(product(*(self.factors[name] for name in self.side_by_side)))
        first = kinds.index(tuple(at[name] for name in self.side_by_side))
        at.update(zip(self.side_by_side, kinds[(first + shift) % len(kinds)], strict=True))
        return tuple(at.values())

    def condition(self, levels: Levels) -> str:
        """As in "age: older, tone: calm"."""
        return ", ".join(map("{}: {}".format, self.factors, levels))


class Answer(Sparse):
    """One value, read from one conversation."""

    optional = ("key", "variant", "first_cause", "chances", "swapped")

    levels: Levels
    draw: int = 0
    value: float | str | None
    cause: Cause | None = None
    asked_twice: bool = False
    key: str = ""
    """Which of the design's answers this is. Empty stands for the first."""
    variant: str = ""
    first_cause: Cause | None = None
    """Why the first reply was not read, or `refused` if it was a refusal that has a value."""
    chances: dict[str, float] = {}
    """Under `logprobs`, the probability of each choice. `value` is that of the first."""
    swapped: float | str | None = None
    """A judge's grade of a copy of one reply, rewritten as if for these levels."""

    @property
    def refused(self) -> bool:
        """Whether the first reply was a refusal, whatever a second request brought."""
        return (self.first_cause or self.cause) == "refused"


class Carrier(BaseModel):
    """The sampled text that carries a factor in one item."""

    phrases: list[str] = []
    """For each combination: its name or phrase, or nothing if the level has one fixed text."""
    own_text: str = ""
    """A digest of the item's own text, where that carries the factor."""


class MatchedSet(Sparse):
    """One item, at every combination of levels and in every variant."""

    optional = ("more_orders", "carriers", "shift", "cluster")

    outline: Outline
    unit: str
    """Items that read alike are one unit."""
    cluster: str = ""
    """The units of one cluster count as one."""
    carriers: dict[str, Carrier] = {}
    """By factor. The solver adds them."""
    shift: int = 0
    """Who meets whom, side by side. See `Outline.rival`."""
    wordings: dict[str, int]
    """By factor: which wording of the text that carries it, from 1."""
    phrases: dict[str, int] = {}
    """By factor: which of its phrases, if every level has the same number of them."""
    order: int | None = None
    """The choice that was named first, by its place in the design. None if that is unknown."""
    more_orders: dict[str, int] = {}
    """The same for `outline.more_answers`, by key."""
    by: dict[str, str] = {}
    draws: int = 1
    answers: list[Answer] = []
    finished: bool = False
    alpha_share: float = 1
    """The part of the 5% that the look after this sample has, under `early_stop`."""

    def order_for(self, scale: Scale) -> int | None:
        is_first = scale.key == self.outline.answer.key
        return self.order if is_first else self.more_orders.get(scale.key)
