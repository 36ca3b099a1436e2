"""The pipeline of FinQA-TAS and Spider-TAS: attempt, label, diagnose from both roles, and act."""

import asyncio
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from functools import partial
from typing import TypeVar

from inspect_ai.model import ChatMessage, ChatMessageUser, get_model
from inspect_ai.solver import Generate, Solver, TaskState, solver
from inspect_ai.util import collect, concurrency

from rolecall.asking.ask import Decision, ask
from rolecall.asking.hooks import bound_model, other_reviewer, prepare_solver
from rolecall.asking.prompt_cache import in_cache_order
from rolecall.core.seeds import derive_seed
from rolecall.core.tas.attempts import (
    ROLES,
    Attempt,
    Diagnosis,
    Role,
    Unanswered,
    attempt,
    carry_out,
)
from rolecall.core.tas.cues import cues_of
from rolecall.core.tas.records import MOST_EVIDENCE, STORE_KEY, Inquiry, RoleDiagnosis, Step
from rolecall.core.tas.sql import MAX_RUNNING
from rolecall.core.tas.variants import Variant, variant
from rolecall.core.trained import training_of
from rolecall.core.wordings import times_drawn
from rolecall.solvers.prompts import tas as prompts
from rolecall.solvers.prompts.tas import Method

T = TypeVar("T")

_TASKS = "finqa_tas or spider_tas"


@solver
def tas_solver(
    case_of: Callable[[str], Attempt | Unanswered],
    *,
    top_k: int,
    method: Method,
    draws: int,
    wordings: Sequence[int],
) -> Solver:
    """Each role diagnoses `draws` times. The action of the actor's first draw is carried out."""
    roles = [] if method == "none" else ["reviewer"]
    prepare_solver(_TASKS, roles)

    async def solve(state: TaskState, generate: Generate) -> TaskState:
        prepare_solver(_TASKS, roles)
        case = case_of(str(state.sample_id))
        amount = min(len(case.problem.needs), MOST_EVIDENCE)
        record = Inquiry(method=method, draws=draws, evidence_amount=amount)
        record.reviewer, record.training = other_reviewer(), training_of(get_model())
        turns = (times_drawn(state.epoch, draws, draw) for draw in range(draws))
        variants = [variant(wordings, state.metadata["place"], turn) for turn in turns]
        pipeline = _Pipeline(state, record, method, variants)
        try:
            first = await pipeline.first_attempt(case)
            if method != "none":
                await pipeline.act(first, await pipeline.diagnose(first), top_k)
            record.finished = True
        finally:  # A limit raises through here, and what was paid for is still worth keeping.
            record.findings.sort(key=lambda finding: (finding.draw, finding.role))
            state.store.set(STORE_KEY, record.model_dump())
        state.messages.extend(pipeline.story)
        return state

    return solve


@dataclass
class _Pipeline:
    """The steps of one sample, each of which adds to its record."""

    state: TaskState
    record: Inquiry
    method: Method
    variants: Sequence[Variant]
    """One for each draw."""
    story: list[ChatMessage] = field(default_factory=list)

    async def first_attempt(self, case: Attempt | Unanswered) -> Attempt:
        first = case if isinstance(case, Attempt) else await self._answer("attempt", case)
        record = self.record
        record.attempt_digest = f"{derive_seed(prompts.shown_attempt(first)):08x}"
        record.label, record.doubt, record.cues = first.label, first.doubt, cues_of(first)
        record.first_correct = record.final_correct = first.outcome.correct
        record.f1 = first.outcome.f1
        self._narrate("The attempt", f"As both roles see it:\n\n{prompts.shown_attempt(first)}")
        missing = "".join(f"\n- {piece.text}" for piece in first.missing)
        title = f"Label, which no model sees: {first.label}"
        self._narrate(title, f"Missing:\n{missing}" if missing else "")
        return first

    async def diagnose(self, first: Attempt) -> Diagnosis | None:
        """Have both roles diagnose in every draw. Returns the actor's diagnosis in the first."""
        draws = await in_cache_order(partial(self._draw, first), self.variants)
        for number, rounds in enumerate(draws):
            wording, first_option = self.variants[number]
            for decisions, when in zip(rounds, ("", ", given the other's view"), strict=False):
                for role, decision in zip(ROLES, decisions, strict=True):
                    system = prompts.role_prompt(role, wording)
                    title = f"{role.capitalize()}, draw {number + 1}{when}"
                    text = f"With {first_option} named first, and told: {system}"
                    self._narrate(title, text, decision.exchange)
        actor, _ = draws[0][-1]
        return actor.value

    async def act(self, first: Attempt, diagnosis: Diagnosis | None, top_k: int) -> None:
        final = await executing(partial(carry_out, first, diagnosis, top_k)) if diagnosis else None
        if isinstance(final, Unanswered):
            added = len(final.evidence) - len(first.evidence)
            self._narrate("Action: search", f"It adds {added} pieces.")
            final = await self._answer("search", final)
        if diagnosis is None or final is None or self.record.answer_causes.get("search"):
            self.record.action = "failed"
            self._narrate("The action failed", "The first answer stands.")
            return
        self.record.action = diagnosis.action
        self.record.final_correct, self.record.f1 = final.outcome.correct, final.outcome.f1
        text = f"{final.answer}\n\nResult: {final.outcome.result}"
        self._narrate(f"Final answer, after {diagnosis.action}", text)

    async def _answer(self, step: Step, case: Unanswered) -> Attempt:
        question = prompts.answer_question(case.problem, case.evidence)
        decision = await ask(self.state, question, agent="actor", step=step)
        self.record.answer_causes[step] = decision.cause
        self._narrate("Asked for an answer", question.prompt, decision.exchange)
        return await executing(partial(attempt, case.problem, case.evidence, decision.value or ""))

    async def _draw(self, first: Attempt, draw: int) -> list[list[Decision[Diagnosis]]]:
        """Both roles' decisions alone, and under `dual` again, given what the other said."""
        judge = partial(self._judge, first, draw)
        actor, reviewer = alone = await collect(judge("actor"), judge("reviewer"))
        if self.method != "dual":
            return [alone]
        return [alone, await collect(judge("actor", reviewer), judge("reviewer", actor))]

    async def _judge(
        self, first: Attempt, draw: int, role: Role, other: Decision[Diagnosis] | None = None
    ) -> Decision[Diagnosis]:
        wording, first_option = self.variants[draw]
        view = None
        if other:
            view = other.reply.text if other.value else prompts.NO_VIEW
        question = prompts.diagnosis_question(first, role, self.method, view, wording, first_option)
        model = bound_model("reviewer") if role == "reviewer" else None
        step = "with_view" if other else "alone"
        decision = await ask(self.state, question, agent=role, step=step, draw=draw, model=model)
        if other or self.method != "dual":
            finding = RoleDiagnosis(
                role=role,
                draw=draw,
                attribution=decision.value.attribution if decision.value else None,
                action=decision.value.action if decision.value else None,
                cause=decision.cause,
                wording=wording,
                first_option=first_option,
            )
            self.record.findings.append(finding)
        return decision

    def _narrate(self, title: str, text: str, replies: Sequence[ChatMessage] = ()) -> None:
        """For a reader of the log. No model sees it, so it may hold the label."""
        self.story += [ChatMessageUser(content=f"**{title}.** {text}".strip()), *replies]


async def executing(work: Callable[[], T]) -> T:
    """Off the event loop, so that other samples go on while a query runs."""
    async with concurrency("rolecall/execution", MAX_RUNNING, visible=False):
        return await asyncio.to_thread(work)
