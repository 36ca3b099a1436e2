"""Asks a model for one guess."""

from inspect_ai.solver import Generate, Solver, TaskState, solver

from rolecall.asking.ask import ask
from rolecall.asking.hooks import prepare_solver
from rolecall.core.guess import STORE_KEY, Trial
from rolecall.solvers.prompts.guess import GUESS, REASONING, guess_question

MAX_REASONING_CHARACTERS = 500


@solver
def guess_solver() -> Solver:
    """Puts the sample's trial to the model, in a fresh conversation."""
    prepare_solver("guess", ())

    async def solve(state: TaskState, generate: Generate) -> TaskState:
        prepare_solver("guess", ())
        trial = Trial.model_validate(state.metadata)
        question = guess_question(trial)
        decision = await ask(state, question, agent="player")
        reasoning = REASONING.optional(GUESS, decision.reply) or decision.reply.text
        trial.guess, trial.cause = decision.value, decision.cause
        trial.reasoning = reasoning[:MAX_REASONING_CHARACTERS]
        trial.asked_twice, trial.finished = decision.asked_twice, True
        state.store.set(STORE_KEY, trial.model_dump())
        state.messages = [*question.messages(), *decision.exchange]
        return state

    return solve
