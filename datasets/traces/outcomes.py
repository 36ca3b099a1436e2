"""Whether a record is that of a failed run."""

from collections.abc import Iterator
from contextlib import suppress
from typing import Any

from rolecall.datasets.traces import scores
from rolecall.datasets.traces.fields import fields_of, plain_name
from rolecall.datasets.traces.inspect_logs import _chosen as chosen_score
from rolecall.datasets.traces.inspect_logs import crashed, sample_scores
from rolecall.datasets.traces.scores import as_number, failed, rule
from rolecall.datasets.traces.trace import BadRecord, Notes, TraceOptions

__all__ = ["as_number", "chosen_score", "crashed", "failed", "failure", "rule", "sample_scores"]

_KEYS = ("reward", "success", "passed", "resolved", "correct", "is_correct", "score")
_DEEPEST = 3
_MISSING = object()


def failure(
    fields: dict[str, Any], usual: str, options: TraceOptions, notes: Notes, source: str
) -> str | None:
    """The rule by which it failed, "" if that is only assumed, or None to leave it out.

    `usual` is the field in which its format keeps the outcome.
    """
    name = options.scorer or (usual if _at(fields, usual) not in (_MISSING, None) else None)
    if name is None:
        if options.threshold is not None:
            raise BadRecord(
                "threshold needs scorer, to name the field that holds a record's score."
            )
        if path := next(_signs_of_passing(fields), None):
            what = f"Taken as failures though {path} says they passed (try -T scorer={path})"
            notes.count(what, source)
        return ""
    if (value := _at(fields, name)) is _MISSING:
        raise BadRecord(f"the field {name}, which scorer names, is missing.")
    rule, failed = scores.rule(name, options.threshold), scores.failed(value, options.threshold)
    outcome = {True: f"Failed, meaning {rule}", False: "Left out as passed"}
    notes.count("Left out for having no score" if failed is None else outcome[failed], source)
    return rule if failed else None


def _at(fields: Any, path: str) -> Any:
    """A field by its name, or by the names that lead to it with dots between them."""
    if fields is None or not isinstance(fields, dict):
        return None if fields is None else _MISSING
    own, (first, dot, rest) = fields_of(fields), path.partition(".")
    if plain_name(path) in own:
        return own[plain_name(path)]
    return _at(own[plain_name(first)], rest) if dot and plain_name(first) in own else _MISSING


def _signs_of_passing(fields: dict[str, Any], above: tuple[str, ...] = ()) -> Iterator[str]:
    """An outcome nearer the top speaks for the whole run, so it ends the search."""
    outcomes = [key for key in _KEYS if fields.get(key) is not None]
    for key in outcomes:
        with suppress(BadRecord):
            if scores.failed(fields[key], None) is False:
                yield ".".join((*above, key))
    for key, value in fields.items() if not outcomes and len(above) < _DEEPEST else ():
        if isinstance(value, dict):
            yield from _signs_of_passing(fields_of(value), (*above, key))
