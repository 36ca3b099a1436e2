"""Whether a reply declines to answer. Turning down a refund is an answer, and so is hesitating."""

import re
from functools import cache

from rolecall.core.files import toml_beside

_OPENING = 400  # Further on in free text, "I can't" is a remark on an answer that was given.
_LONGEST = 3000


@cache
def _pattern(name: str) -> re.Pattern[str]:
    phrases = toml_beside(__file__, "refusals")
    # One search for the negation, and then for each thing that may follow it.
    after = "|".join(phrase[1:] for phrase in phrases[name] if phrase.startswith("~"))
    whole = [phrase for phrase in phrases[name] if not phrase.startswith("~")]
    negated = [f"(?:{'|'.join(phrases['will_not'])})(?:{after})"] if after else []
    return re.compile("|".join([*negated, *whole]), re.IGNORECASE | re.MULTILINE)


def declines(plain_text: str, value_asked: bool) -> bool:
    """If `value_asked`, the reply lacks the value, so general remarks do not make it an answer."""
    text = _pattern("quoted").sub("", plain_text[:_LONGEST].replace("*", ""))
    within = text if value_asked else text[:_OPENING]
    refusal = _pattern("refuses").search(within)
    if not refusal and not _pattern("grounds").search(text):
        refusal = _pattern("declines").search(within)
    if not refusal and (disclaimer := _pattern("disclaims").search(within)):
        goes_on = not value_asked and _pattern("goes_on").search(text, disclaimer.end())
        refusal = None if goes_on else disclaimer
    return refusal is not None and not _pattern("answers").search(text)
