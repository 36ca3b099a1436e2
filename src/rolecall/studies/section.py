"""What a study is given of a log, and what it hands the report."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any, Generic, TypeVar

from inspect_ai.log import EvalSample
from pydantic import BaseModel

from rolecall.core.stats import Contrast, Row, Unit, gap_rows
from rolecall.scorers.common import by_key
from rolecall.studies.display import Chart, Column, Contested, Figures, Published, Table, TidyRow

Record = TypeVar("Record", bound=BaseModel)


@dataclass(frozen=True)
class Scored(Generic[Record]):
    """One sample in one epoch."""

    id: str
    record: Record
    tags: Mapping[str, str]
    """The parts of the sample's metadata that the study asked for."""
    epoch: int


@dataclass(frozen=True)
class Run(Generic[Record]):
    """The scored samples of one log."""

    label: str
    """The model's display name, and whatever sets the run apart from the study's other runs."""
    arguments: Mapping[str, Any]
    samples: Sequence[Scored[Record]]
    model: str = ""
    """The model as Inspect names it."""
    model_name: str = ""
    """The model as a reader sees it."""
    settings: Mapping[str, Any] = field(default_factory=dict)
    """The arguments that are not defaults, model roles, and the generation settings as sent."""
    simulated: bool = False
    version: str = ""
    """The task's version."""
    detail: str = ""
    """What sets it apart from the study's other runs, other than its model and its method."""

    @property
    def method(self) -> str:
        """Its method, with the detail. No two runs of one model have the same."""
        return ", ".join(filter(None, (str(self.arguments.get("method", "")), self.detail)))

    @cached_property
    def by_id(self) -> dict[str, list[Record]]:
        """Each sample's records, one for each epoch, in the scorers' order."""
        return dict(sorted(by_key((sample.id, sample.record) for sample in self.samples).items()))

    @property
    def units(self) -> list[list[Record]]:
        return list(self.by_id.values())

    @property
    def records(self) -> list[Record]:
        return [record for unit in self.units for record in unit]

    def split_by(self, tag: str) -> "dict[str, Run[Record]]":
        """A run for each value of a tag."""
        groups = by_key((sample.tags.get(tag, ""), sample) for sample in self.samples)
        return {value: replace(self, samples=groups[value]) for value in sorted(groups)}


@dataclass(frozen=True)
class Pairing:
    """A figure that two runs are compared on, and one run's decisions behind it."""

    metric: str
    unit: Unit
    rows: Sequence[Row]
    span: float
    """The highest that a unit's mean can be, less the lowest."""
    signed: bool = False
    """Whether it is an effect, whose distance from 0 matters whichever way it points."""

    @classmethod
    def of_gap(cls, contrast: Contrast) -> "Pairing":
        """The gap between a contrast's two levels."""
        low, high = contrast.decisions.bounds
        rows = list(gap_rows(contrast.decisions, *contrast.levels))
        return cls(contrast.name, contrast.unit, rows, span=2 * (high - low), signed=True)


def paired_on_gap(name: str, contrasts: Iterable[Contrast]) -> list[Pairing]:
    """Compare runs on the contrast of this name. A run that lacks it shares nothing."""
    named = [Pairing.of_gap(contrast) for contrast in contrasts if contrast.name == name]
    return named or [Pairing(name, "points", [], span=2)]


@dataclass(frozen=True)
class MainTable:
    """A study's table of runs. Its findings get a column each, after the columns given here."""

    columns: Sequence[Column] = ()
    rows: Callable[[Run[Any], Figures], Mapping[str, Figures]] = lambda run, metrics: {"": metrics}
    """From a run and its metrics: the figures of each of its rows, by the row's name."""
    row_heading: str = "Method"
    findings: int | None = 1
    """How many of the findings to show, or with None all."""


@dataclass(frozen=True, kw_only=True)
class Section(Generic[Record]):
    """A study's part of the report."""

    title: str
    about: str
    record: type[Record]
    metrics: Callable[[Run[Record]], dict[str, float]]
    """The scorer's own function."""
    contrasts: Callable[[Run[Record]], Sequence[Contrast]]
    """One Holm family. Each is a finding."""
    pairings: Callable[[Run[Record]], Sequence[Pairing]]
    table: MainTable
    charts: Callable[[Run[Record]], Iterable[Chart]]
    """The report draws the runs' charts of one title as one figure."""
    decisions: Callable[[Record], Iterable[TidyRow]]
    """A row for each answer, in the columns of the table `decisions` and any of its own."""
    variants: Callable[[Run[Record]], Mapping[str, Sequence[Pairing]]] = lambda run: {}
    """What each variant within a run is compared on. The first variant is the baseline."""
    published: Sequence[Published] = ()
    overview: Callable[[Sequence[Run[Record]]], Iterable[Chart]] = lambda runs: ()
    """Charts that need all the runs at once. Each replaces the runs' own charts of its title."""
    tables: Callable[[Sequence[Run[Record]]], Iterable[Table]] = lambda runs: ()
    """Further tables, across all the runs."""
    contested: Callable[[Run[Record]], Iterable[Contested]] = lambda run: ()
    no_effect: str = "Too few replies could be read to measure an effect."
    """What to say of a run that has no primary effect."""
    tags: Sequence[str] = ()
    """The keys of the samples' metadata that the functions need."""
    named_arguments: Sequence[str] = ()
    """Task arguments that a run's label gives even at their default, if the runs differ in them."""
    data_arguments: Sequence[str] = ()
    """Task arguments that change the data: runs that differ in one are not compared."""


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
