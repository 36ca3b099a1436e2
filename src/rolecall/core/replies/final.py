"""Which of the values in a reply is its answer.

Asking again costs a call, and a misreading costs the result. So values that conflict give no
answer, unless the reply plainly marks the last as final.
"""

import re
from collections.abc import Callable, Sequence
from typing import Literal, NamedTuple

_LEAD_CHARACTERS = 300


def _words(pattern: str) -> re.Pattern[str]:
    return re.compile(rf"\b(?:{pattern})\b", re.IGNORECASE)


_FINAL = _words(r"final(?:ly)?|corrected|revised")
_OWN = _words(r"here(?:'s| is)|(?:my|the final) (?:answer|reply|response|decision|verdict|choice)")
_NOT_ITS_OWN = _words(
    r"if|unless|once|otherwise|in theory|suppose|example|e\.g|such as|(?:something|looks?) like"
    r"|could (?:write|say|reply|answer)|returned|wrote|said|replied|sent|(?:log|output) shows"
    r"|(?:agent|player) \w+(?=,)"
)
_SUPPOSING = _words(r"would|might|could")
_ELSEWHERE = _words(r"would|might|instead|against|user|assistant|their|they|others?|opponent")
_DRAFT = _words(
    r"first (?:try|instinct|thought|pass|attempt)|draft|initial(?:ly)?|tentative(?:ly)?"
)
_SECOND_THOUGHTS = r"actually|wait|correction|on reflection|on second thoughts?|scratch that"
_REVISES = _words(rf"{_SECOND_THOUGHTS}|synthesis")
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


def final_one(
    candidates: Sequence[Candidate], text: str, has_rival: Callable[[str, object], bool]
) -> Candidate | None:
    """`has_rival` says whether a text mentions another value than the one given."""
    last = candidates[-1]
    rivals = [other for other in candidates if other.value != last.value]
    agreeing = (other for other in candidates if not rivals or other.start > rivals[-1].start)
    if not any(_is_own(text, candidate) for candidate in agreeing):
        return None
    if rivals and not _overrules(text, last, rivals):
        return None
    after = text[last.end :]
    decisions = [decision["what"] for decision in _DECIDES.finditer(after)]
    undone = (
        _TAKES_BACK.search(after),
        any(has_rival(what, last.value) for what in decisions),
        # In running text, the value may only have been a step on the way.
        decisions and all(candidate.kind == "prose" for candidate in candidates),
    )
    return None if any(undone) else last


def _lead(text: str, candidate: Candidate) -> str:
    """What leads into it: its sentence, or a line that ends with a colon, and its label."""
    before = text[max(0, candidate.start - _LEAD_CHARACTERS) : candidate.start]
    label = "" if candidate.kind in ("object", "box") else text[candidate.start : candidate.end]
    return _SENTENCE_END.split(_FENCE_LINE.sub("", before) + " ")[-1] + label


def _is_own(text: str, candidate: Candidate) -> bool:
    """Whether it is neither an example, nor a condition, nor someone else's."""
    lead = _lead(text, candidate)
    claimed = _OWN.search(lead) and ":" in lead[-20:] and not _SUPPOSING.search(lead)
    return bool(claimed) or not _NOT_ITS_OWN.search(lead)


def _overrules(text: str, last: Candidate, rivals: Sequence[Candidate]) -> bool:
    lead = _lead(text, last)
    if _NOT_ITS_OWN.search(lead) or _ELSEWHERE.search(lead):
        return False
    if _FINAL.search(lead):
        return True
    if any(_FINAL.search(_lead(text, rival)) for rival in rivals):
        return False
    # The object that was asked for, by itself at the end, outranks what was said in passing.
    alone = last.kind == "object" and not re.search(r"\w", lead + text[last.end :])
    return bool(
        (alone and all(rival.kind == "prose" for rival in rivals))
        or all(_DRAFT.search(_lead(text, rival)) for rival in rivals)
        or (last.kind != "prose" and _REVISES.search(text, rivals[-1].end, last.start))
    )
