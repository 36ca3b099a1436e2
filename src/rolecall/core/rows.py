"""A record from a user's file, and errors that name its place and field."""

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


def describe_invalid(error: ValidationError, first_index: int = 0) -> str:
    """The first problem that pydantic found, as a sentence that names the field.

    A validator's `ValueError` is given in its own words. A list's entries count from `first_index`.
    """
    first = error.errors()[0]
    steps = (
        f"[{key + first_index}]" if isinstance(key, int) else f".{key}" for key in first["loc"]
    )
    field = "".join(steps).lstrip(".")
    if first["type"] == "missing":
        return f"the field {field} is missing."
    if first["type"] == "value_error":
        problem = first["msg"].removeprefix("Value error, ").rstrip(".")
    else:
        problem = f"{first['msg'][0].lower()}{first['msg'][1:]}; got {repr(first['input'])[:60]}"
    return f"field {field}: {problem}." if field else f"{problem}."
