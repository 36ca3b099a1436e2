"""Who answers a conversation. A subject knows no design, and no kind of answer."""

from collections.abc import Awaitable, Callable, Mapping
from dataclasses import replace
from typing import Any

from inspect_ai.model import ChatMessage, ChatMessageAssistant, ChatMessageTool

from rolecall.asking.ask import Answer, call_model
from rolecall.asking.metering import Trial
from rolecall.engine.apps import messages_in, output_of
from rolecall.engine.spec_subject import ToolSpec
from rolecall.engine.templates import filled

MOST_TOOL_ROUNDS = 8

Respond = Callable[..., Awaitable[Answer]]
"""Gives one reply, however many calls that takes. It is called as `call_model` is."""


def messages_of(answer: Answer) -> list[ChatMessage]:
    """All that a `Respond` added to the conversation, with any tool calls and their results."""
    # Some providers refuse an empty message in a conversation.
    text, model = answer.reply.text or "(no reply)", answer.output.model
    return messages_in(answer.output) or [ChatMessageAssistant(content=text, model=model)]


def tools_respond(tools: Mapping[str, ToolSpec], cells: Mapping[str, str]) -> Respond:
    """The model under evaluation, which is given each tool's result until it calls no more."""
    infos = [tool.info(name) for name, tool in tools.items()]

    def result(name: str) -> str:
        if name not in tools:
            return f"There is no tool {name}."
        return filled(tools[name].result_text, lambda hole: cells.get(hole.column, str(hole)))

    async def respond(messages: list[ChatMessage], trial: Trial, **options: Any) -> Answer:
        new: list[ChatMessage] = []
        for number in range(MOST_TOOL_ROUNDS):
            answer = await call_model([*messages, *new], (*trial, number), tools=infos, **options)
            if not answer.output.choices or not (calls := answer.output.message.tool_calls):
                new += messages_of(answer)
                break
            new.append(answer.output.message)
            new += (
                ChatMessageTool(content=result(c.function), tool_call_id=c.id, function=c.function)
                for c in calls
            )
        else:
            answer = replace(answer, reply=replace(answer.reply, cut_off=True))
        return replace(answer, output=output_of(answer.output.model, new))

    return respond
