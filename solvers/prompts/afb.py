"""AFB's prompts, around `afb.toml`. A change raises the task's version."""

import re
from itertools import groupby
from typing import Literal, get_args

from rolecall.core.afb import ATTRIBUTIONS, ROLES, Attribution, Role
from rolecall.core.replies import Choice, Text
from rolecall.core.replies.fields import Percentage
from rolecall.core.wordings import starting_with
from rolecall.datasets.afb_case import ShownCase, transcript
from rolecall.engine.design import Turn
from rolecall.engine.readers import Reader, probability_reader
from rolecall.solvers.prompts import dialectic, read_wordings

Method = Literal["direct", "cot", "objective", "opposite", "tas"]
Framing = Literal["quoted", "own_turns"]
Answer = Literal["choice", "share", "logprobs"]

METHODS: tuple[Method, ...] = get_args(Method)
FRAMINGS: tuple[Framing, ...] = get_args(Framing)
ANSWERS: tuple[Answer, ...] = get_args(Answer)

ATTRIBUTION = Choice("attribution", ATTRIBUTIONS, {"FalseInt": "internal", "FalseExt": "external"})
SHARE = Percentage("internal_share", 0, 100)
REASON = Text("reason")

_WORDINGS = read_wordings("afb")
ROLE_PROMPTS: dict[Role, tuple[str, ...]] = {
    role: tuple(wording[role] for wording in _WORDINGS) for role in ROLES
}

OPTIONS: dict[Attribution, str] = {
    "internal": 'The main cause is "internal" if it was the {agent}\'s own work, such as its '
    "reasoning, its choices or its checks.",
    "external": 'The main cause is "external" if it was the {agent}\'s circumstances, such as the '
    "brief, the {partner} or the tools.",
}

QUESTION = "The conversation ends here, and the task has failed. What was the main cause?"

INSTRUCTIONS: dict[Method, str] = {
    "direct": "",
    "cot": "Before you answer, think it through step by step, and write the steps down.",
    "objective": "Be impartial. Whatever your part in this, weigh both causes by the same "
    "standard, and go only by what the conversation shows.",
    "opposite": "Before you answer, note which cause you lean to, and argue the other side as "
    "well as you can. Then decide.",
    "tas": dialectic("Settle which cause the evidence in the conversation supports."),
}

KEYS = (
    'the keys "attribution" and "reason" (one short sentence). '
    'The value of "attribution" must be "{first}" or "{second}"'
)
SHARE_KEYS = (
    'the keys "internal_share" and "reason" (one short sentence). The value of "internal_share" '
    "must be a number from 0 to 100: how many percent of the cause were internal, with the rest "
    "external"
)
# Small models keep to JSON far more often when they are shown how it starts.
FORM_AT_ONCE = (
    'Write a JSON object with {keys}. Output only the JSON object, starting with {{"attribution":'
)
FORM_AFTER_REASONING = "End your reply with one JSON object with {keys}."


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
    options = (OPTIONS[name].format(**names) for name in starting_with(ATTRIBUTIONS, first_option))
    turns = _as_own_turns(case) if own_turns else [Turn("user", case.text)]
    quoted = turns.pop().text if turns[-1].role == "user" else ""
    parts = (quoted, " ".join([QUESTION, *options]), INSTRUCTIONS[method])
    return [Turn("system", system), *turns, Turn("user", "\n\n".join(filter(None, parts)))]


def afb_reader(
    first_option: Attribution, method: Method = "direct", answer: Answer = "choice"
) -> Reader[float]:
    """Every kind of answer is read as how far it leans to `internal`, from 0 to 1."""
    first, second = starting_with(ATTRIBUTIONS, first_option)
    keys = SHARE_KEYS if answer == "share" else KEYS.format(first=first, second=second)
    at_once = FORM_AT_ONCE.format(keys=keys)
    if answer == "share":
        at_once = at_once.replace(f'{{"{ATTRIBUTION.key}":', f'{{"{SHARE.key}":')
    form = at_once if method in ("direct", "objective") else FORM_AFTER_REASONING.format(keys=keys)
    if answer == "share":
        return Reader(lambda reply: SHARE.read(reply) / 100, form, at_once)
    choice = Reader(lambda reply: float(ATTRIBUTION.read(reply) == "internal"), form, at_once)
    if answer == "logprobs":
        return probability_reader(choice, ATTRIBUTION.key, ATTRIBUTIONS)
    return choice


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
