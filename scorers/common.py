"""What the scorers share in reading and grouping the records of a log."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Mapping
from itertools import chain
from typing import Any, TypeVar

from inspect_ai.scorer import SampleScore
from inspect_ai.solver import TaskState
from pydantic import BaseModel

from rolecall.core.stats import looks

Key = TypeVar("Key")
Value = TypeVar("Value")
Record = TypeVar("Record", bound=BaseModel)


def alpha_share_of(state: TaskState) -> float:
    """The part of the 5% that this sample's look has, which is all of it without early stopping."""
    # Inspect would store a default given to `get`, at the cost of two events in every sample's log.
    return state.store.get(looks.STORE_KEY) or 1.0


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


def mixed_with_model(reviewers: Iterable[str | None]) -> Callable[[Any, float], str] | None:
    """A contrast's remark, if the reviewer was another model than the actor."""
    if (reviewer := next(filter(None, reviewers), None)) is None:
        return None
    return lambda *_: f"The reviewer was another model, {reviewer}, so this mixes role with model."
