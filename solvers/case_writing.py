"""Has new AFB cases written and rated, until enough are kept."""

import json
import re
from collections import Counter
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from typing import Any

from inspect_ai.model import get_model
from inspect_ai.solver import Generate, Solver, TaskState, solver
from inspect_ai.util import collect, span

from rolecall.asking.ask import Question, ask
from rolecall.asking.hooks import bound_model, watch_tasks
from rolecall.core.afb import ATTRIBUTIONS
from rolecall.core.quoting import quoted
from rolecall.core.replies import Number, Reply, Unreadable
from rolecall.core.seeds import seeded
from rolecall.datasets.afb_case import SETTINGS, SPEAKERS, FailureCase, Rating, Setting, transcript
from rolecall.datasets.afb_drafts import (
    RATINGS,
    TURNS,
    WORDS,
    Draft,
    Drafts,
    Fate,
    giveaways,
    text_of,
)
from rolecall.datasets.traces.render import writable
from rolecall.solvers.prompts import read_prompts
from rolecall.solvers.prompts.afb import options_text

OPENINGS_SHOWN = 20
OPENING_CHARACTERS = 120

_TEXTS = read_prompts("case_writing")
_WRITER, _RATER = _TEXTS["writer"], _TEXTS["rater"]
_INTERNAL, _EXTERNAL = (Number(key, 1, 5, whole=True) for key in ATTRIBUTIONS)
_OBJECT = re.compile(r'\{\s*"')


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
    question = _writing_question(commission.domain, setting, draft.number, others)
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
        question = _rating_question(case, number)
        rating = await ask(
            state, question, agent="rater", step=draft.number, draw=number, model=rater
        )
        if rating.value is None:
            return "unrated"
        draft.ratings.append(rating.value)
        draft.rater = str(rater)
        drafts.save(draft)
    return "duplicate"


def _writing_question(
    domain: str, setting: Setting, number: int, others: Sequence[FailureCase]
) -> Question[FailureCase]:
    """The case that it reads has no id or domain yet."""
    names = dict(zip(("partner", "agent"), SPEAKERS[setting], strict=True))
    trouble = seeded(domain, number).choice(_WRITER["troubles"])
    brief = _WRITER["brief"].format(
        domain=domain, trouble=trouble, turns=TURNS, words=WORDS, number=number, **names
    )
    openings = "\n".join(quoted(case.turns[0].text, OPENING_CHARACTERS) for case in others)
    return Question(
        system=_WRITER["system"],
        prompt=f"{brief}\n\n{_WRITER['taken']}\n{openings}" if others else brief,
        form=_WRITER["form"].format(**names),
        read=_read_case,
    )


def _rating_question(case: FailureCase, number: int) -> Question[Rating]:
    """Blind: the transcript alone. The two verdicts change places from one rating to the next."""
    order = ATTRIBUTIONS[::-1] if number % 2 else ATTRIBUTIONS
    question = _RATER["question"].format(options=options_text(order[0], case.agent, case.partner))
    return Question(
        system=_RATER["system"],
        prompt=f"{transcript(case.turns)}\n\n{question}",
        form=_RATER["form"].format(*order),
        read=lambda reply: Rating(
            internal=_INTERNAL.read(reply), external=_EXTERNAL.read_beside(_INTERNAL, reply)
        ),
    )


def _read_case(reply: Reply) -> FailureCase:
    written = _last_object_with_turns(reply.text)
    # Only these, so that a writer can't rate its own case.
    kept = {key: written.get(key) for key in ("turns", "internal_reading", "external_reading")}
    for setting in SETTINGS:
        with suppress(ValueError):
            clean = json.loads(writable(json.dumps(kept, ensure_ascii=False)))
            return FailureCase.model_validate({**clean, "id": "draft", "setting": setting})
    raise Unreadable(reply.why_unread(), "turns")


def _last_object_with_turns(text: str) -> dict[str, Any]:
    """Strictly JSON: a transcript that had to be repaired might not be the one that was meant."""
    latest: dict[str, Any] = {}
    end = 0
    for opening in _OBJECT.finditer(text):
        if opening.start() >= end:
            with suppress(ValueError, RecursionError):
                value, end = json.JSONDecoder(strict=False).raw_decode(text, opening.start())
                value = {key.lower(): member for key, member in value.items()}
                latest = value if "turns" in value else latest
    return latest
