"""Stands between a decision and its provider, to reuse answers and to hold a run to its caps."""

import asyncio
from collections.abc import Awaitable, Callable, Iterator, Sequence
from contextlib import contextmanager, nullcontext
from contextvars import ContextVar
from dataclasses import dataclass
from functools import partial
from typing import Any

import anyio
from inspect_ai.event import ModelEvent
from inspect_ai.hooks import BeforeModelGenerate, Hooks, ModelRetry, ModelUsageData, RunStart
from inspect_ai.log import Transcript, transcript
from inspect_ai.model import (
    ChatMessage,
    GenerateConfig,
    Model,
    ModelAPI,
    ModelOutput,
    ModelUsage,
    get_model,
    modelapi,
)
from inspect_ai.tool import ToolInfo

from rolecall.asking.answers import Answers
from rolecall.asking.batches import Batches
from rolecall.asking.faults import FINAL
from rolecall.asking.hooks import register, task_answers
from rolecall.asking.ledger import SIMULATED, Call, Ledger
from rolecall.asking.providers import generate, tokens_of
from rolecall.core.seeds import content_digest
from rolecall.core.tokens import CHARACTERS_PER_TOKEN

Trial = tuple[object, ...]
"""What sets a call apart from every other of its task and model."""

_SECONDS_TO_SCORE = 1


@dataclass(frozen=True)
class _Meter:
    ledger: Ledger
    answers: Answers
    batches: Batches


_METER: ContextVar[_Meter | None] = ContextVar("rolecall_meter", default=None)
_CALLS: ContextVar[list[Call] | None] = ContextVar("rolecall_calls", default=None)
_LATEST: ContextVar[Call | None] = ContextVar("rolecall_latest_call", default=None)


@contextmanager
def metering(ledger: Ledger, answers: Answers) -> Iterator[None]:
    """Put every decision of the evals that run in this block through the ledger."""
    register(_MeterHooks, "spending")
    token = _METER.set(_Meter(ledger, answers, Batches(answers, ledger)))
    try:
        yield
    finally:
        _METER.reset(token)


async def metered_generate(
    model: Model,
    messages: list[ChatMessage],
    config: GenerateConfig,
    key: str,
    tools: Sequence[ToolInfo] = (),
) -> ModelOutput:
    """The answer that an earlier attempt at this run paid for, or else a new one."""
    name, meter = str(model), _METER.get()
    if meter is None and name.startswith(SIMULATED):
        return await generate(model, messages, config, tools)
    if meter:
        await meter.batches.collect(model)
    if (stored := _answers().get(key)) and not (config.logprobs and _lacks_logprobs(stored)):
        replay = get_model(f"stored/{model}", memoize=False, output=stored)
        return await replay.generate(messages, cache=False)
    with (
        _counting() as calls,
        meter.batches.watching(model, key, calls) if meter else nullcontext(),
    ):
        output = await generate(model, messages, config, tools)
    _keep(key, name, output)
    return output


async def remembered(trial: Trial, work: Callable[[], Awaitable[ModelOutput]]) -> ModelOutput:
    """As `metered_generate`, for work that calls models itself, such as an Inspect agent."""
    key = key_of(get_model(), trial, [])
    if stored := _answers().get(key):
        return stored
    with _counting():
        output = await work()
    _keep(key, str(get_model()), output)
    return output


def key_of(model: Model, trial: Trial, messages: Sequence[ChatMessage]) -> str:
    """A name for a call that is the same in every attempt at a run."""
    texts = [(message.role, message.text) for message in messages]
    return content_digest(((str(get_model()), str(model), *trial), texts)).hex()[:32]


def _lacks_logprobs(output: ModelOutput) -> bool:
    """Such an answer stops its task, and would do so again once the server gives them."""
    return bool(output.completion) and output.stop_reason not in FINAL and not tokens_of(output)


def _answers() -> Answers:
    meter = _METER.get()
    return meter.answers if meter else task_answers()


def _keep(key: str, model: str, output: ModelOutput) -> None:
    try:
        _answers().keep(key, model, output)
    except OSError as error:
        if meter := _METER.get():
            meter.ledger.write_error = error


@contextmanager
def _counting() -> Iterator[list[Call]]:
    """The hooks count the model calls in this block. None stays under way after it."""
    calls: list[Call] = []
    token, failure = _CALLS.set(calls), ""
    try:
        yield calls
    except Exception as error:
        failure = repr(error)
        raise
    finally:
        _CALLS.reset(token)
        if meter := _METER.get():
            for call in calls:
                _close(meter.ledger, call, failure if call is calls[-1] else "")


def _close(ledger: Ledger, call: Call, failure: str = "") -> None:
    """Inspect tells a hook of no usage if the call was cached, has none, or ran into a limit."""
    if call not in ledger.under_way:
        return
    if not (event := call.event()) or event.pending or event.error:
        ledger.give_up(call, failure)
    elif event.cache == "read":
        ledger.refund(call, sent=False)
    elif (output := event.output).usage and _has_counts(output.usage):
        ledger.settle(call, output.usage)
    elif output.choices and output.stop_reason in FINAL:
        ledger.refund(call, sent=True)
    else:
        sizes = call.prompt_bytes, len(output.completion.encode(errors="replace"))
        read, written = (size // CHARACTERS_PER_TOKEN for size in sizes)
        ledger.settle(call, ModelUsage(input_tokens=read, output_tokens=written))


def _event_of(log: Transcript, prompt: ChatMessage) -> ModelEvent | None:
    events = (event for event in reversed(log.events) if isinstance(event, ModelEvent))
    return next((event for event in events if event.input[-1].id == prompt.id), None)


def _has_counts(usage: ModelUsage) -> bool:
    return bool(usage.input_tokens or usage.output_tokens or usage.total_tokens)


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
        return _METER.get() is not None

    async def on_run_start(self, data: RunStart) -> None:
        self._run = asyncio.current_task()

    async def on_before_model_generate(self, data: BeforeModelGenerate) -> None:
        """Inspect calls this once an attempt has a connection, and before it reads its cache."""
        meter, calls = _METER.get(), _CALLS.get()
        if not meter or calls is None or data.model_name.startswith("stored/"):
            return
        # That call is over, or else it is an app's, which can't end before this one does.
        if earlier := _LATEST.get():
            _close(meter.ledger, earlier)
        size = sum(len(message.text.encode(errors="replace")) for message in data.input)
        size += sum(len(tool.model_dump_json()) for tool in data.tools)
        call = Call(data.model_name, size, data.config.max_tokens, bool(data.config.batch))
        call.event = partial(_event_of, transcript(), data.input[-1])
        calls.append(call)
        _LATEST.set(call)
        if await meter.ledger.reserve(call):
            return
        # A cancelled run can be resumed. A sample that ended on a limit would count as finished.
        if not meter.ledger.write_error:
            await anyio.sleep(_SECONDS_TO_SCORE)
        if run := self._run:
            self._run = None
            run.cancel()
        await anyio.sleep_forever()

    async def on_model_usage(self, data: ModelUsageData) -> None:
        meter, call = _METER.get(), _LATEST.get() if _CALLS.get() else None
        if meter and call and call.model == data.model_name and _has_counts(data.usage):
            meter.ledger.settle(call, data.usage)

    async def on_model_retry(self, data: ModelRetry) -> None:
        if (meter := _METER.get()) and (call := _LATEST.get()):
            meter.ledger.give_up(call, data.exception_type or "failed")
