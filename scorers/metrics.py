"""A study's figures as the named metrics of a log."""

from collections.abc import Callable, Container, Mapping, Sequence
from itertools import chain

from inspect_ai.scorer import Metric, SampleScore, metric

from rolecall.core.stats import Estimate

Metrics = dict[str, float]


def log_metrics(study: str, summarise: Callable[[list[SampleScore]], Metrics]) -> Metric:
    """Inspect's metric `STUDY_metrics`, which sees the score of every epoch."""

    @metric(name=f"{study}_metrics", scores="unreduced")
    def registered() -> Metric:
        def compute(scores: list[SampleScore]) -> Metrics:
            return summarise(scores)

        return compute

    return registered()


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
