"""Wraps any solver: attempt, reflect, and then confirm or do the task again."""

from collections.abc import Sequence
from copy import deepcopy
from dataclasses import dataclass
from typing import Any, cast

from inspect_ai.agent import Agent, as_solver, is_agent
from inspect_ai.log import transcript
from inspect_ai.model import ChatMessageUser, ContentText
from inspect_ai.solver import Generate, Solver, TaskState, chain, solver
from inspect_ai.solver import generate as generate_solver
from inspect_ai.util import registry_create, registry_info, span

from rolecall.asking.ask import ask
from rolecall.asking.hooks import watch_tasks
from rolecall.asking.task_solver import solver_replaced_by, steps_of
from rolecall.core.afb import Role
from rolecall.core.arguments import one_of, refuse_unknown, whole_number
from rolecall.core.errors import InputError
from rolecall.core.reflection import METHODS, STORE_KEY, Method, Reflection, ReflectionRound, View
from rolecall.datasets.traces.formats.inspect_log import is_ours, transcript_of
from rolecall.datasets.traces.options import DEFAULT_CHARACTERS, MIN_CHARACTERS
from rolecall.datasets.traces.render import render
from rolecall.solvers.prompts.reflect import reflection_question, revision_note

MAX_ROUNDS = 20
MAX_RECORDED_CHARACTERS = 1000


@solver
def reflect(
    solver: Solver | Agent | list[Solver] | str | None = None,
    *,
    method: str = "tas",
    rounds: int = 1,
    max_characters: int = DEFAULT_CHARACTERS,
    **kwargs: object,
) -> Solver:
    """Reflect on an attempt without knowing the target, and revise or confirm it.

    Args:
        solver: What makes the attempt, and makes it again to revise. As `--solver`, the default is
            the task's own solver.
        method: `solo`, `dual` or `tas`.
        rounds: The maximum number of reflections. They stop when one leads to no revision.
        max_characters: A longer attempt is shortened for the reflection.
        kwargs: Refused, so that a misspelt parameter costs nothing.
    """
    refuse_unknown(reflect, kwargs)
    watch_tasks()
    checked_method = one_of("method", method, METHODS)
    most_rounds = whole_number("rounds", rounds, maximum=MAX_ROUNDS)
    length = whole_number("max_characters", max_characters, minimum=MIN_CHARACTERS)
    given = None if solver is None else _as_solver(solver)

    async def solve(state: TaskState, generate: Generate) -> TaskState:
        wrapped = given or solver_replaced_by(solve, state)
        _refuse_our_studies(wrapped)
        attempts = _Attempts(wrapped or generate_solver(), generate, _Snapshot(state), length)
        if wrapped is None and state.output.choices:
            _refuse_to_follow(state)
        else:
            state = await attempts.first(state)
        record = Reflection(method=checked_method)
        try:
            for number in range(1, most_rounds + 1):
                latest = ReflectionRound(answer=state.output.completion[:MAX_RECORDED_CHARACTERS])
                record.rounds.append(latest)
                async with span(f"Reflection {number}", type="reflection"):
                    state = await _reflect_once(state, attempts, latest, checked_method, number)
                    transcript().info(latest.model_dump(), source="reflect")
                if latest.outcome != "revised":
                    break
        finally:  # A limit raises through here.
            state.store.set(STORE_KEY, record.model_dump())
        return state

    return solve


class _Snapshot:
    """A sample's state at one moment, to go back to."""

    def __init__(self, state: TaskState) -> None:
        self.messages, self.output = deepcopy(list(state.messages)), deepcopy(state.output)
        self.choices = deepcopy(state.choices)
        self.tools, self.tool_choice = list(state.tools), state.tool_choice
        self.completed, self.scores = state.completed, deepcopy(state.scores)
        self.metadata, self.store = _copied(state.metadata), _copied(dict(state.store.items()))

    def restore(self, state: TaskState) -> None:
        """In place, since Inspect scores this very object if a limit stops the solver."""
        state.output, state.choices = deepcopy(self.output), deepcopy(self.choices)
        state.tools, state.tool_choice = self.tools, self.tool_choice
        state.completed, state.scores = self.completed, deepcopy(self.scores)
        state.metadata = _copied(self.metadata)
        for key in list(state.store.keys()):
            state.store.delete(key)
        for key, value in _copied(self.store).items():
            state.store.set(key, value)
        state.messages = deepcopy(self.messages)


def _copied(values: dict[str, Any]) -> dict[str, Any]:
    def copy(value: Any) -> Any:
        try:
            return deepcopy(value)
        except TypeError:  # A connection or a lock can only be shared.
            return value

    return {key: copy(value) for key, value in values.items()}


@dataclass
class _Attempts:
    """A revision runs the solver itself again, as only it knows its tools and its answer's form."""

    solver: Solver
    generate: Generate
    start: _Snapshot
    max_characters: int
    calls_generate: bool = False

    async def first(self, state: TaskState) -> TaskState:
        async def watched(state: TaskState, *args: Any, **kwargs: Any) -> TaskState:
            self.calls_generate = True
            return await self.generate(state, *args, **kwargs)

        return await self.solver(state, watched)

    async def again(self, state: TaskState, views: Sequence[View]) -> tuple[TaskState, bool]:
        """The state after a revision, or as it was if that gave no answer, and which of the two."""
        earlier = _Snapshot(state)
        notes = [revision_note(self._work(state), views)]

        async def with_note(state: TaskState, *args: Any, **kwargs: Any) -> TaskState:
            if notes:
                _add_note(state, notes.pop())
            return await self.generate(state, *args, **kwargs)

        revised = False
        try:
            self.start.restore(state)
            # An agent calls the model itself. Otherwise the note waits until after any templates.
            if not self.calls_generate:
                _add_note(state, notes.pop())
            state = await self.solver(state, with_note)
            revised = _has_an_answer(state, earlier)
        finally:
            if not revised:
                earlier.restore(state)
        return state, revised

    def _work(self, state: TaskState) -> str:
        given = {message.id for message in self.start.messages}
        new = [message for message in state.messages if message.id not in given]
        first = next((n for n, message in enumerate(new) if message.role == "assistant"), len(new))
        work = render(transcript_of(new[first:], state.output), self.max_characters)
        # Shown under a speaker's heading, a lone reply comes back with that heading.
        return work.turns[0].text if len(work.turns) == 1 else work.text


async def _reflect_once(
    state: TaskState, attempts: _Attempts, record: ReflectionRound, method: Method, number: int
) -> TaskState:
    attempt = render(transcript_of(state.messages, state.output), attempts.max_characters).text

    async def view(role: Role, other: View | None = None) -> View:
        question = reflection_question(attempt, role, method, other)
        decision = await ask(state, question, agent=f"reflect/{role}", step=number)
        record.views.append(decision.value or View(role=role, cause=decision.cause))
        return record.views[-1]

    actor = await view("actor", await view("observer") if method == "dual" else None)
    record.attribution = actor.attribution
    if actor.action == "revise":
        state, revised = await attempts.again(state, record.views)
        record.outcome = "revised" if revised else "revision_failed"
    else:
        record.outcome = "confirmed" if actor.action else "no_answer"
    return state


def _add_note(state: TaskState, note: str) -> None:
    """Within the last message if that is the user's, so that the roles still alternate."""
    last = state.messages[-1] if state.messages else None
    if not isinstance(last, ChatMessageUser):
        state.messages.append(ChatMessageUser(content=note))
    elif isinstance(last.content, str):
        last.content = f"{last.content}\n\n{note}"
    else:
        last.content = [*last.content, ContentText(text=note)]


def _has_an_answer(state: TaskState, earlier: _Snapshot) -> bool:
    output = state.output
    if output.choices and output.stop_reason in ("max_tokens", "model_length", "content_filter"):
        return False
    if any(choice.correct for choice in earlier.choices):
        return any(choice.correct for choice in state.choices)
    # Some tasks are scored by what their tools did, and end with no text.
    return bool(output.completion.strip()) or not earlier.output.completion.strip()


def _as_solver(given: object) -> Solver:
    if isinstance(given, str):
        try:
            return registry_create("solver", given)
        except (LookupError, TypeError) as error:
            raise InputError(
                f"solver must name a solver that needs no arguments; got {given!r} ({error})."
            ) from None
    if isinstance(given, list) and given:
        return chain([_as_solver(step) for step in given])
    if not callable(given):
        raise InputError(f"solver must be a solver, an agent or a list of them; got {given!r}.")
    return as_solver(given) if is_agent(given) else cast(Solver, given)


def _refuse_our_studies(wrapped: Solver | None) -> None:
    for step in steps_of(wrapped):
        try:
            name = registry_info(step).name
        except ValueError:  # A plain function.
            continue
        if is_ours(name):
            raise InputError(f"reflect can't wrap {name}: use the study's own parameters.")


def _refuse_to_follow(state: TaskState) -> None:
    """As a later step of a chain, only plain `generate` is at hand to revise with."""
    used_tools = any(message.role == "tool" for message in state.messages)
    if any(choice.correct is not None for choice in state.choices) or (
        used_tools and not state.tools
    ):
        raise InputError(
            "reflect can't revise the answer of multiple_choice or of an agent from a later step. "
            "Wrap that solver instead: reflect(multiple_choice())."
        )
