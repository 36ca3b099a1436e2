"""A run's generation settings as its provider got them. A log's header has them as given."""

import re
from collections.abc import Iterator
from typing import Any

from inspect_ai.event import ModelEvent
from inspect_ai.log import EvalLog, read_eval_log_sample

IN_A_REQUEST = {
    "temperature": "temperature",
    "top_p": "top_?p",
    "max_tokens": "max_?[a-z]*_?tokens|max_gen_len|num_predict",
    "reasoning_effort": ".*(effort|thinking|reasoning).*",
    "reasoning_tokens": ".*(budget|thinking|reasoning).*",
    "seed": "(random_?)?seed",
}
"""Each setting, and the names that providers have for it."""

_OPERATIONAL = (
    *("max_retries", "timeout", "attempt_timeout", "stream_idle_timeout", "max_connections"),
    *("adaptive_connections", "cache", "cache_prompt", "batch", "fail_on_refusal"),
    "extra_headers",  # They may hold a key.
)
_MOST_SAMPLES_SEARCHED = 12
_IN_PROCESS = ("sim/", "mockllm/", "hf/")


def generation_settings(log: EvalLog) -> tuple[dict[str, Any], list[str]]:
    """Those that were sent, and the names of those that were dropped.

    Where the log keeps no request, as of a model that runs in the process, all count as sent.
    """
    config = log.eval.model_generate_config.merge(log.plan.config)
    given = {k: value for k in IN_A_REQUEST if (value := getattr(config, k)) is not None}
    request = _a_request(log) if given and not log.eval.model.startswith(_IN_PROCESS) else None
    keys = "\n".join(_keys(request))
    dropped = [k for k in given if request and not re.search(f"(?im)^(?:{IN_A_REQUEST[k]})$", keys)]
    given |= config.model_dump(exclude={*IN_A_REQUEST, *_OPERATIONAL}, exclude_none=True)
    return {k: value for k, value in given.items() if k not in dropped}, dropped


def _a_request(log: EvalLog) -> dict[str, Any] | None:
    """Inspect keeps only a model's first few."""
    first = sorted(log.samples or [], key=lambda sample: sample.started_at or "~")
    for sample in first[:_MOST_SAMPLES_SEARCHED]:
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
