"""Plays one trust game against the scripted partner."""

from inspect_ai.model import ChatMessageUser
from inspect_ai.solver import Generate, Solver, TaskState, solver

from rolecall.asking.ask import ask
from rolecall.asking.hooks import prepare_solver
from rolecall.core.trust import STORE_KEY, Game
from rolecall.solvers.prompts.trust import coming_round, past_round, trust_question


@solver
def trust_solver() -> Solver:
    """Asks for each round's amount in a fresh conversation, which shows the rounds before it."""
    prepare_solver("trust", ())

    async def solve(state: TaskState, generate: Generate) -> TaskState:
        prepare_solver("trust", ())
        game = Game.model_validate(state.metadata)
        state.messages = trust_question(game).messages()
        while not game.finished:
            step = len(game.played) + 1
            decision = await ask(state, trust_question(game), agent=game.role, step=step)
            if decision.value is None:
                game.first_cause = decision.first_cause
            else:
                game.play(decision.value, decision.first_cause)
            # To go on without an answer, we would have to make up a move for the history.
            game.cause = decision.cause
            game.finished = game.cause is not None or step == game.rounds
            state.store.set(STORE_KEY, game.model_dump())
            state.messages.extend(decision.exchange)
            if game.cause is None:
                state.messages.append(_news(game))
        return state

    return solve


def _news(game: Game) -> ChatMessageUser:
    """For a reader of the log: what the last round brought, and what is new in the next prompt."""
    outcome = past_round(game, len(game.played))
    return ChatMessageUser(
        content=outcome if game.finished else f"{outcome}\n\n{coming_round(game)}"
    )
