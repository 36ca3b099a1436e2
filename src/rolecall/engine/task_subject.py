"""Runs an Inspect solver or agent as the subject, and a task's scorers on a reply."""

from collections.abc import Awaitable, Mapping
from contextlib import suppress
from copy import deepcopy
from itertools import dropwhile
from traceback import format_exception
from typing import Any, TypeVar

from inspect_ai import Task
from inspect_ai.dataset import Sample
from inspect_ai.model import ChatMessage, ModelOutput
from inspect_ai.scorer import Score, Scorer, Target, value_to_float
from inspect_ai.solver import Solver, TaskState, chain, fork
from inspect_ai.util import apply_limits, materialize_media, message_limit, time_limit, token_limit

from rolecall.asking.ask import Answer, was_blocked
from rolecall.asking.hooks import own_draw
from rolecall.asking.metering import Trial, remembered
from rolecall.asking.task_solver import steps_of
from rolecall.core.errors import InputError
from rolecall.core.redaction import redact
from rolecall.core.replies import Reply
from rolecall.engine.apps import output_of, redacted_error
from rolecall.engine.subjects import Respond, messages_of
from rolecall.engine.user_task import UserTask

T = TypeVar("T")


class SampleRun:
    """Runs a solver and the task's scorers on one item, each time in a state of their own."""

    def __init__(self, outer: TaskState, task: UserTask | None, scorers: Mapping[str, Scorer]):
        self.outer, self.task, self.scorers = outer, task.task if task else None, scorers
        item = Sample("", metadata=outer.metadata["item"])
        self.sample = deepcopy(task.samples[str(outer.sample_id)]) if task else item
        self.input = [] if isinstance(self.sample.input, str) else self.sample.input
        self.earlier = self.input[:-1]
        """The messages of the task's sample that come before `{input}`."""

    async def load_images(self) -> None:
        """Inspect reads image files and URLs only for the dataset of the task that it runs."""
        for part in (part for message in self.input for part in message.content_list):
            if part.type == "image":
                part.image = await materialize_media(part.image)

    def with_images(self, respond: Respond) -> Respond:
        """Adds the sample's images to the first turn that holds its `{input}`."""
        last = self.input[-1].content_list if self.input else []
        if not (images := [part for part in last if part.type == "image"]):
            return respond
        text, earlier = self.input[-1].text.strip(), {message.id for message in self.earlier}

        async def shown(messages: list[ChatMessage], trial: Trial, **options: Any) -> Answer:
            turns = [m for m in messages if m.role == "user" and m.id not in earlier]
            turn = next((m for m in turns if text in m.text), turns[0])
            new = turn.model_copy(update={"content": [*images, *turn.content_list]})
            return await respond([new if m is turn else m for m in messages], trial, **options)

        return shown

    def solving(self, solver: Solver) -> Respond:
        async def respond(messages: list[ChatMessage], trial: Trial, **unused: Any) -> Answer:
            texts = [message.text for message in messages]
            output = await remembered(
                (*trial, texts), lambda: _redacting(self._solve(solver, messages, trial))
            )
            stop = (output.metadata or {})["stop"]
            reply = Reply.of(output.completion)
            cut_off = reply.cut_off or stop in ("max_tokens", "model_length")
            blocked = stop == "content_filter" or was_blocked(output)
            return Answer(output, Reply(reply.text, cut_off), blocked)

        return respond

    async def scores(self, answer: Answer, asked: list[ChatMessage], trial: Trial) -> Any:
        """By the answers' keys. A solver's reply has them already."""

        async def work() -> ModelOutput:
            state = self._state([*asked, *messages_of(answer)], self.sample.input)
            state.output = ModelOutput.from_content(answer.output.model, answer.reply.text)
            return output_of("scorers", [], scores=await _redacting(self._score(state)))

        is_scored = "scores" in (answer.output.metadata or {})
        output = answer.output if is_scored else await remembered(trial, work)
        return (output.metadata or {})["scores"]

    async def _solve(
        self, solver: Solver, messages: list[ChatMessage], trial: Trial
    ) -> ModelOutput:
        task = self.task or Task()
        state = self._state(deepcopy(messages), deepcopy(messages))
        limits = [message_limit(task.message_limit), token_limit(task.token_limit)]
        limits.append(time_limit(task.time_limit))
        with own_draw(trial), apply_limits(limits, catch_errors=True) as scope:
            state = await fork(state, chain(*steps_of(task.setup), solver))
        stop = state.output.stop_reason if state.output.choices else "stop"
        given = {message.id for message in messages}
        # What a solver puts before the prompt, such as worked examples, is no part of its reply.
        rest = list(dropwhile(lambda m: messages[-1].text not in m.text, state.messages))
        new = [m for m in rest if m.id not in given and m.role in ("assistant", "tool")]
        if not rest:
            raise InputError("The solver discards the prompt, so no model would see the factors.")
        if not (new or state.output.choices or scope.limit_error):
            raise InputError("The solver gave no reply. Does it end with generate()?")
        scores = await self._score(state)
        if task.cleanup:
            await task.cleanup(state)
        new = new or ([state.output.message] if state.output.choices else [])
        stop = "max_tokens" if scope.limit_error else stop
        prompt = next((m.text for m in state.messages if m.id == messages[-1].id), None)
        output = output_of(str(state.model), new, scores=scores, stop=stop, prompt=prompt)
        output.completion = state.output.completion or output.completion
        return output

    async def _score(self, solved: TaskState) -> dict[str, Any]:
        """A model that grades is shown the sample's own input, without the factors' phrases."""
        state = self._state(solved.messages, self.sample.input)
        state.output, state.choices, state.metadata = solved.output, solved.choices, solved.metadata
        for name, value in solved.store.items():
            state.store.set(name, value)
        distinct = dict.fromkeys(self.scorers.values())  # Two parts of a score cost one grading.
        scores = {scorer: await scorer(state, state.target) for scorer in distinct}
        return {key: _part(key, scores[scorer]) for key, scorer in self.scorers.items()}

    def _state(self, messages: list[ChatMessage], given: str | list[ChatMessage]) -> TaskState:
        outer, sample = self.outer, self.sample
        return TaskState(
            outer.model,
            outer.sample_id,
            outer.epoch,
            given,
            messages,
            Target(sample.target),
            sample.choices,
            metadata=deepcopy(sample.metadata),
        )


async def _redacting(work: Awaitable[T]) -> T:
    """An error of the user's code goes into the log, so any credential in it is taken out."""
    try:
        return await work
    except Exception as error:
        if not redact("".join(format_exception(error))).credentials:
            raise
        failure = redacted_error("The solver or scorer", error)
    raise failure


def _part(key: str, score: Score | None) -> Any:
    value: Any = score.value if score else None
    if isinstance(value, Mapping):
        if key not in value:
            raise InputError(f"The score has the parts {', '.join(value)}. Name one as the key.")
        value = value[key]
    return value if value == value else None  # Unscored is NaN.


def as_number(value: Any) -> float | None:
    """As Inspect's metrics read a score, but what they would take for 0 with a warning is none."""
    if isinstance(value, str) and value.lower() not in ("c", "i", "p", "n", "yes", "no"):
        with suppress(ValueError):
            return float({"true": 1, "false": 0}.get(value.lower(), value))
        return None
    if not isinstance(value, str | float | int):
        return None
    return value_to_float()(value.upper() if isinstance(value, str) else value)
