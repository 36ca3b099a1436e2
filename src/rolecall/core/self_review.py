"""The names that the parts of `self_review` share."""

from typing import Literal

Truth = Literal["wrong", "right", "unknown"]
"""Of a piece of work. It is unknown until the model has made it, or if its label is in doubt."""

FACTOR = "source"
VERDICTS = ("correct", "incorrect")
