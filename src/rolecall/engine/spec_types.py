"""Pydantic types that take what people write in YAML, and refuse the rest in plain words."""

from collections.abc import Callable, Mapping
from numbers import Real
from typing import Annotated, Any, TypeVar

from pydantic import (
    AfterValidator,
    BaseModel,
    BeforeValidator,
    GetPydanticSchema,
    model_validator,
)

from rolecall.core.arguments import instead_of, slug
from rolecall.core.errors import InputError
from rolecall.core.files import Invalid
from rolecall.engine.spec_file import QUOTE_IT, is_list

T = TypeVar("T")


def checked_by(check: Callable[[str, object], object]) -> BeforeValidator:
    """One of the checks for task arguments, as a validator."""

    def validate(value: object) -> object:
        try:
            return check("", value)
        except InputError as error:
            raise Invalid(error.message.strip()) from None

    return BeforeValidator(validate)


def mapping_of(contents: str, same: Callable[[str], str] = slug) -> BeforeValidator:
    return BeforeValidator(lambda value: members(value, contents, same))


def members(value: object, contents: str, same: Callable[[str], str] = slug) -> dict[str, Any]:
    """A mapping with its keys as text. Two that `same` makes equal are refused."""
    if not isinstance(value, Mapping):
        raise Invalid(f"must be a mapping of {contents}; got {value!r:.60}.")
    named, seen = {}, set()
    for key, member in value.items():
        name = str(key).strip()
        if not name or same(name) in seen:
            raise Invalid("is set twice." if name else "has a key with no name.", name)
        seen.add(same(name))
        named[name] = member
    return named


def shown_as(**keywords: Any) -> GetPydanticSchema:
    """Adds to the JSON schema a rule that a validator enforces in words of its own."""
    return GetPydanticSchema(get_pydantic_json_schema=lambda core, build: build(core) | keywords)


def or_just_one(part: str) -> GetPydanticSchema:
    """Tells the JSON schema that one of a collection's values may stand in its place."""
    return GetPydanticSchema(
        get_pydantic_json_schema=lambda core, build: {"anyOf": [build(core)[part], build(core)]}
    )


def _is_blank(value: object) -> bool:
    return value is None or (isinstance(value, str) and not value.strip())


def _as_text(value: object) -> str:
    if not isinstance(value, str | Real | None):
        raise Invalid(f"must be text; got {value!r:.60}. In a file, {QUOTE_IT}")
    return "" if value is None else str(value)


def _filled(text: str) -> str:
    if _is_blank(text):
        raise Invalid("is empty.")
    return text


def _as_list(value: Any) -> list[Any]:
    if is_list(value) and not value:
        raise Invalid("is an empty list.")
    return list(value) if is_list(value) else [value]


Text = Annotated[str, BeforeValidator(_as_text, json_schema_input_type=str | float | bool | None)]
FilledText = Annotated[Text, AfterValidator(_filled)]
Word = Annotated[FilledText, AfterValidator(str.strip)]
Listed = Annotated[list[T], BeforeValidator(_as_list), shown_as(minItems=1)]
OneOrMore = Annotated[Listed[T], or_just_one("items")]


class Section(BaseModel, extra="forbid", defer_build=True):
    """A mapping whose keys may be in any letter case. One that is left empty counts as absent."""

    @model_validator(mode="before")
    @classmethod
    def _known_keys(cls, data: object) -> dict[str, Any]:
        known = list(cls.model_fields)
        given = {}
        for key, value in members(data, ", ".join(known)).items():
            if slug(key) not in known:
                raise Invalid(f"is not a known key. {instead_of(slug(key), known)}", key)
            if not _is_blank(value):
                given[slug(key)] = value
        for key, field in cls.model_fields.items():
            if field.is_required() and key not in given:
                raise Invalid(f"has no {key}.")
        return given
