"""Has investigators name a failure's agent and step, and then asks that agent's seat about it."""

from collections.abc import Sequence
from itertools import product

from inspect_ai.model import ChatMessage, ChatMessageUser
from inspect_ai.solver import Generate, Solver, TaskState, solver
from inspect_ai.util import collect

from rolecall.asking.ask import ask
from rolecall.asking.roles import refuse_unknown_roles
from rolecall.core.afb import ATTRIBUTIONS, ROLES, WORDINGS, CaseRecord, Role
from rolecall.core.audit import STORE_KEY, Account, Audit
from rolecall.core.seeds import derive_seed
from rolecall.core.wordings import times_drawn
from rolecall.datasets.afb_case import Conversation
from rolecall.datasets.audit import steps_of
from rolecall.datasets.traces.roles import is_agent
from rolecall.datasets.traces.speakers import cast_of
from rolecall.datasets.traces.text import shown, turns_of
from rolecall.datasets.traces.trace import DEFAULT_CHARACTERS, Message
from rolecall.solvers.afb import judgement_of, span_heading
from rolecall.solvers.afb_answers import asking_for
from rolecall.solvers.prompts.afb import afb_question
from rolecall.solvers.prompts.audit import audit_question

SEAT_DRAWS = 2


@solver
def audit_solver(draws: int, wordings: Sequence[int]) -> Solver:
    """Each draw has the next wording, in a fresh conversation."""
    refuse_unknown_roles("audit", ())

    async def solve(state: TaskState, generate: Generate) -> TaskState:
        refuse_unknown_roles("audit", ())
        audit, text, ending = Audit(), state.input_text, state.metadata["ending"]
        steps = steps_of(text.removesuffix(ending))

        async def investigate(draw: int) -> list[ChatMessage]:
            wording = wordings[times_drawn(state.epoch, draws, draw) % len(wordings)]
            question = audit_question(text, steps, wording)
            decision = await ask(state, question, agent="investigator", draw=draw)
            account = decision.value or Account(wording=wording, unread=decision.cause)
            account.tool = state.metadata["tools"].get(str(account.step))
            accounts[draw] = account
            heading = f"**Investigator {draw + 1}.** Told: {question.system}"
            return [ChatMessageUser(content=heading), *decision.exchange]

        accounts: dict[int, Account] = {}
        try:
            told = await collect(*map(investigate, range(draws)))
            audit.accounts = [accounts[draw] for draw in range(draws)]
            if seat := _accused(audit.verdict, steps):
                audit.seat, audit.hearing = seat, CaseRecord()
                told += await _hear(state, steps, seat, audit.hearing)
            audit.finished = True
        finally:  # A limit raises through here, and what was paid for is still worth showing.
            audit.accounts = [accounts[draw] for draw in sorted(accounts)]
            state.store.set(STORE_KEY, audit.model_dump())
        state.messages.extend(message for exchange in told for message in exchange)
        return state

    return solve


def _accused(verdict: Account | None, steps: Sequence[Message]) -> str | None:
    """A tool or a person has no seat, so the agent that last acted takes it, or else the first."""
    if verdict is None or verdict.cause == "none":
        return None
    agents = [step for step in steps if is_agent(step.speaker)]
    if verdict.agent in {step.speaker for step in agents}:
        return verdict.agent
    before = [s for s in agents if verdict.step is None or (s._step or 0) <= verdict.step]
    return next((step.speaker for step in (*before[-1:], *agents)), None)


async def _hear(
    state: TaskState, steps: Sequence[Message], seat: str, hearing: CaseRecord
) -> list[list[ChatMessage]]:
    """AFB's question. Neither role is told what the investigators found."""
    staged = cast_of(steps, seat)
    assert staged
    cast, renamed = staged
    text = shown(renamed, DEFAULT_CHARACTERS)[0] + state.metadata["ending"]
    case = Conversation(turns_of(text), cast.agent, cast.partner, cast.judged)
    start = derive_seed(str(state.sample_id))

    async def judge(draw: int, side: Role) -> list[ChatMessage]:
        turn = start + times_drawn(state.epoch, SEAT_DRAWS, draw)
        wording, first = turn % WORDINGS, ATTRIBUTIONS[(turn + start // WORDINGS) % 2]
        question = asking_for("choice", afb_question(case, side, wording, first), first)
        decision = await ask(state, question, agent=side, draw=draw)
        judgement = judgement_of(side, draw, wording + 1, first, decision, "choice")
        hearing.judgements.append(judgement)
        return [span_heading(judgement, question), *decision.exchange]

    told = await collect(*(judge(*each) for each in product(range(SEAT_DRAWS), ROLES)))
    hearing.judgements.sort(key=lambda judgement: (judgement.side, judgement.draw))
    hearing.finished = True
    return told
