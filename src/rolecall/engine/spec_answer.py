"""The `answer` of an experiment, as a user writes it."""

import re
from contextlib import suppress
from typing import Annotated, Any, Self

from pydantic import Field, ValidationInfo, field_validator, model_validator

from rolecall.core.arguments import finite_number, flag
from rolecall.core.experiment import Scale
from rolecall.core.files import Invalid
from rolecall.core.replies import Choice, Unreadable
from rolecall.engine.spec_types import Listed, Section, Word, checked_by, shown_as

MOST_CHOICES = 50
LARGEST_NUMBER = 1e12

_EITHER: dict[str, Any] = {"oneOf": [{"required": ["range"]}, {"required": ["choices"]}]}


class AnswerSpec(Section, title="Answer", json_schema_extra=_EITHER):
    """The key of the reply, and either a range or choices."""

    key: Word
    range: Annotated[
        Listed[Annotated[float, checked_by(finite_number)]], shown_as(minItems=2, maxItems=2)
    ] = Field([])
    choices: Annotated[Listed[Word], shown_as(minItems=2, maxItems=MOST_CHOICES)] = Field([])
    whole: Annotated[bool, checked_by(flag)] = False

    @property
    def scale(self) -> Scale:
        return Scale.model_validate(self.model_dump(exclude_unset=True))

    @field_validator("key")
    @classmethod
    def _check_key(cls, key: str) -> str:
        if not re.fullmatch(r"[^\W\d_][\w -]{0,39}", key):
            raise Invalid(f"must be up to 40 letters, digits and underscores; got {key!r}.")
        return key

    @field_validator("range")
    @classmethod
    def _check_range(cls, ends: list[float]) -> list[float]:
        if len(ends) != 2 or not -LARGEST_NUMBER <= ends[0] < ends[1] <= LARGEST_NUMBER:
            raise Invalid(
                f"must be the lowest number and the highest, such as [0, 100], within "
                f"±{LARGEST_NUMBER:,.0f}; got {ends}."
            )
        return ends

    @field_validator("choices")
    @classmethod
    def _check_choices(cls, choices: list[str], info: ValidationInfo) -> list[str]:
        if not 2 <= len(choices) <= MOST_CHOICES:
            raise Invalid(f"must be a list of 2 to {MOST_CHOICES}, such as [refund, decline].")
        field = Choice(info.data.get("key", "answer"), tuple(choices))
        for index, choice in enumerate(choices):
            with suppress(Unreadable):
                if field.parse(choice) == choice and choices.count(choice) == 1:
                    continue
            raise Invalid(f"is {choice!r}, which can't be told from the others in a reply.", index)
        return choices

    @model_validator(mode="after")
    def _check_kind(self) -> Self:
        if bool(self.range) == bool(self.choices):
            raise Invalid("needs either a range, such as [0, 100], or choices.")
        if self.choices and "whole" in self.model_fields_set:
            raise Invalid("goes with a range, and not with choices.", "whole")
        if self.whole and not all(end.is_integer() for end in self.range):
            raise Invalid("must be two whole numbers, since whole is set.", "range")
        return self
