"""Which of the values in a reply is its answer.

Asking again costs a call, and a misreading costs the result. So values that conflict give no
answer, unless the reply plainly marks the last as final.
"""

import re
from collections.abc import Callable, Sequence
from typing import Literal, NamedTuple

from rolecall.core.replies.labels import Label
from rolecall.core.replies.reply import PATTERNS

_LEAD_CHARACTERS = 300
_CUES = {
    meaning: re.compile(rf"\b(?:{'|'.join(phrases)})\b", re.IGNORECASE)
    for meaning, phrases in PATTERNS["cues"].items()
}
_SECOND_THOUGHTS = "|".join(PATTERNS["cues"]["second_thoughts"])
_REVISES = re.compile(rf"\b(?:{_SECOND_THOUGHTS}|synthesis)\b", re.IGNORECASE)
_TAKES_BACK = re.compile(
    rf"(?:^|[.!?,] )[\W_]{{0,8}}(?:(?:but|hmm|oh|no),? )?(?:{_SECOND_THOUGHTS}|make that)\b",
    re.IGNORECASE | re.MULTILINE,
)
_DECIDES = re.compile(
    r"\b(?:I|we)(?:'ll| will| shall| should| am going to)? (?:\w+ly |now |therefore )?"
    r"(?:propose|pick|choose|vote|go with|say|send|guess|select|switch to|settle on|adopt|keep)\b"
    r"(?P<what>[^\n]{0,30}?(?=[,;(]|\.(?!\d)|\n|$)|[^\n]{30})",
    re.IGNORECASE,
)
_SENTENCE_END = re.compile(r"[.!?>][\s*_]|(?<![:\s*`])[\s*`]*\n|\}")
_FENCE_LINE = re.compile(r"```\w*\n?")


class Candidate(NamedTuple):
    start: int
    end: int
    """For a label, where its value begins."""
    value: object
    """Or else the `Unreadable` that it gave."""
    kind: Literal["object", "label", "prose", "box"]


def last_is_final(
    candidates: Sequence[Candidate], text: str, has_rival: Callable[[str, object], bool]
) -> bool:
    """`has_rival` says whether a text mentions another value than the one given."""
    last = candidates[-1]
    rivals = [other for other in candidates if other.value != last.value]
    agreeing = (other for other in candidates if not rivals or other.start > rivals[-1].start)
    if not any(_is_own(text, candidate) for candidate in agreeing):
        return False
    if rivals and not _overrules(text, last, rivals):
        return False
    after = text[last.end :]
    decisions = [decision["what"] for decision in _DECIDES.finditer(after)]
    undone = (
        _TAKES_BACK.search(after),
        any(has_rival(what, last.value) for what in decisions),
        # In running text, the value may only have been a step on the way.
        decisions and all(candidate.kind == "prose" for candidate in candidates),
    )
    return not any(undone)


def label_beside(labels: Sequence[Label], verdicts: Sequence[Label], text: str) -> Label | None:
    """Of one key's labels, that which goes with the last verdict, and is no later remark."""
    last = labels[-1]
    revised = len(labels) > 1 and _REVISES.search(text, labels[-2].span[1], last.span[0])
    if len(labels) == 1 or not verdicts or revised or _CUES["final"].search(last.text):
        return last
    place = verdicts[-1].span[0]

    def near(label: Label) -> bool:
        start, end = sorted((label.span[0], place))
        return not re.search(r"\n\s*\n", text[start : end + 1])

    nearby = list(filter(near, labels))
    before = [label for label in nearby or labels if label.span[0] < place]
    after = [label for label in nearby or labels if label.span[0] > place]
    if not before or not after:
        return before[-1] if before else after[0]
    if len(verdicts) > 1 and verdicts[0].span < labels[0].span:  # Each verdict leads its block.
        return after[0]
    return before[-1] if nearby else None


def _lead(text: str, candidate: Candidate) -> str:
    """What leads into it: its sentence, or a line that ends with a colon, and its label."""
    before = text[max(0, candidate.start - _LEAD_CHARACTERS) : candidate.start]
    label = "" if candidate.kind in ("object", "box") else text[candidate.start : candidate.end]
    return _SENTENCE_END.split(_FENCE_LINE.sub("", before) + " ")[-1] + label


def _is_own(text: str, candidate: Candidate) -> bool:
    """Whether it is neither an example, nor a condition, nor someone else's."""
    lead = _lead(text, candidate)
    claimed = (
        _CUES["own"].search(lead) and ":" in lead[-20:] and not _CUES["supposing"].search(lead)
    )
    return bool(claimed) or not _CUES["not_its_own"].search(lead)


def _overrules(text: str, last: Candidate, rivals: Sequence[Candidate]) -> bool:
    lead = _lead(text, last)
    if _CUES["not_its_own"].search(lead) or _CUES["elsewhere"].search(lead):
        return False
    if _CUES["final"].search(lead):
        return True
    if any(_CUES["final"].search(_lead(text, rival)) for rival in rivals):
        return False
    # The object that was asked for, by itself at the end, outranks what was said in passing.
    alone = last.kind == "object" and not re.search(r"\w", lead + text[last.end :])
    return bool(
        (alone and all(rival.kind == "prose" for rival in rivals))
        or all(_CUES["draft"].search(_lead(text, rival)) for rival in rivals)
        or (last.kind != "prose" and _REVISES.search(text, rivals[-1].end, last.start))
    )
