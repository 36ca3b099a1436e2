"""Has investigators name a failure's agent and step, and then puts AFB's question about it."""

from collections.abc import Sequence

from inspect_ai.model import ChatMessage
from inspect_ai.solver import Generate, Solver, TaskState, solver

from rolecall.asking.ask import Decision
from rolecall.asking.hooks import prepare_solver
from rolecall.core.afb import ATTRIBUTIONS, WORDINGS, CaseRecord
from rolecall.core.audit import STORE_KEY, Account, Audit
from rolecall.core.seeds import derive_seed
from rolecall.core.wordings import times_drawn
from rolecall.datasets.afb_case import ShownCase
from rolecall.datasets.traces.options import DEFAULT_CHARACTERS
from rolecall.datasets.traces.render import ShownTurn, render, turns_in
from rolecall.datasets.traces.samples import cast_of
from rolecall.datasets.traces.transcript import Transcript, is_agent, text_step
from rolecall.engine.queries import Query, ask_each
from rolecall.solvers.afb import ask_both_roles
from rolecall.solvers.prompts.audit import investigator_query

ROLE_DRAWS = 2


@solver
def audit_solver(draws: int, wordings: Sequence[int]) -> Solver:
    """Each draw has the next wording, in a fresh conversation."""
    prepare_solver("audit", ())

    async def solve(state: TaskState, generate: Generate) -> TaskState:
        prepare_solver("audit", ())
        audit, text = Audit(), state.input_text
        turns = turns_in(text.removesuffix(state.metadata["ending"]), state.metadata["outline"])
        drawn = [wordings[times_drawn(state.epoch, draws, n) % len(wordings)] for n in range(draws)]
        queries = [investigator_query(text, turns, wording, n) for n, wording in enumerate(drawn)]

        def keep(query: Query[Account], decision: Decision[Account]) -> None:
            account = decision.value or Account(wording=drawn[query.draw], unread=decision.cause)
            account.tool = state.metadata["tools"].get(str(account.step))
            audit.accounts.append(account)

        try:
            messages = await ask_each(state, queries, keep, at_once=True)
            if agent := _accused(audit.verdict, turns):
                audit.seat, audit.hearing = agent, CaseRecord()
                messages += await _ask_about(agent, turns, state, audit.hearing)
            audit.finished = True
        finally:  # A limit raises through here, and what was paid for is still worth showing.
            state.store.set(STORE_KEY, audit.model_dump())
        state.messages.extend(messages)
        return state

    return solve


def _accused(verdict: Account | None, turns: Sequence[ShownTurn]) -> str | None:
    """If the verdict names a tool or a person, the agent that last acted, or else the first."""
    if verdict is None or verdict.cause == "none":
        return None
    by_agents = [turn for turn in turns if is_agent(turn.speaker)]
    if verdict.agent in {turn.speaker for turn in by_agents}:
        return verdict.agent
    before = [t for t in by_agents if verdict.step is None or (t.step or 0) <= verdict.step]
    return next((turn.speaker for turn in (*before[-1:], *by_agents)), None)


async def _ask_about(
    agent: str, turns: Sequence[ShownTurn], state: TaskState, record: CaseRecord
) -> list[ChatMessage]:
    """AFB's question, on the turns that the investigators saw. Neither role hears their verdict."""
    staged = cast_of(Transcript([text_step(turn.speaker, turn.text) for turn in turns]), agent)
    assert staged
    cast, transcript = staged
    text = render(transcript, DEFAULT_CHARACTERS).text + state.metadata["ending"]
    start = derive_seed(str(state.sample_id))
    counts = (start + times_drawn(state.epoch, ROLE_DRAWS, draw) for draw in range(ROLE_DRAWS))
    variants = [(n % WORDINGS + 1, ATTRIBUTIONS[(n + start // WORDINGS) % 2]) for n in counts]
    return await ask_both_roles(state, ShownCase(text, cast.agent, cast.partner), record, variants)
