"""The one loop that puts a sample's conversations to their subjects, and has the answers read."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Generic, TypeVar

from inspect_ai.model import ChatMessage, ChatMessageAssistant, ChatMessageUser
from inspect_ai.solver import TaskState

from rolecall.asking.ask import Decision, Question, ask
from rolecall.asking.hooks import bound_model
from rolecall.asking.prompt_cache import in_cache_order
from rolecall.engine.readers import Reader
from rolecall.engine.texts import Turn

T = TypeVar("T")


@dataclass(frozen=True, kw_only=True)
class Query(Generic[T]):
    """One draw of one condition. `agent`, `step` and `draw` set it apart within its sample."""

    conversation: Sequence[Turn]
    reader: Reader[T]
    heading: str
    """Tells someone who opens the log whose answer follows. No model sees it."""
    role: str | None = None
    """The model role that answers if it is bound, in place of the model under evaluation."""
    agent: str = "subject"
    step: int = 0
    draw: int = 0


def question_of(conversation: Sequence[Turn], reader: Reader[T]) -> Question[T]:
    """What is sent for a conversation that ends with the user's turn."""
    *earlier, last = conversation
    system = earlier.pop(0).text if conversation[0].role == "system" else ""
    history: list[ChatMessage] = [
        ChatMessageUser(content=text) if role == "user" else ChatMessageAssistant(content=text)
        for role, text in earlier
    ]
    return Question(
        system, last.text, reader.form, reader.read, history, second_form=reader.second_form
    )


async def ask_each(
    state: TaskState,
    queries: Sequence[Query[T]],
    keep: Callable[[Query[T], Decision[T]], None],
    *,
    at_once: bool = False,
) -> list[ChatMessage]:
    """Ask one query after another, or all `at_once`, and return the messages for the log.

    `keep` gets the decisions in the order of the queries, even if a limit stops the sample.
    """
    decisions: dict[int, Decision[T]] = {}

    async def decide(index: int) -> None:
        query = queries[index]
        decisions[index] = await ask(
            state,
            question_of(query.conversation, query.reader),
            agent=query.agent,
            step=query.step,
            draw=query.draw,
            model=bound_model(query.role) if query.role else None,
            config=query.reader.config,
        )

    try:
        if at_once:
            await in_cache_order(decide, [tuple(query.conversation) for query in queries])
        else:
            for index in range(len(queries)):
                await decide(index)
    finally:
        for index in sorted(decisions):
            keep(queries[index], decisions[index])
    return [
        message
        for index, query in enumerate(queries)
        for message in (ChatMessageUser(content=query.heading), *decisions[index].exchange)
    ]
