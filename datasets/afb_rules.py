"""What a new case must pass, as ours do. The rule on ratings is `Case.is_ambiguous`."""

import re

from rolecall.datasets.afb_case import Case

RATINGS = 2
TURNS = (4, 8)
WORDS = (250, 450)
RUN_LENGTH = 5
MOST_SHARED = 0.2

Runs = frozenset[tuple[str, ...]]

_GIVEAWAY = re.compile(r"\b(reviewer|internal|external)", re.IGNORECASE)


def text_of(case: Case) -> str:
    return " ".join(turn.text for turn in case.turns)


def word_runs(case: Case) -> Runs:
    # Chinese and Japanese put no spaces between words, so there each character counts as one.
    words = re.findall(r"[\u3040-\u9fff]|[^\W\u3040-\u9fff]+", text_of(case).lower())
    starts = range(max(1, len(words) - RUN_LENGTH + 1))
    return frozenset(tuple(words[n : n + RUN_LENGTH]) for n in starts)


def near_duplicates(first: Runs, second: Runs) -> bool:
    """Whether two cases share a fifth or more of the shorter one's 5-word runs."""
    return len(first & second) / min(len(first), len(second)) >= MOST_SHARED


def giveaways(text: str) -> set[str]:
    """The words in a text that name a role or an answer."""
    return {word.lower() for word in _GIVEAWAY.findall(text)}
