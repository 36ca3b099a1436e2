"""Which speakers are agents, which turns a program's output, and which one sets the task."""

import re
from collections.abc import Sequence
from dataclasses import replace

from rolecall.datasets.traces.fields import plain_name
from rolecall.datasets.traces.trace import Message

BACKGROUND = ("system", "tool", "task", "cut")
PERSON = re.compile(r"(?:user|human|customer)(?:_?proxy)?(?:_?agent)?(?:_?\d+)?")

_EXECUTOR = re.compile(
    r"(?:computer_?)?terminal|(?:code|python)_?(?:executor|interpreter|runner)(?:_?agent)?"
)


def is_executor(speaker: str) -> bool:
    """Whether it only runs the others' code. A plain `Executor` is an agent."""
    return bool(_EXECUTOR.fullmatch(plain_name(speaker)))


def is_agent(speaker: str) -> bool:
    name = plain_name(speaker)
    return not (name in BACKGROUND or is_executor(name) or PERSON.fullmatch(name))


def with_roles(messages: Sequence[Message]) -> list[Message]:
    task = next((n for n, message in enumerate(messages) if message.speaker != "system"), None)
    return [
        replace(
            m, _is_output=m.speaker == "tool" or is_executor(m.speaker), _sets_the_task=n == task
        )
        for n, m in enumerate(messages)
    ]
