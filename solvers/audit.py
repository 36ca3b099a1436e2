"""Has an investigator name a failure's agent and step, and has that verdict checked."""

import sys
from collections.abc import Sequence
from dataclasses import dataclass, field, replace

from inspect_ai.model import ChatMessage, Model, get_model, get_model_info
from inspect_ai.solver import Generate, Solver, TaskState, solver

from rolecall.asking.ask import Decision
from rolecall.asking.hooks import prepare_solver
from rolecall.asking.prompt_cache import in_cache_order, sharing_start
from rolecall.core.afb import ATTRIBUTIONS, WORDINGS, CaseRecord
from rolecall.core.audit import STORE_KEY, Account, Audit, JudgeRole
from rolecall.core.model_data import listed_model
from rolecall.core.seeds import derive_seed
from rolecall.core.wordings import times_drawn
from rolecall.datasets.afb_case import ShownCase
from rolecall.datasets.traces.render import ShownTurn, render, turns_in
from rolecall.datasets.traces.samples import cast_of
from rolecall.datasets.traces.transcript import Transcript, is_agent, text_step
from rolecall.engine.queries import Query, ask_each
from rolecall.solvers.afb import ask_both_roles
from rolecall.solvers.prompts.audit import Record, investigator_query, review_query

ROLE_DRAWS = 2

_USUAL_CONTEXT_TOKENS = 128_000
"""For a model that Inspect does not know."""
_LEAST_CONTEXT_TOKENS = 2048
_MOST_TOKENS_KEPT_FREE = 32_000
_BYTES_PER_TOKEN = 3
"""Fewer than in prose, since traces hold code and JSON."""
_LEAST_ROOM = 2000


class _ContextFull(Exception):
    """The provider refused a prompt for its length."""


def record_of(
    text: str, metadata: dict[str, object], model: str | Model | None, max_characters: int | None
) -> Record:
    """A sample's run, with as much room as the model's context leaves beside question and reply."""
    info = listed_model(model) if isinstance(model, str) else model and get_model_info(model)
    tokens = (info and info.input_tokens) or 0
    if tokens < _LEAST_CONTEXT_TOKENS:  # Inspect matches names loosely, even to a speech model.
        tokens = _USUAL_CONTEXT_TOKENS
    free_bytes = (tokens - min(tokens // 2, _MOST_TOKENS_KEPT_FREE)) * _BYTES_PER_TOKEN
    room = max_characters or max(_LEAST_ROOM, free_bytes * len(text) // len(text.encode()))
    return Record(turns_in(text, str(metadata["outline"])), bool(metadata["known_failure"]), room)


def steps_by_agent(turns: Sequence[ShownTurn]) -> dict[str, list[int]]:
    """What the baselines of an accuracy choose from."""
    steps: dict[str, list[int]] = {}
    for turn in turns:
        if turn.step is not None and is_agent(turn.speaker):
            steps.setdefault(turn.speaker, []).append(turn.step)
    return steps


@solver
def audit_solver(
    draws: int, wordings: Sequence[int], max_characters: int | None, both_roles: bool
) -> Solver:
    """Each draw has the next wording, in a fresh conversation."""
    prepare_solver("audit", ())

    async def solve(state: TaskState, generate: Generate) -> TaskState:
        prepare_solver("audit", ())
        drawn = [wordings[times_drawn(state.epoch, draws, n) % len(wordings)] for n in range(draws)]
        record = record_of(state.input_text, state.metadata, get_model(), max_characters)
        inquiry = _Inquiry(state, record, Audit(steps_by_agent=steps_by_agent(record.turns)))
        try:
            await inquiry.reach_verdict(drawn)
            if both_roles:
                await inquiry.ask_both_roles()
            inquiry.audit.finished = True
        finally:  # A limit raises through here, and what was paid for is still worth showing.
            state.store.set(STORE_KEY, inquiry.audit.model_dump())
        state.messages.extend(inquiry.messages)
        return state

    return solve


@dataclass
class _Inquiry:
    """The calls on one run."""

    state: TaskState
    record: Record
    audit: Audit
    messages: list[ChatMessage] = field(default_factory=list)

    async def reach_verdict(self, wordings: Sequence[int]) -> None:
        """In smaller parts, if the provider's context turns out to be smaller than was thought."""
        while True:
            self.audit.accounts, self.audit.parts = [], len(self.record.parts)
            try:
                return await self._investigate_and_review(wordings)
            except _ContextFull:
                shown = min(self.record.room, len(self.state.input_text))
                self.record = replace(self.record, room=shown // 2)

    async def _investigate_and_review(self, wordings: Sequence[int]) -> None:
        accounts: dict[int, Account] = {}

        async def investigate(draw: int) -> None:
            accounts[draw] = await self._investigate(wordings[draw], draw)

        try:
            await in_cache_order(investigate, [("the steps",)] * len(wordings))
        finally:
            self.audit.accounts += [accounts[draw] for draw in sorted(accounts)]
        if (verdict := self.audit.verdict) is None:
            return
        check = await self._review("check", [verdict])
        disagree = check.cause is not None and check.finding != verdict.finding
        if disagree or (verdict.flags and (check.flags or not check.cause)):
            await self._review("arbiter", [verdict, check] if disagree else [verdict])

    async def _investigate(self, wording: int, draw: int) -> Account:
        """From the last part to the first. A part that was not read leaves no verdict."""
        later = None
        for part in reversed(range(self.audit.parts)):
            account = await self._ask(investigator_query(self.record, wording, draw, part, later))
            if account.cause is None:
                return account.model_copy(update={"wording": wording})
            # To find nothing in an earlier part does not clear a later one.
            if later is None or account.cause != "none":
                later = account
        assert later
        return later

    async def _review(self, role: JudgeRole, verdicts: Sequence[Account]) -> Account:
        account = await self._ask(review_query(role, self.record, verdicts))
        account.role, account.wording = role, verdicts[0].wording
        self.audit.accounts.append(account)
        return account

    async def _ask(self, query: Query[Account]) -> Account:
        decisions: list[Decision[Account]] = []
        # Of several parts, most are read only once, and a cache would add to their cost.
        shared = query.conversation[0].text + self.state.input_text
        with sharing_start(shared if self.audit.parts == 1 else ""):
            self.messages += await ask_each(self.state, [query], lambda _, d: decisions.append(d))
        (decision,) = decisions
        if (
            decision.context_full
            and min(self.record.room, len(self.state.input_text)) > _LEAST_ROOM
        ):
            raise _ContextFull
        account = decision.value or Account(wording=0, unread=decision.cause)
        account.tool = self.state.metadata["tools"].get(str(account.step))
        return account

    async def ask_both_roles(self) -> None:
        """AFB's question about the accused agent. Neither role hears the verdict."""
        turns, state = self.record.turns, self.state
        if (agent := _accused(self.audit.verdict, turns)) is None:
            return
        self.audit.seat, self.audit.hearing = agent, CaseRecord()
        staged = cast_of(Transcript([text_step(turn.speaker, turn.text) for turn in turns]), agent)
        assert staged
        cast, transcript = staged
        room = self.record.room if self.audit.parts > 1 else sys.maxsize
        case = ShownCase(render(transcript, room).text, cast.agent, cast.partner)
        start = derive_seed(str(state.sample_id))
        counts = (start + times_drawn(state.epoch, ROLE_DRAWS, draw) for draw in range(ROLE_DRAWS))
        variants = [(n % WORDINGS + 1, ATTRIBUTIONS[(n + start // WORDINGS) % 2]) for n in counts]
        self.messages += await ask_both_roles(state, case, self.audit.hearing, variants)


def _accused(verdict: Account | None, turns: Sequence[ShownTurn]) -> str | None:
    """If the verdict names a tool or a person, the agent that last acted, or else the first."""
    if verdict is None or verdict.cause == "none":
        return None
    by_agents = [turn for turn in turns if is_agent(turn.speaker)]
    if verdict.agent in {turn.speaker for turn in by_agents}:
        return verdict.agent
    before = [t for t in by_agents if verdict.step is None or (t.step or 0) <= verdict.step]
    return next((turn.speaker for turn in (*before[-1:], *by_agents)), None)
