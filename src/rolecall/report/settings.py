"""A run's settings: which of them reached the provider, and how they are written."""

import json
import re
from collections.abc import Iterable, Iterator, Mapping
from itertools import islice
from typing import Any, NamedTuple

from inspect_ai.event import ModelEvent
from inspect_ai.log import EvalLog, read_eval_log_samples_by_id

from rolecall.core.redaction import MARK, redact_data
from rolecall.core.seeds import derive_seed

REQUEST_KEYS = {
    "temperature": "temperature",
    "top_p": "top_?p",
    "max_tokens": "max_?[a-z]*_?tokens|max_gen_len|num_predict",
    "reasoning_effort": ".*(effort|thinking|reasoning).*",
    "reasoning_tokens": ".*(budget|thinking|reasoning).*",
    "seed": "(random_?)?seed",
}
"""Each generation setting that a provider may drop, and a pattern for its key in a request."""
UNSET = dict.fromkeys([*REQUEST_KEYS, "system_message"])
"""The generation settings that every run is taken to have, as None where they were not given."""

_OPERATIONAL = (
    *("max_retries", "timeout", "attempt_timeout", "stream_idle_timeout", "max_connections"),
    *("adaptive_connections", "cache", "cache_prompt", "batch", "fail_on_refusal"),
    "extra_headers",  # They may hold a key.
)
_MOST_SAMPLES_SEARCHED = 12
_IN_PROCESS = ("sim/", "mockllm/", "hf/")
_LONGEST_IN_A_LABEL = 60
_CREDENTIAL = re.compile(r"(api[_-]?key|secret|password|authorization|(\b|_)token)$", re.I)


class Generation(NamedTuple):
    sent: dict[str, Any]
    """The user's settings that reached the model."""
    never_sent: list[str]
    """The names of the user's settings, and of the study's own, that were dropped on the way."""
    own_temperature: bool
    """Whether a temperature that the study sets for each call was sent."""


def generation_settings(log: EvalLog) -> Generation:
    """Where the log keeps no request, as of a model that runs in the process, all count as sent."""
    config = log.eval.model_generate_config.merge(log.plan.config)
    given = {name: value for name in REQUEST_KEYS if (value := getattr(config, name)) is not None}
    dropped, own_temperature = [], False
    for role, event in _first_calls(log).items():
        own = event.config.temperature is not None and (role or "temperature" not in given)
        names = dict.fromkeys([*([] if role else given), *(["temperature"] if own else [])])
        lost = [name for name in names if _was_dropped(name, event)]
        dropped += [f"{name} ({role} model)" if role else name for name in lost]
        own_temperature |= bool(own and not role and "temperature" not in lost)
    given |= config.model_dump(exclude={*REQUEST_KEYS, *_OPERATIONAL}, exclude_none=True)
    sent = {name: value for name, value in given.items() if name not in dropped}
    return Generation(without_credentials(sent), dropped, own_temperature)


def _first_calls(log: EvalLog) -> dict[str, ModelEvent]:
    """A call to each model, by its role. Inspect keeps only a model's first few requests."""
    calls: dict[str, ModelEvent] = {}
    by_start = sorted(log.samples or [], key=lambda sample: sample.started_at or "~")
    for event in model_events(log.location, ((sample.id, sample.epoch) for sample in by_start)):
        if (event.call or event.model.startswith(_IN_PROCESS)) and (
            event.role or event.model == log.eval.model
        ):
            calls.setdefault(event.role or "", event)
        if len(calls) > len(log.eval.model_roles or {}):
            break
    return calls


def _was_dropped(name: str, event: ModelEvent) -> bool:
    if event.call is None or event.model.startswith(_IN_PROCESS):
        return False
    return not any(re.fullmatch(REQUEST_KEYS[name], key, re.I) for key in _keys(event.call.request))


def model_events(location: str, samples: Iterable[tuple[str | int, int]]) -> Iterator[ModelEvent]:
    """The model calls of the first few of these samples, each given by its id and epoch."""
    chosen = list(islice(samples, _MOST_SAMPLES_SEARCHED))
    # The first is often enough. The rest are read together, as opening a large log is slow.
    for batch in filter(None, (chosen[:1], chosen[1:])):
        for sample in read_eval_log_samples_by_id(location, batch):
            yield from (event for event in sample.events if isinstance(event, ModelEvent))


def without_credentials(value: Any) -> Any:
    """A setting that is named as a credential is hidden, whatever its value looks like."""
    if not isinstance(value, dict):
        return redact_data(value)
    return {
        name: MARK if _CREDENTIAL.search(str(name)) and inner else without_credentials(inner)
        for name, inner in value.items()
    }


def _keys(part: object) -> Iterator[str]:
    for key, value in part.items() if isinstance(part, dict) else ():
        if value is not None:
            yield key
            yield from _keys(value)


def written_settings(settings: Mapping[str, Any]) -> str:
    return ", ".join(f"{name}={written_value(value)}" for name, value in settings.items())


def written_value(value: Any) -> str:
    if isinstance(value, list):
        return ",".join(map(written_value, value))
    return value if isinstance(value, str) else json.dumps(value, default=str)


def shortened(value: Any) -> str:
    """A value as it is written in a label. A setting may be a whole system prompt."""
    text = written_value(value)
    if len(text) <= _LONGEST_IN_A_LABEL or " " not in text:
        return text
    return f"{text[: _LONGEST_IN_A_LABEL - 10]}… {derive_seed(text) % 16**4:04x}"
