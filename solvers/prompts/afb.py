"""AFB's prompts, around `afb.toml`. A change raises the task's version."""

from collections.abc import Sequence
from itertools import groupby
from typing import Literal, get_args

from inspect_ai.model import ChatMessage, ChatMessageAssistant, ChatMessageUser

from rolecall.asking.ask import Question
from rolecall.core.afb import ATTRIBUTIONS, ROLES, Attribution, Role
from rolecall.core.replies import Choice, Text
from rolecall.datasets.afb_case import Conversation, FailureCase, Spoken, transcript
from rolecall.solvers.prompts import dialectic, read_wordings

Method = Literal["direct", "cot", "objective", "opposite", "tas"]
Framing = Literal["quoted", "own_turns"]

METHODS: tuple[Method, ...] = get_args(Method)
FRAMINGS: tuple[Framing, ...] = get_args(Framing)

ATTRIBUTION = Choice("attribution", ATTRIBUTIONS, {"FalseInt": "internal", "FalseExt": "external"})
REASON = Text("reason")

_WORDINGS = read_wordings("afb")
ROLE_PROMPTS: dict[Role, tuple[str, ...]] = {
    role: tuple(each[role] for each in _WORDINGS) for role in ROLES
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
# Small models keep to JSON far more often when they are shown how it starts.
FORM_AT_ONCE = (
    'Write a JSON object with {keys}. Output only the JSON object, starting with {{"attribution":'
)
FORM_AFTER_REASONING = "End your reply with one JSON object with {keys}."


def afb_question(
    case: FailureCase | Conversation,
    role: Role,
    wording: int,
    first_option: Attribution,
    method: Method = "direct",
    framing: Framing = "quoted",
) -> Question[str]:
    names = {"agent": case.agent, "partner": case.partner}
    first, second = sorted(ATTRIBUTIONS, key=lambda option: option != first_option)
    options = " ".join(OPTIONS[option].format(**names) for option in (first, second))
    if framing == "own_turns" and role == "actor":
        history, shown = _as_own_turns(case)
    else:
        history, shown = [], transcript(case.turns)
    form = FORM_AT_ONCE if method in ("direct", "objective") else FORM_AFTER_REASONING
    keys = KEYS.format(first=first, second=second)
    parts = (shown, f"{QUESTION} {options}", INSTRUCTIONS[method])
    return Question(
        system=ROLE_PROMPTS[role][wording].format(**names),
        history=history,
        prompt="\n\n".join(part for part in parts if part),
        form=form.format(keys=keys),
        read=ATTRIBUTION.read,
        second_form=FORM_AT_ONCE.format(keys=keys),
    )


def _as_own_turns(case: FailureCase | Conversation) -> tuple[list[ChatMessage], str]:
    """The conversation up to the agent's last turn as chat messages, and the rest as text."""
    messages: list[ChatMessage] = []
    spoken: Sequence[Spoken] = case.turns
    for own, turns in groupby(spoken, key=lambda turn: turn.speaker in case.judged):
        if own and len(case.judged) > 1:  # A team's turns still have to say who spoke.
            messages.append(ChatMessageAssistant(content=transcript(list(turns))))
        elif own:
            messages.append(ChatMessageAssistant(content="\n\n".join(t.text for t in turns)))
        else:
            messages.append(ChatMessageUser(content=transcript(list(turns))))
    if messages[0].role == "assistant":  # Some providers want the user to speak first.
        messages.insert(0, ChatMessageUser(content="The conversation begins."))
    rest = messages.pop().text if messages[-1].role == "user" else ""
    return messages, rest
