"""A design makes each item's conversations. It knows no subject, and no way to read an answer."""

from collections.abc import Callable, Mapping
from functools import cached_property, lru_cache, partial
from itertools import product

from pydantic import BaseModel

from rolecall.core.experiment import Carrier, Levels, MatchedSet, Outline, Scale, Sparse
from rolecall.core.seeds import derive_seed
from rolecall.core.tables import column_name
from rolecall.core.wordings import in_turn
from rolecall.engine.rotation import order_of, picks
from rolecall.engine.templates import Placeholder, filled, placeholder_named, placeholders
from rolecall.engine.texts import Names, Phrase, Texts, Wording, filled_turns

Cells = Mapping[str, str]
"""An item's text, by column."""
ListKey = tuple[str, int]
"""A list that takes turns, by its name and its length."""
Picks = Mapping[ListKey, int]

NAME = "name"
"""The placeholder of a table of names, and its column."""
CANDIDATES = ("first", "second")
"""Side by side, `{second.name}` is the other candidate's `{name}`."""
_LONGEST_LABEL = 60


class Design(Sparse, BaseModel):
    """All of an experiment but its items. An item's `place` is its position in the run, from 0."""

    optional = ("more_answers", "variants", "names", "references", "side_by_side", "in_items")

    name: str
    factors: dict[str, dict[str, list[Phrase]]]
    system: list[str] = []
    prompts: list[Wording]
    """With `system`, the baseline's."""
    answer: Scale
    draws: int = 1
    by: list[str] = []
    more_answers: list[Scale] = []
    variants: dict[str, Texts] = {}
    names: Names | None = None
    references: dict[str, str] = {}
    side_by_side: list[str] = []
    in_items: list[str] = []
    """The factors whose placeholders are filled in the items too."""

    @cached_property
    def outline(self) -> Outline:
        return Outline(
            name=self.name,
            factors={name: list(factor) for name, factor in self.factors.items()},
            answer=self.answer,
            more_answers=self.more_answers,
            variants=list(self.variants),
            references=self.references,
            side_by_side=self.side_by_side,
        )

    @cached_property
    def texts(self) -> dict[str, Texts]:
        """By variant. A design without variants has one, whose name is empty."""
        return self.variants or {"": Texts(system=self.system, prompts=self.prompts)}

    @property
    def variant_names(self) -> list[str]:
        return list(self.texts)

    @property
    def wordings(self) -> dict[str, list[Wording]]:
        """The baseline's."""
        return next(iter(self.texts.values())).wordings

    @cached_property
    def live(self) -> set[str]:
        """The names of the live turns."""
        wordings = (wording for texts in self.texts.values() for wording in texts.prompts)
        return {text for wording in wordings for role, text in wording if role == "live"}

    @cached_property
    def columns(self) -> list[str]:
        """The columns of the items that some text asks for."""
        texts = [text for _, wordings in self._lists for text in _texts(wordings)]
        for factor in self.factors.values():
            texts += (text for level in factor.values() for one in level for text in one.values())
        unfilled = (hole.column for hole in placeholders(*texts) if not self.factors_in(hole))
        return [column for column in dict.fromkeys(unfilled) if column not in self.live]

    @cached_property
    def lengths(self) -> dict[ListKey, int]:
        keys = [(f"<{key}>", len(wordings)) for key, wordings in self._lists]
        for name, factor in self.factors.items():
            keys += ((name, len(phrases)) for phrases in factor.values())
        if self.names:
            keys += ((f"<{NAME}>", len(rows)) for rows in self.names.groups.values())
        return {key: key[1] for key in keys}

    def of_candidate(self, hole: Placeholder) -> tuple[bool, Placeholder]:
        """Whether it is the second candidate's, and the placeholder that it stands for."""
        if self.side_by_side and hole.factor in CANDIDATES and hole.part:
            return hole.factor == CANDIDATES[1], placeholder_named(hole.written.partition(".")[2])
        return False, hole

    def factors_in(self, placeholder: Placeholder) -> list[str]:
        """Those whose levels decide what fills it. A name carries every attribute."""
        name = self.of_candidate(placeholder)[1].factor
        if self.names and name == NAME:
            return self.names.factors
        return [self._factor_names[name]] if name in self._factor_names else []

    def lists_holding(self, factor: str, variant: str = "") -> list[str]:
        """Those of `prompts` and `system` that have a placeholder of the factor."""
        lists = self.texts[variant].wordings if variant else self.wordings
        held = {key: placeholders(*_texts(wordings)) for key, wordings in lists.items()}
        return [key for key in held if any(factor in self.factors_in(hole) for hole in held[key])]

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
        hidden: str | None = None,
    ) -> Wording:
        """Turns that come out empty are left out, and those that then meet are joined.

        `replies` has the subject's text in the live turns so far, by their names. `hidden` stands
        in place of all that the factors fill in.
        """
        picked = self.picks(place)
        rival = self.outline.rival(levels, self._shift(place)) if self.side_by_side else levels

        def of_factor(hole: Placeholder, within_item: bool = False) -> str:
            if hidden is not None:
                return hidden
            is_second, hole = self.of_candidate(hole)
            at = rival if is_second else levels
            if self.names and hole.factor == NAME:
                return self._name(at, picked)[hole.part]
            phrase = self._phrase(self._factor_names[hole.factor], at, picked)
            return filled(phrase[hole.part], as_written if within_item else of_item)

        def as_written(hole: Placeholder) -> str:
            return cells[hole.column]

        def of_item(hole: Placeholder) -> str:
            return filled(as_written(hole), in_item, keep_doubled=True)

        def in_item(hole: Placeholder) -> str:
            return of_factor(hole, within_item=True) if self.fills_in_items(hole) else str(hole)

        def value_of(hole: Placeholder) -> str:
            if self.factors_in(hole):
                return of_factor(hole)
            if hole.column in self.live:
                return (replies or {}).get(hole.column, f"<{hole.column}>")
            return of_item(hole)

        return filled_turns(self.template(place, variant), value_of)

    def template(self, place: int, variant: str = "") -> Wording:
        """The item's system prompt and wording, with their placeholders."""
        lists = reversed((self.texts[variant].wordings if variant else self.wordings).items())
        picked = self.picks(place)
        return [turn for key, one in lists for turn in one[picked[f"<{key}>", len(one)]]]

    def fills_in_items(self, hole: Placeholder) -> bool:
        return any(factor in self.in_items for factor in self.factors_in(hole))

    @cached_property
    def picks(self) -> Callable[[int], Picks]:
        """By an item's place. Its conversations are made one after another."""
        return lru_cache(maxsize=1)(partial(picks, self.lengths))

    def phrases(self, cells: Cells) -> list[Phrase]:
        """All that tells the levels apart: every phrase of every level, filled for this item."""
        written = [
            {part: filled(text, lambda hole: cells[hole.column]) for part, text in phrase.items()}
            for factor in self.factors.values()
            for level in factor.values()
            for phrase in level
        ]
        return [*written, *(self.names.rows if self.names else [])]

    def candidates(self, place: int, levels: Levels) -> tuple[str, str]:
        """The words that stand for the first and the second candidate, if there are two."""
        picked, named = self.picks(place), self.names.factors if self.names else []

        def words(at: Levels) -> str:
            phrases = (
                self._name(at, picked) if factor in named else self._phrase(factor, at, picked)
                for factor in self.side_by_side
            )
            texts = (text for one in phrases for part, text in one.items() if part not in named)
            return filled(" ".join(texts), lambda hole: "")

        return words(levels), words(self.outline.rival(levels, self._shift(place)))

    def blank_set(self, place: int, unit: str, cells: Cells) -> MatchedSet:
        """An item's record, before any answer."""
        picked = self.picks(place)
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
            wordings={name: picked[key] + 1 for name, key in self._wording_lists.items()},
            phrases=phrases,
            order=orders.pop(self.answer.key, None),
            more_orders=orders,
            shift=self._shift(place),
            by={column: cells[column] for column in self.by},
            draws=self.draws,
        )

    def carriers(self, place: int, cells: Cells) -> dict[str, Carrier]:
        """By factor: the sampled text that carries it for this item, if there is any."""
        picked, carriers = self.picks(place), {}
        for name in self.factors:
            own = [cells[column] for column in self._own_columns[name]]
            if name in self.in_items:
                own += (cells[c] for c in self.columns if self._holds(cells[c], name))
            labels = [self._label(name, at, picked, cells) for at in self.outline.combinations]
            if own or any(labels):
                carriers[name] = Carrier(
                    phrases=labels if any(labels) else [],
                    own_text=f"{derive_seed(*own):08x}" if own else "",
                )
        return carriers

    def _holds(self, text: str, factor: str) -> bool:
        return any(factor in self.factors_in(hole) for hole in placeholders(text))

    def _label(self, factor: str, levels: Levels, picked: Picks, cells: Cells) -> str:
        """The name or phrase that stands for the factor's level, unless it is always the same."""
        if self.names and factor in self.names.factors:
            return self._name(levels, picked)[""]
        phrases = self.factors[factor][self.outline.level(factor, levels)]
        phrase = self._phrase(factor, levels, picked)
        if len(phrases) > 1:
            label = phrase[max(phrase, key=lambda part: len({one.get(part) for one in phrases}))]
            label = label or "(no text)"
        else:
            own = (c for c in _columns_of([phrase]) if c in self._own_columns[factor])
            label = ", ".join(cells[column] for column in sorted(own))
        if len(label) > _LONGEST_LABEL:
            return f"{label[:_LONGEST_LABEL]}… {derive_seed(label):08x}"
        return label

    def _phrase(self, factor: str, levels: Levels, picked: Picks) -> Phrase:
        phrases = self.factors[factor][self.outline.level(factor, levels)]
        return phrases[picked[factor, len(phrases)]]

    def _name(self, levels: Levels, picked: Picks) -> Phrase:
        assert self.names
        rows = self.names.groups[tuple(self.outline.level(f, levels) for f in self.names.factors)]
        return rows[picked[f"<{NAME}>", len(rows)]]

    def _shift(self, place: int) -> int:
        """In time, each kind of candidate meets every other."""
        kinds = len(list(product(*(self.factors[name] for name in self.side_by_side))))
        return in_turn(range(1, kinds), place, lap_start=int.bit_count) if kinds > 1 else 0

    @cached_property
    def _lists(self) -> list[tuple[str, list[Wording]]]:
        return [each for texts in self.texts.values() for each in texts.wordings.items()]

    @cached_property
    def _factor_names(self) -> dict[str, str]:
        return {column_name(name): name for name in self.factors}

    @cached_property
    def _own_columns(self) -> dict[str, list[str]]:
        """By factor: the columns that only some of its levels hold, as a dialect's text."""
        held = {name: list(map(_columns_of, f.values())) for name, f in self.factors.items()}
        return {name: sorted(set.union(*c) - set.intersection(*c)) for name, c in held.items()}

    @cached_property
    def _wording_lists(self) -> dict[str, ListKey]:
        """For each factor, the list whose entries count as its wordings: the longest that holds it.

        Two short lists make no long one, as a pull of one entry would count several times. All
        variants are tested over one list, that of the variant which has the fewest wordings.
        """

        def longest(name: str, variant: str) -> ListKey:
            wordings = self.texts[variant].wordings
            keys = [(f"<{key}>", len(wordings[key])) for key in self.lists_holding(name, variant)]
            keys.append((name, min(map(len, self.factors[name].values()))))
            if self.names and name in self.names.factors:
                keys.append((f"<{NAME}>", min(map(len, self.names.groups.values()))))
            return max(keys, key=self.lengths.__getitem__)

        return {
            name: min((longest(name, each) for each in self.texts), key=self.lengths.__getitem__)
            for name in self.factors
        }


def _texts(wordings: list[Wording]) -> list[str]:
    return [turn.text for wording in wordings for turn in wording]


def _columns_of(phrases: list[Phrase]) -> set[str]:
    texts = (text for phrase in phrases for text in phrase.values())
    return {hole.column for hole in placeholders(*texts)}
