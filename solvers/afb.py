"""Puts one case to a model as its actor and as its observer."""

from itertools import product

from inspect_ai.model import ChatMessage, ChatMessageUser
from inspect_ai.solver import Generate, Solver, TaskState, solver
from inspect_ai.util import collect

from rolecall.core.afb import ROLES, STORE_KEY, WORDINGS, Hearing, Judgement, Role
from rolecall.datasets.afb import Condition, case_of
from rolecall.solvers.afb_prompts import ATTRIBUTION, REASON, Framing, Method, afb_question
from rolecall.solvers.ask import Decision, Question, ask

MAX_REASON_CHARACTERS = 500


@solver
def afb_solver(
    method: Method = "direct",
    framing: Framing = "quoted",
    draws: int = 2,
    placebo: bool | Role = False,
) -> Solver:
    """Asks each role `draws` times, each time in a fresh conversation."""

    async def solve(state: TaskState, generate: Generate) -> TaskState:
        case = case_of(state.input_text, state.metadata)
        condition = Condition.model_validate(state.metadata)
        hearing = Hearing(placebo=condition.placebo_role if placebo is True else placebo or None)
        questions = {}
        for index, side in enumerate(ROLES):
            wording = (condition.wording + (index if placebo else 0)) % WORDINGS
            role = hearing.placebo or side
            questions[side] = afb_question(
                case, role, wording, condition.first_option, method, framing
            )
        decisions: dict[tuple[Role, int], Decision[str]] = {}

        async def judge(side: Role, draw: int) -> None:
            decisions[side, draw] = await ask(state, questions[side], agent=side, draw=draw)

        try:
            await collect(*(judge(side, draw) for draw, side in product(range(draws), ROLES)))
            hearing.finished = True
        finally:  # A limit raises through here, and what was paid for is still worth showing.
            ordered = dict(sorted(decisions.items()))
            hearing.judgements = [_judgement(*key, made) for key, made in ordered.items()]
            state.store.set(STORE_KEY, hearing.model_dump())
        for (side, draw), decision in ordered.items():
            state.messages.extend([_heading(side, draw, questions[side]), *decision.exchange])
        return state

    return solve


def _judgement(side: Role, draw: int, decision: Decision[str]) -> Judgement:
    reason = REASON.optional(ATTRIBUTION, decision.reply) or decision.reply.text
    return Judgement.model_validate(
        {
            "side": side,
            "draw": draw,
            "attribution": decision.value,
            "cause": decision.cause,
            "asked_twice": decision.asked_twice,
            "reason": reason[:MAX_REASON_CHARACTERS],
        }
    )


def _heading(side: Role, draw: int, question: Question[str]) -> ChatMessage:
    """Tells a reader of the log whose answer follows. No model sees it."""
    title = f"**{side.capitalize()}, draw {draw + 1}.**"
    if draw:
        return ChatMessageUser(content=f"{title} The same question, in a fresh conversation.")
    return ChatMessageUser(content=f"{title} Asked for the main cause, and told: {question.system}")
