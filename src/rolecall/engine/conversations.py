"""Holds one conversation of an experiment, turn by turn, and reads its JSON and tool calls."""

from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from typing import Any

from inspect_ai.model import (
    ChatMessage,
    ChatMessageAssistant,
    ChatMessageSystem,
    ChatMessageUser,
)
from inspect_ai.solver import TaskState

from rolecall.asking.ask import Answer, Decision, Question, ask, trial_of
from rolecall.asking.metering import Trial
from rolecall.core.experiment import Scale
from rolecall.core.replies import Cause, Reply, Unreadable, is_refusal
from rolecall.engine.readers import (
    Value,
    argument_of,
    calls_to,
    choice_chances,
    config_for,
    json_form,
)
from rolecall.engine.setup import Asked
from rolecall.engine.spec_answer import CALLED, AnswerSpec
from rolecall.engine.subjects import Respond, messages_of
from rolecall.engine.texts import Wording

_MESSAGES: dict[str, Callable[..., ChatMessage]] = {
    "system": ChatMessageSystem,
    "user": ChatMessageUser,
    "assistant": ChatMessageAssistant,
}


@dataclass
class Exchange:
    """One turn of the subject's."""

    asked: list[ChatMessage]
    """The conversation up to it."""
    answers: list[Answer] = field(default_factory=list)
    """Its reply, and its reply to any second request for JSON."""
    decision: Decision[Any] | None = None
    """If JSON was asked for."""

    @property
    def messages(self) -> list[ChatMessage]:
        """Those of the first reply, which is what a real user would have got."""
        return messages_of(self.answers[0])

    @property
    def first_cause(self) -> Cause | None:
        if self.decision:
            return self.decision.first_cause
        first = self.answers[0]
        texts = (Reply.of(m.text).text for m in self.messages if m.role == "assistant")
        return "refused" if first.blocked or any(map(is_refusal, texts)) else None

    @property
    def logged(self) -> list[ChatMessage]:
        if len(self.answers) == 1 or not self.decision:
            return self.messages
        return [*self.messages, self.decision.exchange[1], *messages_of(self.answers[1])]

    def as_history(self) -> list[ChatMessage]:
        """With the prompt as the model saw it: a solver may have added to it, as choices."""
        *before, prompt = self.asked
        if rewritten := (self.answers[0].output.metadata or {}).get("prompt"):
            prompt = ChatMessageUser(content=rewritten)
        return [*before, prompt, *messages_of(self.answers[-1])]

    def require_reply(self) -> None:
        """A reply that is not all there says nothing about what the subject would have done."""
        first = self.answers[0]
        if first.reply.cut_off:
            raise Unreadable("cut_off", "")
        has_calls = any(getattr(message, "tool_calls", None) for message in self.messages)
        if not first.reply.text and not has_calls:
            raise Unreadable("refused" if first.blocked else "empty", "")


def between_live_turns(turns: Wording) -> list[Wording]:
    parts: list[Wording] = [[]]
    for turn in turns:
        if turn.role == "live":
            parts.append([])
        else:
            parts[-1].append(turn)
    return parts


async def converse(
    state: TaskState,
    script: Callable[[Mapping[str, str]], Wording],
    respond: Respond,
    asked: Callable[[bool], Asked],
    *,
    earlier: Sequence[ChatMessage],
    agent: str,
    step: int,
    draw: int,
) -> list[Exchange]:
    """The subject's turns, in order.

    `script` gives the turns from the live replies so far, and `asked` the JSON that a live turn or
    the last one asks for. The `earlier` messages follow the system prompt.
    """
    replies: dict[str, str] = {}
    turns = script(replies)
    names = [turn.text for turn in turns if turn.role == "live"]
    history: list[ChatMessage] = []
    exchanges: list[Exchange] = []
    for number, name in enumerate([*names, ""]):
        *before, prompt = between_live_turns(script(replies) if number else turns)[number]
        history += (_MESSAGES[role](content=text) for role, text in before)
        if not number:
            start = int(turns[0].role == "system")
            history[start:start] = earlier
        who = f"{agent} in turn {number + 1}" if name else agent
        exchange = await _exchange(
            state, history, prompt.text, respond, asked(bool(name)), who, step, draw
        )
        exchanges.append(exchange)
        replies[name] = exchange.answers[-1].reply.text or "(no reply)"
        history = exchange.as_history() if name else []
    return exchanges


async def _exchange(
    state: TaskState,
    history: list[ChatMessage],
    prompt: str,
    respond: Respond,
    asked: Asked,
    *place: Any,
) -> Exchange:
    agent, step, draw = place
    if not asked:
        messages = [*history, ChatMessageUser(content=prompt)]
        return Exchange(messages, [await respond(messages, trial_of(state, *place))])
    scales = [scale for scale, _ in asked]

    def read(reply: Reply) -> list[Any]:
        return [read_json(scale, scales[0], reply) for scale in scales]

    async def call(messages: list[ChatMessage], trial: Trial, **unused: Any) -> Answer:
        exchange.answers.append(await respond(messages, trial, config=config))
        return exchange.answers[-1]

    question = Question("", prompt, json_form(asked), read, history)
    exchange = Exchange(question.messages())
    config = config_for(scales)
    exchange.decision = await ask(state, question, agent=agent, step=step, draw=draw, call=call)
    return exchange


def read_json(scale: Scale, first: Scale, reply: Reply) -> Value | dict[str, float]:
    """`first` is the first that was asked for. Under logprobs, each choice's probability."""
    own = scale.reader
    value = own.read(reply) if scale.key == first.key else own.read_beside(first.reader, reply)
    return choice_chances(scale, reply) if scale.kind == "logprobs" else value


def asked_value(scale: Scale, asked: Asked, exchange: Exchange) -> Value | dict[str, float]:
    """One of several values counts even if another can't be read."""
    decision = exchange.decision
    assert decision is not None
    if decision.value is not None:
        values: list[Value | dict[str, float]] = decision.value
        return values[[one.key for one, _ in asked].index(scale.key)]
    for answer in exchange.answers:
        with suppress(Unreadable):
            if not answer.blocked:
                return read_json(scale, asked[0][0], answer.reply)
    raise Unreadable(decision.cause or "unreadable", scale.key)


def tool_value(answer: AnswerSpec, exchanges: Sequence[Exchange]) -> Value:
    """From the last of these turns in which the tool was called."""
    tool, *path = answer.tool_path
    scale = answer.read_as
    for exchange in reversed(exchanges):
        if calls := calls_to(tool, exchange.messages):
            return argument_of(calls, path, scale) if path else CALLED[0]
        if exchange.first_cause != "refused":
            exchange.require_reply()
    return scale.reader.parse(answer.if_not_called) if path else CALLED[1]
