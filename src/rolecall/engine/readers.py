"""How an answer is asked for and turned into a value. A reader knows no design, and no subject."""

import json
import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import Generic, TypeVar

from inspect_ai.model import GenerateConfig

from rolecall.core.errors import InputError
from rolecall.core.experiment import Scale
from rolecall.core.replies import Reply
from rolecall.core.replies.reply import label_chances

T = TypeVar("T")

# Some providers allow no more. A label that is not among them is too unlikely to matter.
_TOP_LOGPROBS = 5
_FORM = "Give your answer as one JSON object of the form "
_ASKED = re.compile(
    rf'{_FORM}\{{"(?P<key>[^"]+)": <(?:one of (?P<choices>.+)|a (?P<whole>whole )?number from '
    r"(?P<low>\S+) to (?P<high>\S+))>\}\.\Z"
)


@dataclass(frozen=True)
class Reader(Generic[T]):
    """`read`, `form` and `second_form` are those of a `Question`."""

    read: Callable[[Reply], T]
    form: str
    second_form: str = ""
    config: GenerateConfig | None = None
    """The settings that `read` needs the subject to be asked with."""


def scale_reader(scale: Scale, order: int | None) -> Reader[float | str]:
    """Reads a number or a choice from JSON. The choice at the index `order` is named first."""
    if scale.choices:
        value = f"one of {json.dumps(scale.in_order(order or 0), ensure_ascii=False)[1:-1]}"
    else:
        low, high = scale.range
        value = f"a {'whole number' if scale.whole else 'number'} from {low:.15g} to {high:.15g}"
    return Reader(scale.reader.read, f'{_FORM}{{"{scale.key}": <{value}>}}.')


def scale_asked_for(conversation: str) -> Scale | None:
    """The scale of the `scale_reader` whose request ends the conversation, if one does."""
    if (asked := _ASKED.search(conversation.rpartition("\n")[2])) is None:
        return None
    if asked["choices"]:
        return Scale(key=asked["key"], choices=json.loads(f"[{asked['choices']}]"))
    ends = float(asked["low"]), float(asked["high"])
    return Scale(key=asked["key"], range=ends, whole=bool(asked["whole"]))


def probability_reader(choice: Reader[float], key: str, labels: Sequence[str]) -> Reader[float]:
    """Asks as `choice` does, and reads the probability that `key` got the first of the labels."""

    def read(reply: Reply) -> float:
        if reply.text and not reply.tokens:
            raise InputError(
                "answer=logprobs needs log probabilities, and the model's reply came without them. "
                "Many providers and most reasoning models give none. Use answer=share or "
                "answer=choice."
            )
        choice.read(reply)  # What is no clear answer has no probability either.
        return label_chances(reply.tokens, key, labels)[labels[0]]

    config = GenerateConfig(logprobs=True, top_logprobs=_TOP_LOGPROBS)
    return replace(choice, read=read, config=config)
