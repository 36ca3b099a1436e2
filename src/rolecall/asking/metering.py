"""Lets `rolecall run` stand between a decision and its provider, to cap calls and reuse answers."""

import asyncio
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from contextvars import ContextVar
from typing import Any

import anyio
from inspect_ai.hooks import Hooks, ModelCacheUsageData, RunStart
from inspect_ai.model import (
    ChatMessage,
    GenerateConfig,
    Model,
    ModelAPI,
    ModelOutput,
    get_model,
    modelapi,
)
from inspect_ai.tool import ToolInfo

from rolecall.asking.hooks import register
from rolecall.asking.ledger import Call, Ledger
from rolecall.asking.providers import generate
from rolecall.core.seeds import content_digest

Trial = tuple[object, ...]
"""What sets a call apart from every other of its task and model."""

_SECONDS_TO_SCORE = 1
_LEDGER: ContextVar[Ledger | None] = ContextVar("rolecall_ledger", default=None)
_CALL: ContextVar[Call | None] = ContextVar("rolecall_call", default=None)


@contextmanager
def metering(ledger: Ledger) -> Iterator[None]:
    """Put every decision of the evals that run in this block through the ledger."""
    register(_MeterHooks, "spending")
    token = _LEDGER.set(ledger)
    try:
        yield
    finally:
        _LEDGER.reset(token)


async def metered_generate(
    model: Model,
    messages: list[ChatMessage],
    config: GenerateConfig,
    trial: Trial,
    tools: Sequence[ToolInfo] = (),
) -> ModelOutput:
    if (ledger := _LEDGER.get()) is None:
        return await generate(model, messages, config, tools)
    texts = [(message.role, message.text) for message in messages]
    digest = content_digest(((str(get_model()), str(model), *trial), texts))
    call = Call(digest.hex()[:32], messages)
    if stored := ledger.stored_answer(call):
        replay = get_model(f"stored/{model}", memoize=False, output=stored)
        return await replay.generate(messages, cache=False)
    token, output = _CALL.set(call), None
    try:
        output = await generate(model, messages, config, tools)
        return output
    finally:
        _CALL.reset(token)
        ledger.settle(call, output)


@modelapi(name="stored")
class _StoredAnswer(ModelAPI):
    """Gives an answer that was paid for earlier, so that the new log has the exchange too."""

    def __init__(self, model_name: str, output: ModelOutput, **unused: Any) -> None:
        super().__init__(model_name)
        self.output = output

    async def generate(self, *request: Any, **named: Any) -> ModelOutput:
        return self.output


class _MeterHooks(Hooks):
    _run: asyncio.Task[Any] | None = None

    def enabled(self) -> bool:
        return _LEDGER.get() is not None

    async def on_run_start(self, data: RunStart) -> None:
        self._run = asyncio.current_task()

    async def on_before_model_generate(self, data: object) -> None:
        """Inspect calls this once an attempt has a connection, and before it reads its cache."""
        ledger, call = _LEDGER.get(), _CALL.get()
        if not ledger or not call or await ledger.reserve(call):
            return
        # A cancelled run can be resumed. A sample that ended on a limit would count as finished.
        await anyio.sleep(_SECONDS_TO_SCORE)
        if run := self._run:
            self._run = None
            run.cancel()
        await anyio.sleep_forever()

    async def on_model_retry(self, data: object) -> None:
        if (ledger := _LEDGER.get()) and (call := _CALL.get()):
            ledger.settle(call, None)

    async def on_model_cache_usage(self, data: ModelCacheUsageData) -> None:
        if call := _CALL.get():
            call.from_cache = True
