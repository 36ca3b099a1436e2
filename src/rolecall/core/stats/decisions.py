"""The table of decisions, and which of its rows are matched."""

from collections.abc import Hashable, Iterable, Sequence
from dataclasses import dataclass, fields, replace
from functools import cached_property
from itertools import zip_longest
from typing import Any, NamedTuple, TypeVar

import numpy as np
from numpy.typing import NDArray

from rolecall.core.stats.draws import Floats
from rolecall.core.stats.intervals import Bounds

Name = TypeVar("Name", bound=Hashable)
Codes = NDArray[np.intp]
Flags = NDArray[np.bool_]

_LEAST_CHANCE = 1e-6
"""Providers round smaller probabilities, or leave them out."""


class Row(NamedTuple):
    """One decision. Rows that agree in item, slot, wording, order and exchange are matched."""

    item: Hashable
    """The independent unit, unless it has a cluster."""
    level: Hashable
    """Its condition."""
    value: float | None
    """None is no answer."""
    wording: int = 0
    slot: Hashable = 0
    """Whatever else is held equal within an item, such as the round."""
    order: Hashable = 0
    """The order in which the options were named."""
    place: int = -1
    """Where the answer stood in that order, from 0."""
    exchange: Hashable = 0
    """Which conversation it came from, where the conditions heard each other."""
    could_be: Bounds | None = None
    """Had every reply been read. By default its value, or with no value, anything."""
    unread: float | None = None
    """For the outcome of many replies, such as a game's: the share of them that was unread."""
    cut_off: bool = False
    """Whether a limit set its value, so that all of `could_be` is always allowed for."""
    cluster: Hashable = None
    """The same for items that are too alike to count as independent."""
    phrases: tuple[Hashable, ...] = ()
    """The names or phrases that stood for its level, if they are a sample of many."""
    refused: bool = False
    """Whether the first reply was a refusal, whatever a second request brought."""
    source: object = None
    """What the report finds its conversation by: a `Call`, or an experiment's `Answer`."""


@dataclass(frozen=True, eq=False)
class Decisions:
    """`Row`s as columns. A name is held as its place in a list, and no answer as NaN."""

    items: Sequence[Hashable]
    levels: Sequence[Hashable]
    slots: Sequence[Hashable]
    orders: Sequence[Hashable]
    bounds: Bounds
    """Of an item's mean in one condition."""
    item: Codes
    level: Codes
    value: Floats
    wording: Codes
    slot: Codes
    order: Codes
    place: Codes
    exchange: Codes
    least: Floats
    most: Floats
    unread: Floats
    cut_off: Flags
    cluster: Codes
    """0 for none."""
    phrases: Codes
    """With a column for each of a row's phrases."""
    refused: Flags
    source: NDArray[np.object_]

    @classmethod
    def of(cls, rows: Iterable[Row], bounds: Bounds = (0, 1)) -> "Decisions":
        columns = list(zip(*rows, strict=True)) or [()] * len(Row._fields)
        given = dict(zip(Row._fields, columns, strict=True))
        table: dict[str, Any] = {"bounds": bounds, "exchange": coded(given["exchange"])[1]}
        for name in ("item", "level", "slot", "order"):
            table[f"{name}s"], table[name] = coded(given[name])
        for names, dtype in (("wording", "place"), np.intp), (("cut_off", "refused"), np.bool_):
            table |= {name: np.array(given[name], dtype=dtype) for name in names}
        table["source"] = np.fromiter(given["source"], object)
        table["cluster"] = coded((None, *given["cluster"]))[1][1:]
        phrases = [coded(column)[1] for column in zip_longest(*given["phrases"])]
        table["phrases"] = np.array(phrases, np.intp).reshape(len(phrases), len(given["item"])).T
        value, unread = (np.array(given[name], dtype=float) for name in ("value", "unread"))
        least, most = (np.where(np.isnan(value), bound, value) for bound in bounds)
        for n, could_be in enumerate(given["could_be"]):
            if could_be:
                least[n], most[n] = could_be
        unread = np.where(np.isnan(unread), np.isnan(value), unread)
        return cls(**table, value=value, least=least, most=most, unread=unread)

    def take(self, rows: Codes) -> "Decisions":
        """The table of these rows, which may repeat."""
        columns: dict[str, Any] = {field.name: getattr(self, field.name) for field in fields(self)}
        columns |= {name: c[rows] for name, c in columns.items() if isinstance(c, np.ndarray)}
        return Decisions(**columns)

    def with_values(self, value: Floats) -> "Decisions":
        """The same decisions with other answers, where NaN could have been anything."""
        least, most = (np.nan_to_num(value, nan=bound) for bound in self.bounds)
        unread = np.isnan(value).astype(float)
        return replace(self, value=value, least=least, most=most, unread=unread)

    def as_logits(self) -> "Decisions":
        """For probabilities, most of which crowd at 0 or 1."""

        def logit(chances: Floats) -> Floats:
            kept = chances.clip(_LEAST_CHANCE, 1 - _LEAST_CHANCE)
            return np.asarray(np.log(kept / (1 - kept)))

        low, high = logit(np.array(self.bounds, dtype=float)).tolist()
        value, least, most = map(logit, (self.value, self.least, self.most))
        return replace(self, value=value, least=least, most=most, bounds=(low, high))

    def at(self, level: Hashable) -> Flags:
        """Which rows are at this level."""
        return np.isin(self.level, [n for n, name in enumerate(self.levels) if name == level])

    @cached_property
    def read(self) -> Flags:
        return ~np.isnan(self.value)

    @cached_property
    def cells(self) -> "Cells":
        first, of_row = grouped(self.item, self.slot, self.wording, self.order, self.exchange)
        item, slot = self.item[first], self.slot[first]
        cluster = self.cluster[first]
        unit = np.where(cluster > 0, item.max(initial=0) + cluster, item)
        return Cells(of_row, first, item, unit, grouped(item, slot)[1], self.wording[first])

    def phrases_at(self, *levels: int) -> Codes:
        """Each cell's phrases at the levels with these codes, side by side."""
        return np.hstack([self._phrases_by_cell[:, level] for level in levels])

    @cached_property
    def _phrases_by_cell(self) -> Codes:
        phrases = np.zeros((*self.asked.shape, self.phrases.shape[1]), np.intp)
        phrases[self.cells.of_row, self.level] = self.phrases
        return phrases

    @cached_property
    def asked(self) -> Floats:
        """How many rows each cell has at each level."""
        return self.totals(np.ones(len(self.value)))

    @cached_property
    def answered(self) -> Floats:
        return self.totals(self.read)

    @cached_property
    def means(self) -> Floats:
        """The mean answer of each cell at each level, or NaN."""
        return ratio(self.totals(np.where(self.read, self.value, 0)), self.answered)

    def totals(self, column: Floats | Flags) -> Floats:
        """A column's sums, with a row for each cell and a column for each level."""
        shape = len(self.cells.item), len(self.levels)
        places = self.cells.of_row * shape[1] + self.level
        return sums(places, column, shape[0] * shape[1]).reshape(shape)


@dataclass(frozen=True, eq=False)
class Cells:
    """The sets of matched rows."""

    of_row: Codes
    first_row: Codes
    item: Codes
    unit: Codes
    """Its item's cluster, or with none the item."""
    group: Codes
    """The same for the cells of one item and slot."""
    wording: Codes

    def weights(self, kept: Flags) -> Floats:
        """For the kept cells: each item weighs 1, shared among its slots and then their cells."""
        item, group = self.item[kept], self.group[kept]
        in_group = 1 / np.bincount(group)[group]
        weights: Floats = in_group / sums(item, in_group)[item]
        return weights


def coded(names: Iterable[Name]) -> tuple[list[Name], Codes]:
    """The distinct names, and each name's place among them."""
    listed = list(names)
    places = {name: place for place, name in enumerate(dict.fromkeys(listed))}
    return list(places), np.fromiter(map(places.__getitem__, listed), np.intp, len(listed))


def grouped(*columns: Codes) -> tuple[Codes, Codes]:
    """The first row of each combination of the columns, and each row's combination."""
    keys = np.ravel_multi_index(columns, [int(column.max(initial=0)) + 1 for column in columns])
    _, first, groups = np.unique(keys, return_index=True, return_inverse=True)
    return first, groups


def sums(groups: Codes, column: Floats | Flags, count: int = 0) -> Floats:
    return np.asarray(np.bincount(groups, column, count), dtype=float)


def ratio(above: Floats, below: Floats) -> Floats:
    """NaN where there is nothing to divide by."""
    divided: Floats = np.divide(above, below, out=np.full(above.shape, np.nan), where=below > 0)
    return divided
