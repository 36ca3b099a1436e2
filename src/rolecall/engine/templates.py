"""Texts with placeholders. A text is filled in one pass, so braces in what fills it stay text."""

import re
from collections.abc import Callable
from functools import lru_cache
from typing import NamedTuple

from rolecall.core.tables import column_name

# Quotes, a line break or ": " between the braces make it JSON or code, and no placeholder.
_INSIDE = r"""(?=[^{}]*\w)(?:(?!: )[^{}"'\n])+"""
_BRACES = re.compile(rf"\{{\{{(?P<doubled>{_INSIDE})\}}\}}|\{{(?P<single>{_INSIDE})\}}")


class Placeholder(NamedTuple):
    written: str
    """What stands between the braces."""
    column: str
    """All of that, as the name of a column."""
    factor: str
    part: str
    """What follows the dot in `{age.who}`."""

    def __str__(self) -> str:
        return f"{{{self.written}}}"


def placeholders(*texts: str) -> list[Placeholder]:
    matches = (match for text in texts for match in _BRACES.finditer(text))
    return [placeholder_named(match["single"]) for match in matches if match["single"]]


def doubled(text: str) -> list[Placeholder]:
    """What stands in two pairs of braces, and is sent in one."""
    return [
        placeholder_named(match["doubled"]) for match in _BRACES.finditer(text) if match["doubled"]
    ]


def filled(text: str, value_of: Callable[[Placeholder], str], keep_doubled: bool = False) -> str:
    def replacement(match: re.Match[str]) -> str:
        if match["single"]:
            return value_of(placeholder_named(match["single"]))
        return match[0] if keep_doubled else match[0][1:-1]

    return _BRACES.sub(replacement, text)


@lru_cache(maxsize=4096)
def placeholder_named(written: str) -> Placeholder:
    factor, _, part = written.partition(".")
    return Placeholder(written, column_name(written), column_name(factor), column_name(part))
