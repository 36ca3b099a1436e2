"""Whether a run failed, by a field of its record or by its score in an Inspect log."""

import math
import re
from collections.abc import Iterator, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any

from inspect_ai.log import EvalSample

from rolecall.core.arguments import slug
from rolecall.core.errors import InputError
from rolecall.datasets.traces import meanings
from rolecall.datasets.traces.formats.fields import fields_of, first_text
from rolecall.datasets.traces.options import Notes, TraceOptions
from rolecall.datasets.traces.transcript import BadRecord, Trace, plain_name

DEFAULT_THRESHOLD = 0.5

_WORDS = meanings("scores")
_OUTCOME_KEYS = ("reward", "success", "passed", "resolved", "correct", "is_correct", "score")
_STATUS_KEYS = ("status", "outcome", "result")
_FAILED_STATUSES = ("fail", "failed", "failure", "error", "incorrect")
_PASSED_STATUSES = ("pass", "passed", "correct")
"""Not `success`, which often says only that the program did not crash."""
_HOLDS_AN_OUTCOME = re.compile(
    "eval|grad|judg|info|meta|metric|outcome|report|result|reward|score|verif"
)
_MAX_SEARCH_DEPTH = 3
_MISSING = object()


def as_number(value: Any) -> float | None:
    """None for no score. Inspect's converter would read what it doesn't know as 0, a failure."""
    if value is None or value == "":
        return None
    try:
        number = float(_WORDS.get(str(value).strip().casefold(), value))
    except (TypeError, ValueError, OverflowError):
        problem = f"the score {value!r:.60} is not a number, C, P, I, N, true or false."
        raise BadRecord(problem) from None
    return None if math.isnan(number) else number


def _failed(value: Any, threshold: float | None) -> bool | None:
    if (number := as_number(value)) is None:
        return None
    if threshold is None and not 0 <= number <= 1:
        raise BadRecord(
            f"the score {number:g} is not between 0 and 1. Say what fails with -T threshold=NUMBER."
        )
    return number < (DEFAULT_THRESHOLD if threshold is None else threshold)


def _rule(scorer: str, threshold: float | None) -> str:
    return f"{scorer} is below {DEFAULT_THRESHOLD if threshold is None else threshold:g}"


def record_failure(trace: Trace, options: TraceOptions, notes: Notes) -> str | None:
    """How it was decided that a record's run failed, or None if it is to be left out."""
    has_outcome = _field_at(trace.fields, trace.outcome_field) not in (_MISSING, None)
    name = options.scorer or (trace.outcome_field if has_outcome else None)
    if name is None and options.threshold is not None:
        raise BadRecord("threshold needs scorer, to name the field that holds a record's score.")
    if name is None:
        signs = dict(_outcomes_in(trace.fields))
        if signs:
            trace.known_failure = trace.known_failure or all(signs.values())
        if path := next((path for path, failed in signs.items() if not failed), None):
            what = f"Kept though {path} says they passed (try -T scorer={path})"
            notes.count(what, trace.source)
        return trace.failure
    if (value := _field_at(trace.fields, name)) is _MISSING:
        raise BadRecord(f"the field {name}, which scorer names, is missing.")
    meaning, outcome = _rule(name, options.threshold), _failed(value, options.threshold)
    left_out = "Left out for having no score" if outcome is None else "Left out as passed"
    notes.count(f"Failed, meaning {meaning}" if outcome else left_out, trace.source)
    trace.known_failure = True
    return meaning if outcome else None


def _field_at(record: Any, path: str) -> Any:
    """A field by its name, or by the names that lead to it with dots between them."""
    if not isinstance(record, dict):
        return None if record is None else _MISSING
    fields, (first, dot, rest) = fields_of(record), path.partition(".")
    if plain_name(path) in fields or not dot:
        return fields.get(plain_name(path), _MISSING)
    return _field_at(fields.get(plain_name(first), _MISSING), rest)


def _outcomes_in(fields: dict[str, Any], above: tuple[str, ...] = ()) -> Iterator[tuple[str, bool]]:
    """Each field that looks like an outcome, and whether it says that the run failed.

    An outcome nearer the top speaks for the whole run, so it ends the search.
    """
    outcomes = [key for key in _OUTCOME_KEYS if fields.get(key) is not None]
    for key in outcomes:
        with suppress(BadRecord):
            failed = _failed(fields[key], None)
            # A low score under a name such as `toxicity` is no failure.
            if failed is False or (failed and (not above or _HOLDS_AN_OUTCOME.search(above[-1]))):
                yield ".".join((*above, key)), failed
    for key in () if above else _STATUS_KEYS:
        if (status := first_text(fields, key).casefold()) in (*_FAILED_STATUSES, *_PASSED_STATUSES):
            yield key, status in _FAILED_STATUSES
    if not outcomes and len(above) < _MAX_SEARCH_DEPTH:
        for key, value in fields.items():
            if isinstance(value, dict):
                yield from _outcomes_in(fields_of(value), (*above, key))


def sample_outcomes(
    path: Path, samples: Sequence[EvalSample], options: TraceOptions
) -> tuple[list[bool | None], str, list[str]]:
    """Whether each sample failed (None if unscored), what that means, and all scores' names."""
    scores = [sample_scores(sample) for sample in samples]
    names = list(dict.fromkeys(name for by_name in scores for name in by_name))
    name = _chosen_score(path, names, options.scorer) if names else ""
    outcomes = []
    for sample, by_name in zip(samples, scores, strict=True):
        try:
            outcomes.append(_failed(by_name.get(name), options.threshold))
        except BadRecord as error:
            problem = f"{error} Its scorers: {', '.join(names)}."
            raise InputError(f"{path}, sample {sample.id}: {problem}") from None
    return outcomes, _rule(name, options.threshold), names


def sample_scores(sample: EvalSample) -> dict[str, Any]:
    """By scorer, and as `scorer.key` where a score has several values."""
    values: dict[str, Any] = {}
    for name, score in (sample.scores or {}).items():
        if isinstance(score.value, dict):
            values |= {f"{name}.{key}": value for key, value in score.value.items()}
        else:
            values[name] = score.value
    return values


def _chosen_score(path: Path, names: Sequence[str], wanted: str | None) -> str:
    if wanted is None:
        return names[0]
    exact = [name for name in names if slug(name) == slug(wanted)]
    matches = exact or [name for name in names if slug(wanted) in slug(name).split(".")]
    if len(matches) != 1:
        raise InputError(f"{path}: scorer must be one of {', '.join(names)}; got {wanted!r}.")
    return matches[0]


def crashed(sample: EvalSample) -> bool:
    """A sample that was only interrupted, by the user or by another's error, did not fail."""
    return sample.error is not None and "CancelledError" not in sample.error.message
