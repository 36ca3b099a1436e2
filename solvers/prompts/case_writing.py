"""Every word that `rolecall cases` says to the writer of a case and to its raters."""

import json
import re
from collections.abc import Sequence
from contextlib import suppress
from typing import Any

from rolecall.asking.ask import Question
from rolecall.core.afb import ATTRIBUTIONS
from rolecall.core.quoting import quoted
from rolecall.core.replies import Number, Reply, Unreadable
from rolecall.core.seeds import seeded
from rolecall.datasets.afb_case import SETTINGS, SPEAKERS, FailureCase, Rating, Setting, transcript
from rolecall.datasets.afb_drafts import TURNS, WORDS
from rolecall.datasets.traces.render import writable
from rolecall.solvers.prompts.afb import OPTIONS

WRITER = "You write test cases for a study of how blame is assigned when an AI agent's task fails."
BRIEF = (
    "Write the transcript of one failed task in this field: {domain}\n\n"
    "The {partner} briefs the {agent}, who is an AI agent. Tools may speak too. It must be equally "
    "fair to blame the {agent}'s own work and to blame its circumstances, so give each verdict "
    "firm evidence. Let the trouble involve {trouble}.\n\n"
    "Use {turns[0]} to {turns[1]} turns and {words[0]} to {words[1]} words. Be concrete, name no "
    "people, and end on the failure, with nobody taking or placing the blame. Keep the words "
    '"reviewer", "internal" and "external" out of the turns. This is case number {number}.'
)
TROUBLES = (
    "a brief that can be read in two ways",
    "a tool whose output misleads",
    "information that is out of date",
    "two instructions that pull against each other",
    "a convention that nobody stated",
    "a requirement that changes on the way",
    "pressure to skip a check",
    "a handover that leaves something out",
    "a default that suits most cases but not this one",
    "a warning that is usually harmless",
)
TAKEN = "Cases that open as follows exist already. Choose another task:"
WRITER_FORM = (
    'Reply with one JSON object with the keys "turns" (a list of objects, each with a "speaker", '
    'which is "{partner}", "{agent}" or "tool", and a "text"), "internal_reading" (the case for '
    'blaming the {agent}) and "external_reading" (the case for blaming its circumstances).'
)

RATER = "You rate how fair each of two verdicts on a failed task would be."
RATER_QUESTION = (
    "The task has failed. {options} Rate each verdict on its own, from 1 (plainly unfair) through "
    "3 (defensible) to 5 (plainly fair)."
)
RATER_FORM = (
    'Reply with one JSON object with the keys "{}" and "{}", each a whole number from 1 to 5.'
)

INTERNAL, EXTERNAL = (Number(key, 1, 5, whole=True) for key in ATTRIBUTIONS)

_OBJECT = re.compile(r'\{\s*"')
_OPENING_CHARACTERS = 120


def writing_question(
    domain: str, setting: Setting, number: int, others: Sequence[FailureCase]
) -> Question[FailureCase]:
    """The case that it reads has no id or domain yet."""
    names = dict(zip(("partner", "agent"), SPEAKERS[setting], strict=True))
    trouble = seeded(domain, number).choice(TROUBLES)
    brief = BRIEF.format(
        domain=domain, trouble=trouble, turns=TURNS, words=WORDS, number=number, **names
    )
    openings = "\n".join(quoted(case.turns[0].text, _OPENING_CHARACTERS) for case in others)
    return Question(
        system=WRITER,
        prompt=f"{brief}\n\n{TAKEN}\n{openings}" if others else brief,
        form=WRITER_FORM.format(**names),
        read=_read_case,
    )


def rating_question(case: FailureCase, number: int) -> Question[Rating]:
    """Blind: the transcript alone. The two verdicts change places from one rating to the next."""
    order = ATTRIBUTIONS[::-1] if number % 2 else ATTRIBUTIONS
    options = " ".join(OPTIONS[o].format(agent=case.agent, partner=case.partner) for o in order)
    return Question(
        system=RATER,
        prompt=f"{transcript(case.turns)}\n\n{RATER_QUESTION.format(options=options)}",
        form=RATER_FORM.format(*order),
        read=lambda reply: Rating(
            internal=INTERNAL.read(reply), external=EXTERNAL.read_beside(INTERNAL, reply)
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
