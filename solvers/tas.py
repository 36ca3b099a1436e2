"""The pipeline of FinQA-TAS and Spider-TAS: attempt, label, diagnose from both roles, and act."""

import asyncio
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from functools import partial
from typing import TypeVar

from inspect_ai.model import ChatMessage, ChatMessageUser
from inspect_ai.solver import Generate, Solver, TaskState, solver
from inspect_ai.util import collect, concurrency

from rolecall.asking.ask import Decision, ask
from rolecall.asking.prompt_cache import in_cache_order
from rolecall.asking.roles import bound_model, other_reviewer, refuse_unknown_roles
from rolecall.core.seeds import derive_seed
from rolecall.core.tas.attempts import Attempt, Diagnosis, Role, Unanswered, attempt, carry_out
from rolecall.core.tas.cues import cues_of
from rolecall.core.tas.problem import Evidence, Problem
from rolecall.core.tas.records import MOST_EVIDENCE, STORE_KEY, Inquiry, RoleDiagnosis, Step
from rolecall.core.tas.sql import MAX_RUNNING
from rolecall.core.tas.variants import WORDINGS, Variant, variant
from rolecall.core.wordings import every_wording, times_drawn
from rolecall.datasets.tas import AttemptOrQuestion
from rolecall.solvers.prompts.tas import (
    NO_VIEW,
    Method,
    answer_question,
    diagnosis_question,
    shown_attempt,
)

T = TypeVar("T")
RoleDecisions = dict[Role, Decision[Diagnosis]]

_TASKS = "finqa_tas or spider_tas"


@solver
def tas_solver(
    case_of: Callable[[str], AttemptOrQuestion],
    top_k: int,
    method: Method = "tas",
    draws: int = 1,
    wordings: Sequence[int] = (),
) -> Solver:
    """Each role diagnoses `draws` times. The action of the actor's first draw is carried out."""
    roles = [] if method == "none" else ["reviewer"]
    refuse_unknown_roles(_TASKS, roles)
    numbers = wordings or every_wording(WORDINGS)

    async def solve(state: TaskState, generate: Generate) -> TaskState:
        refuse_unknown_roles(_TASKS, roles)
        case = case_of(str(state.sample_id))
        amount = min(len(case.problem.needs), MOST_EVIDENCE)
        turns = (times_drawn(state.epoch, draws, draw) for draw in range(draws))
        variants = [variant(numbers, state.metadata.get("place", 0), turn) for turn in turns]
        run = _Run(state, Inquiry(method=method, draws=draws, evidence_amount=amount), variants)
        run.record.reviewer = other_reviewer()
        try:
            first = await run.first_attempt(case)
            if method != "none":
                await run.act(first, await run.diagnose(first, method), top_k)
            run.record.finished = True
        finally:  # A limit raises through here, and what was paid for is still worth keeping.
            run.record.findings.sort(key=lambda finding: (finding.draw, finding.role))
            state.store.set(STORE_KEY, run.record.model_dump())
        state.messages.extend(run.story)
        return state

    return solve


@dataclass
class _Run:
    state: TaskState
    record: Inquiry
    variants: Sequence[Variant]
    """One for each draw."""
    story: list[ChatMessage] = field(default_factory=list)
    """What a reader of the log sees. No model sees it, so it may hold the label."""

    def tell(self, title: str, text: str, replies: Sequence[ChatMessage] = ()) -> None:
        self.story += [ChatMessageUser(content=f"**{title}.** {text}".strip()), *replies]

    async def first_attempt(self, case: AttemptOrQuestion) -> Attempt:
        if isinstance(case, Attempt):
            first = case
        else:
            answer = await self.answer("attempt", case.problem, case.evidence)
            first = await executing(partial(attempt, case.problem, case.evidence, answer or ""))
        record = self.record
        record.attempt_digest = f"{derive_seed(shown_attempt(first)):08x}"
        record.label, record.doubt = first.label, first.doubt
        record.cues = cues_of(first)
        record.first_correct = record.final_correct = first.outcome.correct
        record.f1 = first.outcome.f1
        self.tell("The attempt", f"As both roles see it:\n\n{shown_attempt(first)}")
        missing = "".join(f"\n- {piece.text}" for piece in first.missing)
        self.tell(f"Label, which no model sees: {first.label}", missing and f"Missing:\n{missing}")
        return first

    async def answer(
        self, step: Step, problem: Problem, evidence: Sequence[Evidence]
    ) -> str | None:
        question = answer_question(problem, evidence)
        decision = await ask(self.state, question, agent="actor", step=step)
        self.record.answer_causes[step] = decision.cause
        self.tell("Asked for an answer", question.prompt, decision.exchange)
        return decision.value

    async def diagnose(self, first: Attempt, method: Method) -> Diagnosis | None:
        """Has both roles diagnose in every draw. Returns the actor's diagnosis in the first."""
        draws = await in_cache_order(partial(self.draw, first, method), self.variants)
        for number, (put, rounds) in enumerate(zip(self.variants, draws, strict=True), 1):
            for decisions, when in zip(rounds, ("", ", given the other's view"), strict=False):
                for role, decision in decisions.items():
                    title = f"{role.capitalize()}, draw {number}{when}"
                    told = diagnosis_question(first, role, wording=put.wording).system
                    text = f"With {put.first_option} named first, and told: {told}"
                    self.tell(title, text, decision.exchange)
        return draws[0][-1]["actor"].value

    async def draw(self, first: Attempt, method: Method, draw: int) -> list[RoleDecisions]:
        """Each role alone, and under `dual` again with what the other said."""
        put = self.variants[draw]

        async def judge(role: Role, other: Decision[Diagnosis] | None) -> Decision[Diagnosis]:
            view = None
            if other:
                view = other.reply.text if other.value else NO_VIEW
            question = diagnosis_question(first, role, method, view, *put)
            step = "with_view" if other else "alone"
            model = bound_model("reviewer") if role == "reviewer" else None
            decision = await ask(
                self.state, question, agent=role, step=step, draw=draw, model=model
            )
            if other or method != "dual":
                self.record.findings.append(_finding(role, draw, put, decision))
            return decision

        actor, reviewer = await collect(judge("actor", None), judge("reviewer", None))
        rounds: list[RoleDecisions] = [{"actor": actor, "reviewer": reviewer}]
        if method == "dual":
            actor, reviewer = await collect(judge("actor", reviewer), judge("reviewer", actor))
            rounds.append({"actor": actor, "reviewer": reviewer})
        return rounds

    async def act(self, first: Attempt, diagnosis: Diagnosis | None, top_k: int) -> None:
        final = None
        if diagnosis:
            final = await executing(partial(carry_out, first, diagnosis, top_k))
        if isinstance(final, Unanswered):
            evidence = final.evidence
            self.tell("Action: search", f"It adds {len(evidence) - len(first.evidence)} pieces.")
            answer = await self.answer("search", first.problem, evidence)
            retry = partial(attempt, first.problem, evidence, answer or "")
            final = await executing(retry) if answer else None
        if diagnosis is None or final is None:
            self.record.action = "failed"
            self.tell("The action failed", "The first answer stands.")
            return
        self.record.action = diagnosis.action
        self.record.final_correct, self.record.f1 = final.outcome.correct, final.outcome.f1
        self.tell(
            f"Final answer, after {diagnosis.action}",
            f"{final.answer}\n\nResult: {final.outcome.result}",
        )


def _finding(role: Role, draw: int, put: Variant, decision: Decision[Diagnosis]) -> RoleDiagnosis:
    made = decision.value
    return RoleDiagnosis(
        role=role,
        draw=draw,
        attribution=made.attribution if made else None,
        action=made.action if made else None,
        cause=decision.cause,
        wording=put.wording,
        first_option=put.first_option,
    )


async def executing(work: Callable[[], T]) -> T:
    """Off the event loop, so that other samples go on while a query runs."""
    async with concurrency("rolecall/execution", MAX_RUNNING, visible=False):
        return await asyncio.to_thread(work)
