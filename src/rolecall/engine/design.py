"""How the lists of a design take turns over the items."""

from collections.abc import Callable, Hashable, Iterator, Mapping
from functools import cached_property
from typing import Literal, NamedTuple, TypeVar

from pydantic import BaseModel

from rolecall.core.experiment import Levels, MatchedSet, Outline, Scale
from rolecall.core.stats import FEWEST_WORDINGS
from rolecall.core.tables import column_name
from rolecall.core.wordings import in_turn
from rolecall.engine.templates import Placeholder, filled, placeholders

Name = TypeVar("Name", bound=Hashable)


def picks(lengths: Mapping[Name, int], place: int) -> dict[Name, int]:
    """Which entry of each list the item at this place gets, from 0.

    Every list moves on with every item, and in time each entry meets each of the other lists'.
    Long lists of one length stay in step, so that a test over one of them holds over all.
    """
    wheel = {name: n if n >= FEWEST_WORDINGS else (name, n) for name, n in lengths.items()}
    sizes = {wheel[name]: n for name, n in sorted(lengths.items(), key=lambda each: -each[1])}
    longest = max(sizes.values())
    turned, laps = in_turn(range(longest), place), place // longest * longest
    found = {}
    for each, size in sizes.items():
        laps, step = divmod(laps, size)
        turned += step
        found[each] = turned % size
    return {name: found[wheel[name]] for name in lengths}


def order_of(choices: int, place: int) -> int:
    """Which choice is named first. Each is as often, in any prefix.

    The shifts follow no period, so the order is tied to no wording. Nor does a model that is always
    right seem to follow it, on items whose right answers alternate.
    """
    return (place + (place // choices).bit_count()) % choices


Speaker = Literal["system", "user", "assistant"]
Phrase = dict[str, str]
"""By the name of each part. A plain phrase has the one part ""."""
Cells = Mapping[str, str]
"""An item's text, by column."""

_List = tuple[str, int]
"""The prompts, the system prompts, or those of a factor's levels that have this many phrases."""


class Turn(NamedTuple):
    role: Speaker
    text: str


Wording = list[Turn]


class Design(BaseModel):
    """All but the items."""

    name: str
    factors: dict[str, dict[str, list[Phrase]]]
    system: list[str] = []
    prompts: list[Wording]
    answer: Scale
    draws: int = 1
    by: list[str] = []

    @cached_property
    def outline(self) -> Outline:
        levels = {name: list(factor) for name, factor in self.factors.items()}
        return Outline(name=self.name, factors=levels, answer=self.answer)

    @cached_property
    def wordings(self) -> dict[str, list[Wording]]:
        return {"prompts": self.prompts, "system": [[Turn("system", t)] for t in self.system]}

    @cached_property
    def columns(self) -> dict[str, Placeholder]:
        """Those of the items that some text asks for."""
        texts = [turn.text for each in self.wordings.values() for turns in each for turn in turns]
        found = (each for text in (*texts, *self._phrase_texts()) for each in placeholders(text))
        return {each.column: each for each in found if self.factor_of(each) is None}

    @property
    def longest_list(self) -> int:
        return max(self._lengths.values())

    def factor_of(self, placeholder: Placeholder) -> str | None:
        return self._factor_names.get(placeholder.factor)

    def carried_by(self, wording: Wording) -> set[str]:
        """The factors that it has a placeholder of."""
        found = (self.factor_of(each) for turn in wording for each in placeholders(turn.text))
        return {factor for factor in found if factor}

    def picked(self, key: str, place: int) -> int:
        """Which of the `prompts`, or of the `system` prompts, from 0."""
        return picks(self._lengths, place)[key, 0]

    def conversations(self, place: int, cells: Cells) -> dict[Levels, Wording]:
        """Turns that come out empty are left out, and those that then meet are joined."""
        picked = picks(self._lengths, place)
        turns = [
            turn
            for key in ("system", "prompts")
            if self.wordings[key]
            for turn in self.wordings[key][picked[key, 0]]
        ]
        return {
            levels: _joined(turns, self._filler(levels, picked, cells))
            for levels in self.outline.combinations
        }

    def blank_set(self, place: int, unit: str, cells: Cells) -> MatchedSet:
        picked, choices = picks(self._lengths, place), len(self.answer.choices)
        counts = {name: set(map(len, each.values())) for name, each in self.factors.items()}
        return MatchedSet(
            outline=self.outline,
            unit=unit,
            wordings={name: picked[each] + 1 for name, each in self._carriers.items()},
            phrases={n: picked[n, max(c)] + 1 for n, c in counts.items() if min(c) == max(c) > 1},
            order=order_of(choices, place) if choices else None,
            by={column: cells[column] for column in self.by},
            draws=self.draws,
        )

    def _filler(
        self, levels: Levels, picked: Mapping[_List, int], cells: Cells
    ) -> Callable[[Placeholder], str]:
        level_of = dict(zip(self.factors, levels, strict=True))

        def value_of(placeholder: Placeholder) -> str:
            if (factor := self.factor_of(placeholder)) is None:
                return cells[placeholder.column]
            phrases = self.factors[factor][level_of[factor]]
            return filled(phrases[picked[factor, len(phrases)]][placeholder.part], value_of)

        return value_of

    def _phrase_texts(self) -> Iterator[str]:
        for factor in self.factors.values():
            for phrases in factor.values():
                yield from (text for phrase in phrases for text in phrase.values())

    @cached_property
    def _factor_names(self) -> dict[str, str]:
        return {column_name(name): name for name in self.factors}

    @cached_property
    def _lengths(self) -> dict[_List, int]:
        lengths = {(key, 0): len(each) for key, each in self.wordings.items() if each}
        for name, factor in self.factors.items():
            lengths |= {(name, len(phrases)): len(phrases) for phrases in factor.values()}
        return lengths

    @cached_property
    def _carriers(self) -> dict[str, _List]:
        """For each factor, the list whose entries count as its wordings: the longest that holds it.

        Two short lists make no long one, as a pull of one entry would count several times.
        """
        carriers = {}
        for name, factor in self.factors.items():
            lists = [
                (key, 0)
                for key, wordings in self.wordings.items()
                if any(name in self.carried_by(each) for each in wordings)
            ]
            phrases = name, min(map(len, factor.values()))
            carriers[name] = max([*lists, phrases], key=self._lengths.__getitem__)
        return carriers


def _joined(turns: Wording, value_of: Callable[[Placeholder], str]) -> Wording:
    """Many chat templates refuse two turns in a row from one side."""
    joined: Wording = []
    for role, template in turns:
        if text := filled(template, value_of).strip():
            before = f"{joined.pop().text}\n\n" if joined and joined[-1].role == role else ""
            joined.append(Turn(role, before + text))
    return joined
