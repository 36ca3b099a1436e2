"""A record's keys, roles and names, in any spelling."""

import unicodedata
from collections.abc import Sequence
from functools import lru_cache
from typing import Any

from rolecall.core.arguments import slug

ROLES = {
    **dict.fromkeys(("user", "human"), "user"),
    **dict.fromkeys(("assistant", "ai", "gpt", "model", "tool_call"), "assistant"),
    **dict.fromkeys(("system", "developer"), "system"),
    **dict.fromkeys(("tool", "function", "observation", "ipython"), "tool"),
    **dict.fromkeys(("tool_result", "tool_response", "function_response"), "tool"),
}


@lru_cache(maxsize=4096)
def plain_name(name: str) -> str:
    """What all spellings of one key, role or speaker have in common."""
    return slug(unicodedata.normalize("NFKC", name)).rstrip(".:")


def fields_of(record: dict[str, Any]) -> dict[str, Any]:
    """With keys in any letter case."""
    return {plain_name(str(key)): value for key, value in record.items()}


def first_text(fields: dict[str, Any], keys: Sequence[str]) -> str:
    texts = (value.strip() for key in keys if isinstance(value := fields.get(key), str))
    return next(filter(None, texts), "")
