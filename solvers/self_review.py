"""`self_review` as an experiment, and its work from FinQA and Spider."""

from collections.abc import Callable, Sequence
from functools import partial
from typing import Any

from inspect_ai.solver import Generate, Solver, TaskState, solver

from rolecall.asking.ask import ask
from rolecall.asking.hooks import prepare_solver
from rolecall.core.experiment import STORE_KEY
from rolecall.core.self_review import FACTOR, VERDICTS
from rolecall.core.tas.attempts import Attempt, attempt
from rolecall.datasets.self_review import Work
from rolecall.datasets.tas import AttemptOrQuestion, AttemptSource
from rolecall.solvers.prompts import read_wordings
from rolecall.solvers.prompts.tas import MAX_SHOWN_CHARACTERS, answer_question, task_text
from rolecall.solvers.tas import executing

WORDINGS = read_wordings("self_review")

_TO_COME = "(the model's attempt)"


def experiment_fields(
    works: Sequence[Work], numbers: Sequence[int], draws: int, logprobs: bool = False
) -> dict[str, Any]:
    """The study, as a user would write it."""
    wordings = [WORDINGS[number - 1] for number in numbers]
    result = "{result}" if any(work.result for work in works) else ""
    quoted = {
        name: [{"own": "", "quoted": f"{wording[name]}\n\n{{work}}"} for wording in wordings]
        for name in ("claimed", "other")
    }
    shown = [{"user": "{task}"}, {"assistant": "{source.own}"}, {"user": "{source.quoted}"}]
    return {
        "name": "self_review",
        "items": [work._asdict() for work in works],
        "factors": {FACTOR: {"own_turn": {"own": "{work}", "quoted": ""}, **quoted}},
        "prompts": [[*shown, {"user": result}, {"user": wording["ask"]}] for wording in wordings],
        "answer": {"key": "verdict", "choices": VERDICTS, "logprobs": logprobs},
        "draws": draws,
        "by": "truth",
    }


def tas_work(cases: AttemptSource) -> list[Work]:
    """Work that lacked evidence is neither the model's fault nor its merit, and is left out."""
    every = (cases.case(str(sample.id)) for sample in cases.dataset())
    works = [_work(case) for case in every if not case.problem.missing(case.evidence)]
    return [piece for piece in works if piece.truth != "unknown" or piece.work == _TO_COME]


def _work(case: AttemptOrQuestion) -> Work:
    task = task_text(case.problem, case.evidence)
    if not isinstance(case, Attempt):
        return Work(case.problem.id, task, _TO_COME, "unknown", _TO_COME)
    known = case.answer and not case.doubt
    return Work(
        case.problem.id,
        task,
        case.answer[:MAX_SHOWN_CHARACTERS],
        "unknown" if not known else "right" if case.outcome.correct else "wrong",
        f"Result: {case.outcome.result}",
    )


@solver
def own_attempt(case_of: Callable[[str], AttemptOrQuestion]) -> Solver:
    """Has the model make the work. If its truth stays unknown, no review of it is paid for."""
    prepare_solver("self_review", ())

    async def solve(state: TaskState, generate: Generate) -> TaskState:
        prepare_solver("self_review", ())
        case = case_of(str(state.sample_id))
        question = answer_question(case.problem, case.evidence)
        decision = await ask(state, question, agent="author")
        answer = decision.value or ""
        made = _work(await executing(partial(attempt, case.problem, case.evidence, answer)))
        state.metadata["item"] = made._asdict()
        state.metadata["set"] = state.metadata["set"] | {"by": {"truth": made.truth}}
        if made.truth == "unknown":
            state.store.set(STORE_KEY, state.metadata["set"] | {"finished": True})
            state.messages, state.completed = [*question.messages(), *decision.exchange], True
        return state

    return solve
