"""Users' own runs. `reading` takes each through files, formats, transcript and outcomes."""

import tomllib
from pathlib import Path
from types import SimpleNamespace
from typing import Any

_SPELLINGS = tomllib.loads(Path(__file__).with_name("spellings.toml").read_text(encoding="utf-8"))

RECORD, MESSAGE, CALL, SPAN, UNSHOWN = (
    SimpleNamespace(**_SPELLINGS[table])
    for table in ("record", "message", "call", "span", "unshown")
)
"""The names that each field goes by."""


def meanings(table: str) -> dict[str, Any]:
    """What each spelling in a table of `spellings.toml` means."""
    return {word: meaning for meaning, words in _SPELLINGS[table].items() for word in words}
