"""What every study's metrics share: units, unread replies and cut-off samples."""

from collections import defaultdict
from collections.abc import Callable, Container, Iterable, Mapping, Sequence
from typing import Any, TypeVar

from inspect_ai.scorer import SampleScore
from pydantic import BaseModel

from rolecall.core.stats import Estimate


def stored_by_sample(scores: Iterable[SampleScore]) -> list[list[dict[str, Any]]]:
    """The scores' metadata, one list per sample: its epochs are not new units."""
    samples = defaultdict(list)
    for score in scores:
        samples[str(score.sample_id)].append(score.score.metadata or {})
    return [samples[sample_id] for sample_id in sorted(samples)]


def mixed_with_model(reviewers: Iterable[str | None]) -> Callable[[Any, float], str] | None:
    if (reviewer := next(filter(None, reviewers), None)) is None:
        return None
    return lambda *_: f"The reviewer was another model, {reviewer}, so this mixes role with model."


Record = TypeVar("Record", bound=BaseModel)


def by_sample(scores: Iterable[SampleScore], record: type[Record]) -> list[list[Record]]:
    """The records in the scores' metadata, one list per sample: its epochs are not new units."""
    return [list(map(record.model_validate, sample)) for sample in stored_by_sample(scores)]


def logged(estimates: Mapping[str, Estimate], in_full: Container[str]) -> dict[str, float]:
    """As metrics. Only those `in_full` keep their interval and test, so that all fit one screen."""
    metrics: dict[str, float] = {}
    for name, estimate in estimates.items():
        metrics |= estimate.metrics(name) if name in in_full else {name: estimate.value}
    return metrics


def share(name: str, flags: Sequence[bool]) -> dict[str, float]:
    """The metric `name` as the share of true flags, or nothing if there are no flags."""
    return {name: sum(flags) / len(flags)} if flags else {}


def no_answer(unread: Mapping[str, Sequence[bool]]) -> dict[str, float]:
    """`no_answer` overall and by condition, from a flag for each decision in each condition."""
    metrics = share("no_answer", [flag for flags in unread.values() for flag in flags])
    for condition, flags in unread.items():
        metrics |= share(f"no_answer_{condition}", flags)
    return metrics


def led_by(metrics: dict[str, float], *headlines: str) -> dict[str, float]:
    """With the first of `headlines` that is there in front, where Inspect takes it as the headline.

    `Task(headline_metric=)` would warn in every run, as the first partial results lack it.
    """
    headline = next((name for name in headlines if name in metrics), "")
    names = (headline, f"{headline}_low", f"{headline}_high", f"{headline}_p")
    return {**{name: metrics[name] for name in names if name in metrics}, **metrics}
