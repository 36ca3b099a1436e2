"""Finds the Inspect solver, agent or task that a user names."""

import inspect
from collections.abc import Sequence
from contextlib import chdir, suppress
from typing import Any, Literal

from inspect_ai import Task
from inspect_ai.dataset import Sample
from inspect_ai.model import ChatMessage
from inspect_ai.scorer import Target
from inspect_ai.solver import Plan, Solver, chain
from inspect_ai.util import (
    registry_create,
    registry_info,
)

from rolecall.asking.task_solver import steps_of
from rolecall.core.files import Invalid
from rolecall.core.redaction import redact
from rolecall.engine.user_code import UserCode


def solver_in(code: UserCode) -> Solver | None:
    """The solver or agent that the code is or makes, or None if it is a function of messages."""
    thing = code.value
    if isinstance(thing, str):
        return chain(_registered(thing, "solver", "agent"))
    if isinstance(thing, Plan | Sequence):
        return chain(steps_of(thing))
    try:
        if registry_info(thing).type not in ("solver", "agent"):
            return None
    except ValueError:
        return None
    is_factory = inspect.isfunction(thing) and not inspect.iscoroutinefunction(thing)
    return chain(_made(code) if is_factory else thing)


def _registered(name: str, *kinds: Literal["solver", "agent", "task"]) -> Any:
    for kind in kinds:
        with suppress(LookupError):
            return registry_create(kind, name)
    raise Invalid(f"is {name}, which is no registered {' or '.join(kinds)}, nor FILE.py:NAME.")


def _made(code: UserCode) -> Any:
    try:
        with chdir(code.folder):
            return code.value()
    except Exception as error:  # It is the user's code, and may raise anything.
        said = redact(repr(error)).text
        raise Invalid(f"names {code.label}, which failed when called: {said}.") from None


class UserTask:
    """The task that `task:` names."""

    def __init__(self, code: UserCode) -> None:
        task = code.value
        if not isinstance(task, Task):
            task = _registered(task, "task") if isinstance(task, str) else _made(code)
        if not isinstance(task, Task):
            raise Invalid(f"names {code.label}, which gives no Inspect task.")
        self.code, self.task = code, task
        listed = list(task.dataset)
        if task.sandbox or any(sample.sandbox for sample in listed):
            raise Invalid("has a sandbox, in which one condition would see what another did.")
        self.samples = {str(n if s.id is None else s.id): s for n, s in enumerate(listed, 1)}
        if len(self.samples) < len(listed):
            raise Invalid("has two samples with one id.")
        self.scorers = {
            registry_info(one).name.rpartition("/")[2]: one for one in task.scorer or ()
        }
        self.items = [_item(name, sample) for name, sample in self.samples.items()]

    def earlier_messages(self, sample_id: object) -> list[ChatMessage]:
        """Those of the sample's input that come before `{input}`."""
        given = self.samples[str(sample_id)].input
        return [] if isinstance(given, str) else given[:-1]


def _item(name: str, sample: Sample) -> dict[str, Any]:
    if not isinstance(text := sample.input, str):
        parts = text[-1].content_list
        if text[-1].role != "user" or any(part.type != "text" for part in parts):
            raise Invalid(f"has the sample {name}, whose input does not end with a user's text.")
        text = text[-1].text
    metadata = (sample.metadata or {}).items()
    plain = {key: value for key, value in metadata if isinstance(value, str | float | int)}
    choices = {"choices": sample.choices} if sample.choices else {}
    return plain | choices | {"id": name, "input": text, "target": Target(sample.target).text}
