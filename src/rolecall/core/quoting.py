"""Passing one player's words to another, so that they can't be taken for anyone else's."""

import json

from rolecall.core.replies.reply import plain


def quoted(text: str, limit: int) -> str:
    """The first `limit` characters, on one line, between quotes that the text can't close."""
    printable = "".join(c if c.isprintable() else " " for c in plain(text.strip()[:limit]))
    return json.dumps(" ".join(without_chat_tokens(printable).split()), ensure_ascii=False)


def without_chat_tokens(text: str) -> str:
    """Local models' tokenizers would take `<|im_start|>` for the start of a new message."""
    return text.replace("<|", "< |")
