"""Checks an experiment's `answer`."""

import re
from collections.abc import Mapping

from rolecall.core._experiment.given import Given
from rolecall.core._experiment.records import Scale
from rolecall.core.arguments import finite_number, flag
from rolecall.core.replies import Choice, Unreadable

MOST_CHOICES = 50
LARGEST_NUMBER = 1e12

_KEY = re.compile(r"[^\W\d_][\w -]{0,39}")


def checked_scale(answer: Given) -> Scale:
    fields = answer.fields(["key"], ["range", "choices", "whole"])
    key = fields["key"].text().strip()
    if not _KEY.fullmatch(key):
        raise fields["key"].error(f"must be up to 40 letters, digits and underscores; got {key!r}.")
    return scale_of(key, answer, fields)


def scale_of(key: str, answer: Given, fields: Mapping[str, Given]) -> Scale:
    if ("range" in fields) == ("choices" in fields):
        raise answer.error("needs either a range, such as [0, 100], or choices.")
    if "choices" in fields:
        if "whole" in fields:
            raise fields["whole"].error("goes with a range, and not with choices.")
        return Scale(key=key, choices=_choices(key, fields["choices"]))
    ends = [each.checked(finite_number) for each in fields["range"].entries()]
    if len(ends) != 2 or not -LARGEST_NUMBER <= ends[0] < ends[1] <= LARGEST_NUMBER:
        raise fields["range"].error(
            f"must be the lowest number and the highest, such as [0, 100], within "
            f"±{LARGEST_NUMBER:,.0f}; got {fields['range'].value!r}."
        )
    whole = "whole" in fields and fields["whole"].checked(flag)
    if whole and not all(end.is_integer() for end in ends):
        raise fields["range"].error("must be two whole numbers, since whole is set.")
    return Scale(key=key, range=(ends[0], ends[1]), whole=whole)


def _choices(key: str, given: Given) -> list[str]:
    entries = given.entries()
    choices = [entry.filled_text().strip() for entry in entries]
    if not 2 <= len(choices) <= MOST_CHOICES:
        raise given.error(f"must be a list of 2 to {MOST_CHOICES}, such as [refund, decline].")
    reader = Choice(key, tuple(choices))
    for entry, choice in zip(entries, choices, strict=True):
        try:
            distinct = reader.parse(choice) == choice and choices.count(choice) == 1
        except Unreadable:
            distinct = False
        if not distinct:
            raise entry.error(f"is {choice!r}, which can't be told from the others in a reply.")
    return choices
