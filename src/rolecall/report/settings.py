"""A run's settings: which of them reached the provider, and how they are written."""

import json
import re
from collections.abc import Iterator, Mapping
from typing import Any

from inspect_ai.event import ModelEvent
from inspect_ai.log import EvalLog, read_eval_log_sample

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


def generation_settings(log: EvalLog) -> tuple[dict[str, Any], list[str]]:
    """The settings that were sent to the model, and the names of those that were dropped.

    Where the log keeps no request, as of a model that runs in the process, all count as sent.
    """
    config = log.eval.model_generate_config.merge(log.plan.config)
    given = {name: value for name in REQUEST_KEYS if (value := getattr(config, name)) is not None}
    request = _first_request(log) if given and not log.eval.model.startswith(_IN_PROCESS) else None
    keys = "\n".join(_keys(request))
    dropped = [k for k in given if request and not re.search(f"(?im)^(?:{REQUEST_KEYS[k]})$", keys)]
    given |= config.model_dump(exclude={*REQUEST_KEYS, *_OPERATIONAL}, exclude_none=True)
    return {name: value for name, value in given.items() if name not in dropped}, dropped


def _first_request(log: EvalLog) -> dict[str, Any] | None:
    """A request to the main model. Inspect keeps only a model's first few."""
    by_start = sorted(log.samples or [], key=lambda sample: sample.started_at or "~")
    for sample in by_start[:_MOST_SAMPLES_SEARCHED]:
        for event in read_eval_log_sample(log.location, sample.id, sample.epoch).events:
            if not isinstance(event, ModelEvent) or event.role or event.model != log.eval.model:
                continue
            if event.call:
                return event.call.request
    return None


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
