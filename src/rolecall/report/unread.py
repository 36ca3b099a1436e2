"""Why a run's replies went unread, and what to do about it."""

from collections import Counter
from typing import Any, NamedTuple

from inspect_ai.model import ModelOutput

from rolecall.core.replies import Reply
from rolecall.report.settings import model_events
from rolecall.studies.section import Run, Section

READ_THEM = "Read the replies with inspect view, to see why they held no answer."
_MORE_TOKENS = "raise --max-tokens, or lower --reasoning-effort"
_ADVICE = {
    "refused": "Most missing answers were refusals: read them with inspect view.",
    "cut_off": "Most missing answers were cut off: raise --max-tokens, or shorten the prompt.",
}


class Unread(NamedTuple):
    advice: str = READ_THEM
    mark: str = ""
    """What to mark the run with, however few replies it concerns."""


def why_unread(location: str, run: Run[Any], section: Section[Any]) -> Unread:
    """A record does not say whether it was reasoning that took the tokens, but the calls do."""
    unread = [
        ((sample.id, sample.epoch), cause)
        for sample in run.samples
        for decision in section.decisions(sample.record)
        if (cause := decision.get("cause"))
    ]
    if not unread:
        return Unread()
    ((commonest, _),) = Counter(cause for _, cause in unread).most_common(1)
    advice = _ADVICE.get(commonest, READ_THEM)
    suspects = dict.fromkeys(sample for sample, cause in unread if cause != "refused")
    if not any(_only_reasoned(event.output) for event in model_events(location, suspects)):
        return Unread(advice)
    mark = f"reasoning used up all tokens before an answer: {_MORE_TOKENS}"
    return Unread(advice if commonest == "refused" else f"The model's {mark}.", mark)


def _only_reasoned(output: ModelOutput) -> bool:
    if not output.choices or output.stop_reason not in ("max_tokens", "unknown"):
        return False
    reply = Reply.of(output.message.text)
    return not reply.text and (reply.cut_off or output.stop_reason == "max_tokens")
