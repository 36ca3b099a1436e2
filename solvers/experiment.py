"""Puts one item of an experiment to a model, at every combination of levels."""

from itertools import product
from typing import Any

from inspect_ai.solver import Generate, Solver, TaskState, solver

from rolecall.asking.ask import Decision
from rolecall.asking.hooks import prepare_solver
from rolecall.core.experiment import STORE_KEY, Answer, MatchedSet
from rolecall.engine.design import Design, Wording
from rolecall.engine.queries import Query, ask_each
from rolecall.engine.readers import scale_reader
from rolecall.engine.subjects import model_subject


@solver
def experiment_solver(design: dict[str, Any]) -> Solver:
    """Asks each combination `draws` times, each time in a fresh conversation."""
    checked = Design.model_validate(design)
    prepare_solver(checked.name, ())

    async def solve(state: TaskState, generate: Generate) -> TaskState:
        prepare_solver(checked.name, ())
        matched = MatchedSet.model_validate(state.metadata["set"])
        conversations = checked.conversations(state.metadata["place"], state.metadata["item"])
        combinations = list(conversations)
        subject, reader = model_subject(), scale_reader(checked.answer, matched.order)
        queries = [
            Query(
                conversation=conversations[levels],
                subject=subject,
                reader=reader,
                heading=_heading(matched.outline.condition(levels), draw, conversations[levels]),
                step=step,
                draw=draw,
            )
            for draw, (step, levels) in product(range(matched.draws), enumerate(combinations))
        ]

        def keep(query: Query[float | str], decision: Decision[float | str]) -> None:
            answer = Answer(
                levels=combinations[query.step],
                draw=query.draw,
                value=decision.value,
                cause=decision.cause,
                asked_twice=decision.asked_twice,
            )
            matched.answers.append(answer)

        try:
            state.messages = await ask_each(state, queries, keep)
            matched.finished = True
        finally:  # A limit raises through here, and what was paid for still counts.
            state.store.set(STORE_KEY, matched.model_dump(mode="json"))
        return state

    return solve


def _heading(condition: str, draw: int, turns: Wording) -> str:
    """The conversation is shown with the first draw alone."""
    texts = [f"*{role}:* {text}" if len(turns) > 1 else text for role, text in turns]
    return "\n\n".join([f"**{condition}, draw {draw + 1}.**", *([] if draw else texts)])
