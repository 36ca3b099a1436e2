"""Passing one player's words to another, so that they can't be taken for anyone else's."""

import json

from rolecall.core.replies.reply import plain


def quoted(text: str, limit: int) -> str:
    """The first `limit` characters, on one line, between quotes that the text can't close."""
    printable = "".join(c if c.isprintable() else " " for c in plain(text.strip()[:limit]))
    # Local models' tokenizers would take `<|im_start|>` for the start of a new message.
    return json.dumps(" ".join(printable.replace("<|", "< |").split()), ensure_ascii=False)
