"""What a study is given of a log, and what it hands the report."""

from collections import defaultdict
from collections.abc import Callable, Collection, Hashable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from statistics import fmean
from typing import Any, Generic, Literal, NamedTuple, TypeVar

from inspect_ai.log import EvalSample
from pydantic import BaseModel

from rolecall.core import stats
from rolecall.core.stats import Contrast, Estimate, Result, Row, Unit, judge
from rolecall.core.stats.gaps import gap_rows

Record = TypeVar("Record", bound=BaseModel)


@dataclass(frozen=True)
class Scored(Generic[Record]):
    """One sample in one epoch."""

    id: str
    record: Record
    tags: Mapping[str, str] = field(default_factory=dict)
    """The parts of the sample's metadata that the study asked for."""
    _epoch: int = 1


@dataclass(frozen=True)
class Run(Generic[Record]):
    """The scored samples of one log."""

    label: str
    arguments: Mapping[str, Any]
    samples: Sequence[Scored[Record]]

    @cached_property
    def by_id(self) -> dict[str, list[Record]]:
        """Each sample's records, one for each epoch, in the scorers' order."""
        found = defaultdict(list)
        for sample in sorted(self.samples, key=lambda sample: sample.id):
            found[sample.id].append(sample.record)
        return dict(found)

    @property
    def units(self) -> list[list[Record]]:
        return list(self.by_id.values())

    @property
    def records(self) -> list[Record]:
        return [record for unit in self.units for record in unit]

    def split_by(self, tag: str) -> "dict[str, Run[Record]]":
        groups = defaultdict(list)
        for sample in self.samples:
            groups[sample.tags.get(tag, "")].append(sample)
        return {value: Run(self.label, self.arguments, groups[value]) for value in sorted(groups)}


@dataclass(frozen=True)
class Effect:
    """A primary effect."""

    name: str
    estimate: Estimate
    unit: Unit
    subject: str
    """What it is, as the subject of a sentence: "the gap between ..."."""
    if_found: str
    """The finding, should the test be significant."""
    smallest_p: float
    """What the test would give on the clearest data that a run of this size could have."""


def smallest_paired_p(pairs: int, tests: int = 1, sides: int = 2) -> float:
    """The least that a sign-flip test can give, in a family of `tests`."""
    return min(1.0, tests * sides * 0.5**pairs)


@dataclass(frozen=True)
class Point:
    series: str
    position: str | float
    value: float
    low: float | None = None
    high: float | None = None
    p: float | None = None

    @classmethod
    def of(cls, series: str, position: str | float, estimate: Estimate) -> "Point":
        return cls(series, position, estimate.value, estimate.low, estimate.high, estimate.p)


@dataclass(frozen=True)
class Chart:
    """A chart as data, so that the page and the tidy tables show the same figures."""

    kind: Literal["dots", "lines", "stacks", "grid"]
    title: str
    points: Sequence[Point]
    values: str
    """The name of the values' axis."""
    positions: str = ""
    """The name of the positions' axis. In a grid, those are the columns and the series the rows."""
    unit: Unit = "share"
    references: Mapping[str, float] = field(default_factory=dict)
    """Lines to draw across it."""
    caption: str = ""
    dashed: Collection[str] = ()
    """The series whose lines are set apart."""
    _keyed: bool = False
    """Whether its series are verdicts, of which each row has one."""


@dataclass(frozen=True)
class Published:
    """Figures from elsewhere. They are always shown as reported, never as ours."""

    source: str
    columns: Sequence[str]
    rows: Mapping[str, Sequence[float]]
    unit: Unit = "share"


@dataclass(frozen=True)
class Contested:
    sample_id: str
    disagreement: float
    views: Mapping[str, tuple[str, str]]
    """Each role's answers and reason."""


@dataclass(frozen=True)
class Pairing:
    """What two runs are compared on."""

    metric: str
    unit: Unit
    values: Mapping[tuple[Any, Any], float]
    """By (independent unit, item). Two runs are compared on the keys that they share."""
    span: float
    """The highest that a unit's mean can be, less the lowest."""
    rows: Sequence[stats.Row] = ()
    """The decisions behind the values, with their wordings and those that were unread."""
    _signed: bool = False
    """Whether it is an effect, whose distance from 0 matters whichever way it points."""


Figures = Mapping[str, float]


class Column(NamedTuple):
    figure: str
    heading: str
    unit: Unit = "share"
    group: str = ""
    published_as: str = ""
    """The column of a published table that it is set against, if that has another name."""
    interval: bool = False


@dataclass(frozen=True)
class MainTable:
    """Each of a study's findings gets a column after these, with its interval."""

    columns: Sequence[Column] = ()
    rows: Callable[[Run[Any], Figures], Mapping[str, Figures]] = lambda run, metrics: {"": metrics}
    """From a run and its metrics: the figures of each of its rows, by the row's method."""
    method: str = "Method"
    """The heading of that."""
    findings: int | None = 1
    """How many of them, or with None all."""
    published: Sequence[Published] | None = None
    """In place of the section's, where those are laid out otherwise."""


@dataclass(frozen=True)
class Section(Generic[Record]):
    """A study's part of the report."""

    title: str
    about: str
    record: type[Record]
    metrics: Callable[[Run[Record]], dict[str, float]]
    """The scorer's own function."""
    effects: Callable[[Run[Record]], list[Effect]]
    pairing: Callable[[Run[Record]], Pairing]
    charts: Callable[[Run[Record]], list[Chart]]
    published: Sequence[Published]
    overview: Callable[[Sequence[Run[Record]]], list[Chart]] = lambda runs: []
    """Charts that set runs side by side."""
    contested: Callable[[Run[Record]], list[Contested]] = lambda run: []
    no_effect: str = "Too few replies could be read to measure an effect."
    """What to say of a run that has no primary effect."""
    tags: Sequence[str] = ()
    """The keys of the samples' metadata that the functions need."""
    data_arguments: Sequence[str] = ()
    """Task arguments that change the data: runs that differ in one are not compared."""
    contrasts: Callable[[Run[Record]], Sequence[stats.Contrast]] = lambda run: []
    """One Holm family. Each is a finding."""
    _pairings: Callable[[Run[Record]], Sequence[Pairing]] | None = None
    """In place of `pairing`, where runs are compared on several effects."""
    _table: MainTable = field(default_factory=MainTable)
    _decisions: Callable[[Record], Iterable[dict[str, Any]]] = lambda record: ()
    """A row for each answer, in the columns of the table `decisions` and any of its own."""


def effects_of(
    contrasts: Callable[[Run[Record]], Sequence[Contrast]],
) -> Callable[[Run[Record]], list[Effect]]:
    return lambda run: [effect for each in judge(contrasts(run)) if (effect := as_effect(each))]


def as_effect(result: Result) -> Effect | None:
    """The quantity that the result's verdict is about."""
    if result.claim is None:
        return None
    contrast = result.contrast
    gap = contrast.clearest
    levels = (gap.first, gap.second) if gap.seen.average > 0 else (gap.second, gap.first)
    return Effect(
        name=f"{contrast.name}_wins" if result.by_wins else contrast.name,
        estimate=result.claim,
        unit="points" if result.by_wins else contrast.unit,
        subject=contrast.subject,
        if_found=f"{contrast.claim(*levels)}.",
        smallest_p=result.smallest_p,
    )


def paired_on(metric: str, unit: Unit, rows: Iterable[Row], span: float) -> Pairing:
    listed = list(rows)
    values: dict[tuple[Hashable, Hashable], list[float]] = defaultdict(list)
    for row in listed:
        if row.value is not None:
            values[row.item, (row.slot, row.wording, row.order)].append(row.value)
    return Pairing(metric, unit, {key: fmean(each) for key, each in values.items()}, span, listed)


def paired_on_gap(contrast: Contrast) -> Pairing:
    """For a contrast of two levels."""
    table, (first, second) = contrast.decisions, contrast.levels
    span = 2 * (table.bounds[1] - table.bounds[0])
    pairing = paired_on(contrast.name, contrast.unit, gap_rows(table, first, second), span)
    return replace(pairing, _signed=True)


def scored_samples(
    samples: Iterable[EvalSample], scorer: str, section: Section[Record]
) -> list[Scored[Record]]:
    return [
        Scored(
            str(sample.id),
            section.record.model_validate(score.metadata),
            {key: str(sample.metadata[key]) for key in section.tags if key in sample.metadata},
            sample.epoch,
        )
        for sample in samples
        if (score := (sample.scores or {}).get(scorer))
    ]
