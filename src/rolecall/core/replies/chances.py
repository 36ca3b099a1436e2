"""The probability that a model gave each label, from the log probabilities of its tokens."""

import re
from bisect import bisect_right
from collections.abc import Sequence
from itertools import accumulate

from rolecall.core.replies.reply import Token, Unreadable


def label_chances(tokens: Sequence[Token], key: str, labels: Sequence[str]) -> dict[str, float]:
    """At the token that begins the value of `key`. They add up to 1.

    No two labels may begin alike. A label that the provider does not list there has none.
    """
    text, names = "".join(token.text for token in tokens), "|".join(labels)
    patterns = (
        rf'"{key}"\s*:\s*"({names})"',
        # Where the options are ticked off, the one that comes first is not the one chosen.
        rf'{key}\W+({names})\b(?!"\s*:\s*(?:true|false))',
        rf"\A\W*({names})\W*\Z",
    )
    searches = (list(re.finditer(pattern, text, re.IGNORECASE)) for pattern in patterns)
    if not (matches := next(filter(None, searches), None)):
        raise Unreadable("unreadable", key)
    ends = list(accumulate(len(token.text) for token in tokens))
    mass = dict.fromkeys(labels, 0.0)
    for rival, chance in tokens[bisect_right(ends, matches[-1].start(1))].rivals.items():
        word = re.sub(r"^[\W_Ġ]+|\W+$", "", rival).lower()
        for label in labels:
            if word and label.startswith(word):
                mass[label] += chance
    if not (total := sum(mass.values())):
        raise Unreadable("unreadable", key)
    return {label: chance / total for label, chance in mass.items()}
