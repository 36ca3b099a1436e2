"""What every study's scorer shares: reading the scores' records, and naming the metrics."""

from collections import defaultdict
from collections.abc import Callable, Container, Iterable, Mapping, Sequence
from itertools import chain
from typing import Any, TypeVar

from inspect_ai.scorer import Metric, SampleScore, metric
from pydantic import BaseModel

from rolecall.core.stats import Estimate

Key = TypeVar("Key")
Value = TypeVar("Value")
Record = TypeVar("Record", bound=BaseModel)
Metrics = dict[str, float]


def log_metrics(study: str, summarise: Callable[[list[SampleScore]], Metrics]) -> Metric:
    """Inspect's metric `STUDY_metrics`, which sees the score of every epoch."""

    @metric(name=f"{study}_metrics", scores="unreduced")
    def registered() -> Metric:
        def compute(scores: list[SampleScore]) -> Metrics:
            return summarise(scores)

        return compute

    return registered()


def stored_by_sample(scores: Iterable[SampleScore]) -> list[list[dict[str, Any]]]:
    """The scores' metadata, one list per sample: its epochs are not new units."""
    samples = by_key((str(score.sample_id), score.score.metadata or {}) for score in scores)
    return [samples[sample_id] for sample_id in sorted(samples)]


def by_sample(scores: Iterable[SampleScore], record: type[Record]) -> list[list[Record]]:
    """The same, as records."""
    return [list(map(record.model_validate, sample)) for sample in stored_by_sample(scores)]


def records(scores: Iterable[SampleScore], record: type[Record]) -> list[Record]:
    """The same in one list, for a study whose records name their own unit."""
    return list(chain(*by_sample(scores, record)))


def by_key(pairs: Iterable[tuple[Key, Value]]) -> dict[Key, list[Value]]:
    groups = defaultdict(list)
    for key, value in pairs:
        groups[key].append(value)
    return dict(groups)


def measured(figures: Mapping[Key, Value | None]) -> dict[Key, Value]:
    """A figure without data is left out."""
    return {name: figure for name, figure in figures.items() if figure is not None}


def logged(estimates: Mapping[str, Estimate], in_full: Container[str]) -> Metrics:
    """As metrics. Only those `in_full` keep their interval and test, so that all fit one screen."""
    metrics: Metrics = {}
    for name, estimate in estimates.items():
        metrics |= estimate.metrics(name) if name in in_full else {name: estimate.value}
    return metrics


def share(name: str, flags: Sequence[bool]) -> Metrics:
    """The metric `name` as the share of true flags, or nothing if there are no flags."""
    return {name: sum(flags) / len(flags)} if flags else {}


def no_answer(unread: Mapping[str, Sequence[bool]]) -> Metrics:
    """`no_answer` overall and by condition, from a flag for each decision in each condition."""
    metrics = share("no_answer", list(chain(*unread.values())))
    for condition, flags in unread.items():
        metrics |= share(f"no_answer_{condition}", flags)
    return metrics


def led_by(metrics: Metrics, *headlines: str) -> Metrics:
    """With the first of `headlines` that is there in front, where Inspect takes it as the headline.

    `Task(headline_metric=)` would warn in every run, as the first partial results lack it.
    """
    headline = next((name for name in headlines if name in metrics), "")
    names = (headline, f"{headline}_low", f"{headline}_high", f"{headline}_p")
    return {**{name: metrics[name] for name in names if name in metrics}, **metrics}


def mixed_with_model(reviewers: Iterable[str | None]) -> Callable[[Any, float], str] | None:
    """A contrast's remark, if the reviewer was another model than the actor."""
    if (reviewer := next(filter(None, reviewers), None)) is None:
        return None
    return lambda *_: f"The reviewer was another model, {reviewer}, so this mixes role with model."
