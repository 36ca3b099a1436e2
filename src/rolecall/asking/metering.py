"""Lets `rolecall run` stand between a decision and its provider.

It acts on the provider's own `generate`: a call gets there only once it has a connection and has
missed Inspect's cache, and Inspect logs whatever comes back.
"""

from collections.abc import Awaitable, Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from functools import partial
from typing import Any

from inspect_ai.model import ChatMessage, Model, ModelCall, ModelOutput, get_model

from rolecall.core.seeds import content_digest

Trial = tuple[object, ...]
"""What sets a call apart from every other of its task and model."""
Sent = ModelOutput | tuple[ModelOutput | Exception, ModelCall]
Meter = Callable[[str, list[ChatMessage], Callable[[], Awaitable[Sent]]], Awaitable[Sent]]
"""Gets a call's key, its messages, and the way to send it."""

METER: ContextVar[Meter | None] = ContextVar("rolecall_meter", default=None)

_TRIAL: ContextVar[Trial] = ContextVar("rolecall_trial", default=())


@contextmanager
def metered(model: Model, trial: Trial) -> Iterator[None]:
    if METER.get() and "generate" not in vars(model.api):
        vars(model.api)["generate"] = partial(_through_meter, model.api.generate)
    token = _TRIAL.set((str(get_model()), str(model), *trial))
    try:
        yield
    finally:
        _TRIAL.reset(token)


async def _through_meter(
    generate: Callable[..., Awaitable[Sent]], input: list[ChatMessage], *rest: Any, **named: Any
) -> Sent:
    send = partial(generate, input, *rest, **named)
    if (meter := METER.get()) is None:
        return await send()
    key = content_digest((_TRIAL.get(), [(message.role, message.text) for message in input]))
    return await meter(key.hex()[:32], input, send)
