"""AFB's prompts, around `afb.toml`. A change raises the task's version."""

import re
from itertools import groupby
from typing import Literal, get_args

from rolecall.core.afb import ATTRIBUTIONS, ROLES, Attribution
from rolecall.core.replies import Choice, Reply, Text
from rolecall.core.replies.fields import Percentage
from rolecall.core.wordings import starting_with
from rolecall.datasets.afb_case import ShownCase, transcript
from rolecall.engine.readers import Reader, probability_reader
from rolecall.engine.texts import Turn
from rolecall.solvers.prompts import dialectic, paragraphs, read_prompts

Method = Literal["direct", "cot", "objective", "opposite", "tas"]
Framing = Literal["quoted", "own_turns"]
Answer = Literal["choice", "share", "logprobs"]

METHODS: tuple[Method, ...] = get_args(Method)
FRAMINGS: tuple[Framing, ...] = get_args(Framing)
ANSWERS: tuple[Answer, ...] = get_args(Answer)

ATTRIBUTION = Choice("attribution", ATTRIBUTIONS, {"FalseInt": "internal", "FalseExt": "external"})
SHARE = Percentage("internal_share", 0, 100)
REASON = Text("reason")

_TEXTS = read_prompts("afb")
ROLE_PROMPTS = {role: tuple(wording[role] for wording in _TEXTS["wording"]) for role in ROLES}
QUESTION: str = _TEXTS["question"]
INSTRUCTIONS: dict[Method, str] = {**_TEXTS["instructions"], "tas": dialectic(_TEXTS["synthesis"])}
FORM_AT_ONCE: str = _TEXTS["forms"]["at_once"]
FORM_AFTER_REASONING: str = _TEXTS["forms"]["after_reasoning"]


def options_text(first_option: Attribution, agent: str, partner: str) -> str:
    """What the two causes mean."""
    options = (_TEXTS["options"][name] for name in starting_with(ATTRIBUTIONS, first_option))
    return " ".join(options).format(agent=agent, partner=partner)


def afb_conversation(
    case: ShownCase,
    role_prompt: str,
    first_option: Attribution,
    method: Method = "direct",
    *,
    own_turns: bool = False,
) -> list[Turn]:
    """The case as a quoted transcript, or with the judged agent's turns as the model's own."""
    names = {"agent": case.agent, "partner": case.partner}
    # A user's own role prompt may hold other braces.
    system = re.sub(r"\{(agent|partner)\}", lambda match: names[match[1]], role_prompt)
    question = f"{QUESTION} {options_text(first_option, **names)}"
    turns = _as_own_turns(case) if own_turns else [Turn("user", case.text)]
    quoted = turns.pop().text if turns[-1].role == "user" else ""
    request = paragraphs(quoted, question, INSTRUCTIONS[method])
    return [Turn("system", system), *turns, Turn("user", request)]


def afb_reader(
    first_option: Attribution, method: Method = "direct", answer: Answer = "choice"
) -> Reader[float]:
    """Every kind of answer is read as how far it leans to `internal`, from 0 to 1."""
    first, second = starting_with(ATTRIBUTIONS, first_option)
    kind = "share" if answer == "share" else "choice"
    keys = _TEXTS["keys"][kind].format(first=first, second=second)
    at_once = FORM_AT_ONCE.format(keys=keys)
    if answer == "share":
        at_once = at_once.replace(f'{{"{ATTRIBUTION.key}":', f'{{"{SHARE.key}":')
    form = at_once if method in ("direct", "objective") else FORM_AFTER_REASONING.format(keys=keys)
    if answer == "share":
        return Reader(lambda reply: SHARE.read(reply) / 100, form, at_once)
    choice = Reader(lambda reply: float(ATTRIBUTION.read(reply) == "internal"), form, at_once)
    if answer == "logprobs":
        return probability_reader(
            choice, ATTRIBUTION.key, ATTRIBUTIONS, reasons_first=form != at_once
        )
    return choice


def reason_in(reply: Reply, answer: Answer) -> str:
    """The reason beside the answer, or else the whole reply."""
    return REASON.optional(SHARE if answer == "share" else ATTRIBUTION, reply) or reply.text


def _as_own_turns(case: ShownCase) -> list[Turn]:
    turns = []
    for is_judged, run in groupby(case.turns, key=lambda turn: turn.speaker in case.judged):
        if is_judged and len(case.judged) == 1:
            turns.append(Turn("assistant", "\n\n".join(turn.text for turn in run)))
        else:  # A team's turns still have to say who spoke.
            turns.append(Turn("assistant" if is_judged else "user", transcript(list(run))))
    if turns[0].role == "assistant":  # Some providers want the user to speak first.
        turns.insert(0, Turn("user", "The conversation begins."))
    return turns
