"""A record from a user's file, and errors that name its place and field."""

from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any, TypeVar

from pydantic import BaseModel, ValidationError, model_validator

from rolecall.core.arguments import slug
from rolecall.core.errors import InputError

Model = TypeVar("Model", bound=BaseModel)


class UserRecord(BaseModel):
    """A record from a user's file: keys in any letter case, null as absent, extra keys ignored."""

    @model_validator(mode="before")
    @classmethod
    def _plain_keys(cls, data: Any) -> Any:
        if not isinstance(data, dict):
            return data
        return {slug(str(key)): value for key, value in data.items() if value is not None}


@dataclass(frozen=True)
class FileRow:
    """One raw record, and where it stands."""

    path: Path
    line: int
    data: Any

    def error(self, problem: str) -> InputError:
        return InputError(f"{self.path}, line {self.line}: {problem}")

    def parse(self, model: type[Model]) -> Model:
        if not isinstance(self.data, dict):
            fields = ", ".join(n for n, f in model.model_fields.items() if f.is_required())
            raise self.error(f"a record must be an object with the fields {fields}.")
        try:
            return model.model_validate(self.data)
        except ValidationError as error:
            raise self.error(describe_invalid(error)) from None


Location = tuple[str | int, ...]
"""The keys that lead to a value. The entries of a list count from 0."""


class Invalid(ValueError):
    """For a validator to raise. Its message goes on from the field's name, as in "is empty."."""

    def __init__(self, problem: str, *within: str | int) -> None:
        super().__init__(problem)
        self.within = within


def field_name(location: Location) -> str:
    steps = (f"[{key}]" if isinstance(key, int) else f".{key}" for key in location)
    return "".join(steps).removeprefix(".")


def describe_invalid(error: ValidationError, name: Callable[[Location], str] = field_name) -> str:
    """The first problem that pydantic found, as a sentence that gives the field's `name`.

    A validator's `ValueError` is given in its own words.
    """
    first = error.errors()[0]
    if isinstance(cause := first.get("ctx", {}).get("error"), Invalid):
        return f"{name((*first['loc'], *cause.within))} {cause}"
    field = name(first["loc"])
    if first["type"] == "missing":
        return f"the field {field} is missing."
    if first["type"] == "value_error":
        problem = first["msg"].removeprefix("Value error, ").rstrip(".")
    else:
        problem = f"{first['msg'][0].lower()}{first['msg'][1:]}; got {repr(first['input'])[:60]}"
    return f"field {field}: {problem}." if field else f"{problem}."
