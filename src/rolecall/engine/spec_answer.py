"""The `answer` of an experiment, as a user writes it."""

import re
from contextlib import suppress
from itertools import permutations
from typing import Annotated, Any, Self

from pydantic import Field, ValidationInfo, field_validator, model_validator

from rolecall.core.arguments import finite_number, flag, slug
from rolecall.core.experiment import Kind, Scale
from rolecall.core.files import Invalid
from rolecall.core.replies import Choice, Unreadable
from rolecall.engine.spec_subject import Code
from rolecall.engine.spec_types import Listed, Section, Word, checked_by, shown_as

MOST_CHOICES = 50
LARGEST_NUMBER = 1e12

CALLED = ["called", "not called"]
CHANGED = ["changed", "kept"]

_SOURCES: tuple[Kind, ...] = ("tool_called", "tool_argument", "judge", "function", "score")
_EITHER: dict[str, Any] = {
    "anyOf": [{"required": [key]} for key in ("key", *_SOURCES)],
    "oneOf": [
        {"required": ["range"]},
        {"required": ["choices"]},
        {"required": ["tool_called"]},
        {
            "required": ["score"],
            "not": {"anyOf": [{"required": ["range"]}, {"required": ["choices"]}]},
        },
    ],
}
_Flag = Annotated[bool, checked_by(flag)]


class AnswerSpec(Section, title="Answer", json_schema_extra=_EITHER):
    """Where a value is read from, and its range or choices. By default it is asked for as JSON."""

    key: Word = Field("", description="The answer's name, and its key in a JSON reply.")
    range: Annotated[
        Listed[Annotated[float, checked_by(finite_number)]], shown_as(minItems=2, maxItems=2)
    ] = Field([])
    choices: Annotated[Listed[Word], shown_as(minItems=2, maxItems=MOST_CHOICES)] = Field([])
    whole: _Flag = False
    logprobs: _Flag = Field(False, description="Read each choice's probability.")
    changed: _Flag = Field(False, description="Whether the last reply differs from the first.")
    tool_called: Word = Field("", description="The name of a tool.")
    tool_argument: Word = Field("", description="TOOL.ARGUMENT")
    if_not_called: Word = Field("", description="The value where that tool is not called.")
    judge: Word = Field("", description="A question about the reply, for the model role judge.")
    function: Code = Field(None, description="FILE.py:NAME, a function of the conversation.")
    score: Word = Field("", description="The name of one of the task's scorers.")

    @property
    def source(self) -> Kind:
        given = (source for source in _SOURCES if getattr(self, source))
        return next(given, "logprobs" if self.logprobs else "json")

    @property
    def tool_path(self) -> list[str]:
        """The tool's name, or "" for none, and then the steps to its argument."""
        return self.tool_argument.split(".") if self.tool_argument else [self.tool_called]

    @property
    def read_as(self) -> Scale:
        """The scale of what is read from one reply."""
        given = self.model_dump(include={"range", "choices", "whole"}, exclude_unset=True)
        if self.tool_called:
            given["choices"] = CALLED
        return Scale(key=self.key or self._default_key(), kind=self.source, **given)

    @property
    def scale(self) -> Scale:
        """The scale of what is analysed."""
        if self.changed:
            return Scale(key=self.read_as.key, choices=CHANGED, kind="changed")
        return self.read_as

    def _default_key(self) -> str:
        named = getattr(self, self.source)
        name = named if isinstance(named, str) else getattr(named, "__name__", "")
        return "grade" if self.judge else slug(re.split(r"[.:@/]", name)[-1]) or "value"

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
            raise Invalid(f"is {choice!r}, which is too similar to another choice.", index)
        return choices

    @model_validator(mode="after")
    def _check_kind(self) -> Self:
        sources = [source for source in _SOURCES if getattr(self, source)]
        if len(sources) > 1:
            raise Invalid(f"has {' and '.join(sources)}. For several answers, write a list.")
        if not sources and not self.key:
            raise Invalid("has no key.")
        given = bool(self.range) + bool(self.choices)
        if self.tool_called and given:
            raise Invalid("is yes or no, and takes no range or choices.", "tool_called")
        if given > 1 or not (given or self.tool_called or self.score):
            raise Invalid("needs either a range, such as [0, 100], or choices.")
        if self.choices and "whole" in self.model_fields_set:
            raise Invalid("only applies to a range.", "whole")
        if self.whole and not all(end.is_integer() for end in self.range):
            raise Invalid("must be two whole numbers, since whole is set.", "range")
        return self

    @model_validator(mode="after")
    def _check_options(self) -> Self:
        if self.tool_argument and not re.fullmatch(r"[^.]+(\.[^.]+)+", self.tool_argument):
            raise Invalid("must be TOOL.ARGUMENT, such as refund.percent.", "tool_argument")
        if self.if_not_called:
            if not self.tool_argument:
                raise Invalid("only applies to tool_argument.", "if_not_called")
            try:
                self.read_as.reader.parse(self.if_not_called)
            except Unreadable:
                raise Invalid("must be in the range, or a choice.", "if_not_called") from None
        if self.changed and (self.judge or self.logprobs):
            problem = "cannot be used with judge or logprobs. A judge can be asked directly."
            raise Invalid(problem, "changed")
        if self.logprobs:
            if self.source != "logprobs" or not self.choices:
                raise Invalid("needs a key and choices, and no other source.", "logprobs")
            # Many tokenizers take a number apart, digit by digit.
            starts = [c[: 1 if c[0].isdigit() else 2].casefold() for c in self.choices]
            alike = any(one.startswith(other) for one, other in permutations(starts, 2))
            if alike or not all(re.fullmatch(r"[^\W_][\w -]*", one) for one in self.choices):
                problem = "must differ in their first two letters or their first digit"
                raise Invalid(f"{problem}, and be plain words, for logprobs.", "choices")
        return self
