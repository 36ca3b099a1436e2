"""Reading a value from a model's reply, or saying why there is none."""

from rolecall.core.replies.base import Field
from rolecall.core.replies.fields import Choice, Number, Text
from rolecall.core.replies.reply import Cause, Language, Reply, Unreadable, is_refusal

__all__ = [
    "Cause",
    "Choice",
    "Field",
    "Language",
    "Number",
    "Reply",
    "Text",
    "Unreadable",
    "is_refusal",
]
