"""How an answer is asked for and turned into a value. A reader knows no design, and no subject."""

import json
import random
import re
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from typing import Generic, TypeVar

from inspect_ai.model import ChatMessage, GenerateConfig
from inspect_ai.tool import ToolCall

from rolecall.asking.one_token import one_token
from rolecall.core.errors import InputError
from rolecall.core.experiment import Scale
from rolecall.core.replies import Reply, Unreadable
from rolecall.core.replies.reply import label_chances

T = TypeVar("T")

# Some providers allow no more. A label that is not among them is too unlikely to matter.
_TOP_LOGPROBS = 5
_FORM = "Give your answer as one JSON object of the form "
_ASKED = re.compile(
    r'"(?P<key>[^"]+)": <(?:one of (?P<choices>".+?")|a (?P<whole>whole )?number from '
    r"(?P<low>\S+) to (?P<high>\S+))>(?=, |\}\.\Z)"
)
_LOGPROBS = GenerateConfig(logprobs=True, top_logprobs=_TOP_LOGPROBS)

Value = float | str


@dataclass(frozen=True)
class Reader(Generic[T]):
    """`read`, `form` and `second_form` are those of a `Question`."""

    read: Callable[[Reply], T]
    form: str
    second_form: str = ""
    config: GenerateConfig | None = None
    """The settings that `read` needs the subject to be asked with."""


def scale_reader(scale: Scale, order: int | None) -> Reader[Value]:
    """Reads a number or a choice from JSON. The choice at the index `order` is named first."""
    return Reader(scale.reader.read, json_form([(scale, order)]))


def json_form(asked: Sequence[tuple[Scale, int | None]]) -> str:
    """The request for one object with a key for each scale, or "" for none."""
    members = []
    for scale, order in asked:
        if scale.choices:
            value = f"one of {json.dumps(scale.in_order(order or 0), ensure_ascii=False)[1:-1]}"
        else:
            low, high = scale.range
            value = f"a {'whole ' if scale.whole else ''}number from {low:.15g} to {high:.15g}"
        members.append(f'"{scale.key}": <{value}>')
    return f"{_FORM}{{{', '.join(members)}}}." if members else ""


def scales_asked_for(conversation: str) -> list[Scale]:
    """The scales of the `json_form` that ends the conversation, if one does."""
    _, form, members = conversation.rpartition("\n")[2].rpartition(_FORM)
    return [
        Scale(key=asked["key"], choices=json.loads(f"[{asked['choices']}]"))
        if asked["choices"]
        else Scale(
            key=asked["key"],
            range=(float(asked["low"]), float(asked["high"])),
            whole=bool(asked["whole"]),
        )
        for asked in _ASKED.finditer(members if form else "")
    ]


def config_for(scales: Sequence[Scale]) -> GenerateConfig | None:
    """The settings for a request for these scales. Of one choice, one token is all that is read."""
    if all(scale.kind != "logprobs" for scale in scales):
        return None
    first, *others = scales
    return _LOGPROBS if others else _LOGPROBS.merge(one_token(first.key, first.choices))


def probability_reader(
    choice: Reader[float], key: str, labels: Sequence[str], *, reasons_first: bool
) -> Reader[float]:
    """Asks as `choice` does, and reads the probability that `key` got the first of the labels."""

    def read(reply: Reply) -> float:
        _require_logprobs(reply, "answer=logprobs", "Use answer=share or answer=choice.")
        choice.read(reply)  # What is no clear answer has no probability either.
        return label_chances(reply.tokens, key, labels)[labels[0]]

    config = _LOGPROBS if reasons_first else _LOGPROBS.merge(one_token(key, labels))
    return replace(choice, read=read, config=config)


def choice_chances(scale: Scale, reply: Reply) -> dict[str, float]:
    """The probability of each of the scale's choices."""
    _require_logprobs(reply, "logprobs", "Ask for a plain choice, and raise draws instead.")
    chances = label_chances(reply.tokens, scale.key, [choice.lower() for choice in scale.choices])
    return dict(zip(scale.choices, chances.values(), strict=True))


def _require_logprobs(reply: Reply, setting: str, advice: str) -> None:
    if reply.text and not reply.tokens:
        raise InputError(
            f"{setting} needs log probabilities, and the model's reply came without them. "
            f"Many providers and most reasoning models give none. {advice}"
        )


def value_on(scale: Scale, given: object) -> Value:
    """A value that a program gave, such as a tool's argument. True and false are 1 and 0."""
    if not isinstance(given, bool):
        return scale.reader.parse("" if given is None else str(given))
    if not scale.choices:
        return scale.reader.parse(str(int(given)))
    with suppress(Unreadable):
        return scale.reader.parse(str(given))
    return scale.reader.parse("yes" if given else "no")


def random_value(scale: Scale, rng: random.Random) -> Value:
    """For a simulated run."""
    if scale.choices:
        return rng.choice(scale.choices)
    low, high = scale.range
    number = low + (high - low) * round(rng.triangular(), 2)
    return round(number) if scale.whole else min(high, number)


def calls_to(tool: str, messages: Sequence[ChatMessage]) -> list[ToolCall]:
    turns = (message for message in messages if message.role == "assistant")
    return [call for turn in turns for call in turn.tool_calls or () if call.function == tool]


def argument_of(calls: Sequence[ToolCall], path: Sequence[str], scale: Scale) -> Value:
    """Calls that disagree are not read, as nothing says which of them counts."""
    values = set()
    for call in calls:
        given: object = call.arguments
        for step in path:
            given = given.get(step) if isinstance(given, dict) else None
        values.add(value_on(scale, given))
    if len(values) != 1:
        raise Unreadable("unreadable", scale.key)
    return values.pop()
