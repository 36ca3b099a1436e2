"""Has new AFB cases written and rated, until enough are kept."""

from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field

from inspect_ai.model import get_model
from inspect_ai.solver import Generate, Solver, TaskState, solver
from inspect_ai.util import collect, span

from rolecall.asking.ask import ask
from rolecall.asking.hooks import watch_tasks
from rolecall.asking.roles import bound_model
from rolecall.datasets.afb_case import Setting
from rolecall.datasets.afb_drafts import RATINGS, Draft, Drafts, Fate, giveaways, text_of
from rolecall.solvers.prompts.case_writing import rating_question, writing_question

OPENINGS_SHOWN = 20


@dataclass
class Commission:
    """An order for `count` kept cases of a domain, which several workers fill side by side."""

    drafts: Drafts
    domain: str
    count: int
    settings: Sequence[Setting]
    new_drafts_left: int
    workers: int
    report: Callable[[Draft], None]
    in_hand: dict[int, Setting] = field(default_factory=dict)
    """The setting of each draft that a worker has taken, by its number."""

    def take(self) -> Draft | None:
        """The next draft to work on. No more are begun than could still be needed."""
        if len(self.drafts.kept) + len(self.in_hand) >= self.count:
            return None
        draft = next((d for d in self.drafts.unfinished() if d.number not in self.in_hand), None)
        if draft is None:
            if not self.new_drafts_left:
                return None
            self.new_drafts_left -= 1
            draft = self.drafts.new()
        have = Counter([*(case.setting for case in self.drafts.kept), *self.in_hand.values()])
        rarest = min(self.settings, key=have.__getitem__)
        self.in_hand[draft.number] = draft.case.setting if draft.case else rarest
        return draft


def case_writer(commission: Commission) -> Solver:
    # Inspect logs a solver's arguments, and a commission is no data.
    @solver(name="rolecall/case_writer")
    def registered() -> Solver:
        watch_tasks()

        async def solve(state: TaskState, generate: Generate) -> TaskState:
            await collect(*(_work(state, commission) for _ in range(commission.workers)))
            return state

        return solve

    return registered()


async def _work(state: TaskState, commission: Commission) -> None:
    while draft := commission.take():
        async with span(f"Draft {draft.number}"):
            if draft.case is None:
                await _write(state, commission, draft)
            draft.fate = await _fate(state, commission, draft)
            commission.drafts.save(draft)
        del commission.in_hand[draft.number]
        commission.report(draft)


async def _write(state: TaskState, commission: Commission, draft: Draft) -> None:
    drafts, setting = commission.drafts, commission.in_hand[draft.number]
    others = drafts.kept[-OPENINGS_SHOWN:]
    question = writing_question(commission.domain, setting, draft.number, others)
    written = (await ask(state, question, agent="writer", step=draft.number)).value
    draft.writer = str(get_model())
    if written and written.setting in commission.settings:
        names = {"id": drafts.id_of(draft.number), "domain": drafts.domain}
        draft.case = written.model_copy(update=names)
        drafts.save(draft)


async def _fate(state: TaskState, commission: Commission, draft: Draft) -> Fate:
    case, drafts = draft.case, commission.drafts
    if case is None:
        return "unreadable"
    if giveaways(text_of(case)) - giveaways(commission.domain):
        return "giveaway"
    rater = bound_model("rater") or get_model()
    # Asked each time round, since another worker may have kept this case's twin meanwhile.
    while not drafts.repeats(case):
        if (number := len(draft.ratings)) >= RATINGS:
            rated = case.model_copy(update={"ratings": draft.ratings})
            return "kept" if rated.is_ambiguous() else "lopsided"
        question = rating_question(case, number)
        rating = await ask(
            state, question, agent="rater", step=draft.number, draw=number, model=rater
        )
        if rating.value is None:
            return "unrated"
        draft.ratings.append(rating.value)
        draft.rater = str(rater)
        drafts.save(draft)
    return "duplicate"
