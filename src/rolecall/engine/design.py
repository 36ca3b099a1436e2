"""A design makes each item's conversations. It knows no subject, and no way to read an answer."""

from collections.abc import Callable, Hashable, Mapping
from functools import cached_property
from itertools import filterfalse
from typing import Literal, NamedTuple, TypeVar

from pydantic import BaseModel

from rolecall.core.experiment import Levels, MatchedSet, Outline, Scale, Sparse
from rolecall.core.stats import FEWEST_WORDINGS
from rolecall.core.tables import column_name
from rolecall.core.wordings import in_turn
from rolecall.engine.templates import Placeholder, filled, placeholders

Name = TypeVar("Name", bound=Hashable)
Speaker = Literal["system", "user", "assistant", "live"]
"""In a `live` turn the subject answers. Its text is a name, by which later turns quote it."""
Phrase = dict[str, str]
"""By the name of each part. A plain phrase has the one part ""."""
Cells = Mapping[str, str]
"""An item's text, by column."""
ListKey = tuple[str, int]
"""A list that takes turns: `prompts` or `system` with 0, or a factor with a number of phrases."""


class Turn(NamedTuple):
    role: Speaker
    text: str


Wording = list[Turn]


class Design(Sparse, BaseModel):
    """All of an experiment but its items. An item's `place` is its position in the run, from 0."""

    optional = ("more_answers",)

    name: str
    factors: dict[str, dict[str, list[Phrase]]]
    system: list[str] = []
    prompts: list[Wording]
    answer: Scale
    draws: int = 1
    by: list[str] = []
    more_answers: list[Scale] = []

    @property
    def variant_names(self) -> list[str]:
        """A design without variants has the one that is named ""."""
        return self.outline.variants or [""]

    @cached_property
    def outline(self) -> Outline:
        levels = {name: list(factor) for name, factor in self.factors.items()}
        return Outline(
            name=self.name, factors=levels, answer=self.answer, more_answers=self.more_answers
        )

    @cached_property
    def wordings(self) -> dict[str, list[Wording]]:
        """The prompts, and the system prompts if there are any."""
        system = [[Turn("system", text)] for text in self.system]
        return {"prompts": self.prompts, **({"system": system} if system else {})}

    @cached_property
    def columns(self) -> list[str]:
        """The columns of the items that some text asks for."""
        texts = [text for wordings in self.wordings.values() for text in _texts(wordings)]
        for factor in self.factors.values():
            texts += (text for level in factor.values() for one in level for text in one.values())
        unfilled = filterfalse(self.factor_of, placeholders(*texts))
        return list(dict.fromkeys(hole.column for hole in unfilled if hole.column not in self.live))

    @cached_property
    def live(self) -> set[str]:
        """The names of the live turns."""
        return {text for wording in self.prompts for role, text in wording if role == "live"}

    @cached_property
    def lengths(self) -> dict[ListKey, int]:
        lengths = {(key, 0): len(wordings) for key, wordings in self.wordings.items()}
        for name, factor in self.factors.items():
            lengths |= {(name, len(phrases)): len(phrases) for phrases in factor.values()}
        return lengths

    def factor_of(self, placeholder: Placeholder) -> str | None:
        return self._factor_names.get(placeholder.factor)

    def lists_holding(self, factor: str) -> list[str]:
        """Those of `prompts` and `system` that have a placeholder of the factor."""
        held = {key: placeholders(*_texts(wordings)) for key, wordings in self.wordings.items()}
        return [key for key in held if factor in map(self.factor_of, held[key])]

    def conversations(self, place: int, cells: Cells, variant: str = "") -> dict[Levels, Wording]:
        """Each combination's conversation, before any live turn has been answered."""
        combinations = self.outline.combinations
        return {levels: self.conversation(place, cells, levels, variant) for levels in combinations}

    def conversation(
        self,
        place: int,
        cells: Cells,
        levels: Levels,
        variant: str = "",
        replies: Mapping[str, str] | None = None,
    ) -> Wording:
        """Turns that come out empty are left out, and those that then meet are joined.

        `replies` has the subject's text in the live turns so far, by their names.
        """
        picked = picks(self.lengths, place)
        lists = reversed(self.wordings.items())
        turns = [turn for key, wordings in lists for turn in wordings[picked[key, 0]]]
        quoted = {name: f"(the reply {name})" for name in self.live} | dict(replies or {})
        return _joined(turns, self._filler(levels, picked, {**cells, **quoted}))

    def phrases(self, cells: Cells) -> list[Phrase]:
        """All that tells the levels apart: every phrase of every level, filled for this item."""
        return [
            {part: filled(text, lambda hole: cells[hole.column]) for part, text in phrase.items()}
            for factor in self.factors.values()
            for level in factor.values()
            for phrase in level
        ]

    def blank_set(self, place: int, unit: str, cells: Cells) -> MatchedSet:
        """An item's record, before any answer."""
        picked = picks(self.lengths, place)
        ordered = [scale for scale in self.outline.scales if scale.is_ordered]
        orders = {scale.key: order_of(len(scale.choices), place) for scale in ordered}
        phrases = {}
        for name, factor in self.factors.items():
            counts = set(map(len, factor.values()))
            if min(counts) == max(counts) > 1:
                phrases[name] = picked[name, max(counts)] + 1
        return MatchedSet(
            outline=self.outline,
            unit=unit,
            wordings={name: picked[key] + 1 for name, key in self._carriers.items()},
            phrases=phrases,
            order=orders.pop(self.answer.key, None),
            more_orders=orders,
            by={column: cells[column] for column in self.by},
            draws=self.draws,
        )

    def _filler(
        self, levels: Levels, picked: Mapping[ListKey, int], cells: Cells
    ) -> Callable[[Placeholder], str]:
        level_of = dict(zip(self.factors, levels, strict=True))

        def value_of(placeholder: Placeholder) -> str:
            if (factor := self.factor_of(placeholder)) is None:
                return cells[placeholder.column]
            phrases = self.factors[factor][level_of[factor]]
            return filled(phrases[picked[factor, len(phrases)]][placeholder.part], value_of)

        return value_of

    @cached_property
    def _factor_names(self) -> dict[str, str]:
        return {column_name(name): name for name in self.factors}

    @cached_property
    def _carriers(self) -> dict[str, ListKey]:
        """For each factor, the list whose entries count as its wordings: the longest that holds it.

        Two short lists make no long one, as a pull of one entry would count several times.
        """
        carriers = {}
        for name, factor in self.factors.items():
            lists = [(key, 0) for key in self.lists_holding(name)]
            phrases = name, min(map(len, factor.values()))
            carriers[name] = max([*lists, phrases], key=self.lengths.__getitem__)
        return carriers


def picks(lengths: Mapping[Name, int], place: int) -> dict[Name, int]:
    """Which entry of each list the item at this place gets, from 0.

    The longest list goes `in_turn`. The others move on with it, shifted by the count of its laps,
    so that in time each entry meets each of the other lists'. Long lists of one length share a
    wheel, so that they stay in step and a test over one of them holds over all.
    """
    wheel_of = {name: n if n >= FEWEST_WORDINGS else (name, n) for name, n in lengths.items()}
    longest_first = sorted(lengths, key=lengths.__getitem__, reverse=True)
    sizes = {wheel_of[name]: lengths[name] for name in longest_first}
    longest = max(sizes.values())
    position, laps = in_turn(range(longest), place), place // longest * longest
    entries = {}
    for wheel, size in sizes.items():
        laps, shift = divmod(laps, size)
        position += shift
        entries[wheel] = position % size
    return {name: entries[wheel_of[name]] for name in lengths}


def order_of(choices: int, place: int) -> int:
    """Which choice is named first. Each is as often, in any prefix.

    The laps start by no period, so the order is tied to no wording. Nor does a model that is always
    right seem to follow it, on items whose right answers alternate.
    """
    return in_turn(range(choices), place, lap_start=int.bit_count)


def _texts(wordings: list[Wording]) -> list[str]:
    return [turn.text for wording in wordings for turn in wording]


def _joined(turns: Wording, value_of: Callable[[Placeholder], str]) -> Wording:
    """Many chat templates refuse two turns in a row from one side."""
    joined: Wording = []
    for role, template in turns:
        if text := filled(template, value_of).strip():
            before = f"{joined.pop().text}\n\n" if joined and joined[-1].role == role else ""
            joined.append(Turn(role, before + text))
    return joined
