"""Who answers a conversation. A subject knows no design, and no kind of answer."""

from functools import partial
from typing import Protocol, TypeVar

from inspect_ai.model import GenerateConfig
from inspect_ai.solver import TaskState

from rolecall.asking.ask import Decision, Question, ask
from rolecall.asking.hooks import bound_model

T = TypeVar("T")


class Subject(Protocol):
    """Answers `question.messages()`, and gives its reply to `question.read`. See `ask`."""

    async def __call__(
        self,
        state: TaskState,
        question: Question[T],
        *,
        agent: str,
        step: int,
        draw: int,
        config: GenerateConfig | None,
    ) -> Decision[T]: ...


def model_subject(role: str | None = None) -> Subject:
    """The model in this model role if one is bound, or else the model under evaluation."""
    return partial(ask, model=bound_model(role) if role else None)
