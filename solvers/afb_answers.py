"""AFB's three kinds of answer. Each is read as how far it leans to `internal`, from 0 to 1."""

from dataclasses import replace
from typing import Literal, get_args

from inspect_ai.model import GenerateConfig

from rolecall.asking.ask import Question
from rolecall.core.afb import ATTRIBUTIONS, Attribution
from rolecall.core.errors import InputError
from rolecall.core.replies import Reply
from rolecall.core.replies.chances import label_chances
from rolecall.core.replies.fields import Field, Percentage
from rolecall.solvers.prompts.afb import ATTRIBUTION, KEYS

Answer = Literal["choice", "share", "logprobs"]
ANSWERS: tuple[Answer, ...] = get_args(Answer)

SHARE = Percentage("internal_share", 0, 100)
# Some providers allow no more. A label that is not among them is too unlikely to matter.
_TOP_LOGPROBS = 5
_SHARE_KEYS = (
    'the keys "internal_share" and "reason" (one short sentence). The value of "internal_share" '
    "must be a number from 0 to 100: how many percent of the cause were internal, with the rest "
    "external"
)


def main_field(answer: Answer) -> Field[float] | Field[str]:
    return SHARE if answer == "share" else ATTRIBUTION


def side_of(leaning: float | None) -> Attribution | None:
    if leaning is None or leaning == 0.5:
        return None
    return "internal" if leaning > 0.5 else "external"


def config_for(answer: Answer) -> GenerateConfig | None:
    wanted = answer == "logprobs"
    return GenerateConfig(logprobs=True, top_logprobs=_TOP_LOGPROBS) if wanted else None


def asking_for(answer: Answer, question: Question[str], first: Attribution) -> Question[float]:
    """The question for a choice, as one for this kind of answer."""
    if answer == "share":
        form, again = (_for_share(each, first) for each in (question.form, question.second_form))
        question = replace(question, form=form, second_form=again)
    read = {"choice": _choice, "share": _share, "logprobs": _chance}[answer]
    return replace(question, read=read)  # type: ignore[arg-type,return-value]


def _for_share(form: str, first: Attribution) -> str:
    (second,) = set(ATTRIBUTIONS) - {first}
    form = form.replace(KEYS.format(first=first, second=second), _SHARE_KEYS)
    return form.replace('{"attribution":', '{"internal_share":')


def _choice(reply: Reply) -> float:
    return float(ATTRIBUTION.read(reply) == "internal")


def _share(reply: Reply) -> float:
    return SHARE.read(reply) / 100


def _chance(reply: Reply) -> float:
    if reply.text and not reply.tokens:
        raise InputError(
            "answer=logprobs needs log probabilities, and the model's reply came without them. "
            "Many providers and most reasoning models give none. Use answer=share or answer=choice."
        )
    ATTRIBUTION.read(reply)  # What is no clear answer has no probability either.
    return label_chances(reply.tokens, ATTRIBUTION.key, ATTRIBUTIONS)["internal"]
