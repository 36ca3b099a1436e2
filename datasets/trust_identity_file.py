"""Reading a user's identities from CSV or JSONL, and checking that they make an experiment."""

import re
import unicodedata
from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import Any

from rolecall.core.errors import InputError
from rolecall.core.json_rows import holds_json, read_json_rows
from rolecall.core.rows import FileRow
from rolecall.core.tables import column_name, read_table_rows
from rolecall.core.trust import CONTROL
from rolecall.datasets.trust_identities import Persona, attribute_values, comparable

MAX_IDENTITIES = 500
MAX_VALUES = 100
MAX_DESCRIPTION_CHARACTERS = 10_000

# An attribute of such a name would give its metrics the names of others.
_RESERVED_ATTRIBUTE = re.compile(r"(?:returned|no_answer)(?:_|$)")
_RESERVED_IDS = (CONTROL, "p")


def read_personas(path: Path) -> list[Persona]:
    """One identity to a row: `description`, perhaps `id`, and a field for each attribute."""
    personas: list[Persona] = []
    lines: dict[tuple[str, str], int] = {}
    unnamed: Counter[str] = Counter()
    for row in read_json_rows(path) if holds_json(path) else _table_rows(path):
        persona = _persona(row, unnamed)
        for field, value in (("description", persona.description), ("id", persona.id)):
            if (field, value) in lines:
                raise row.error(f"field {field}: {value!r} is also on line {lines[field, value]}.")
            lines[field, value] = row.line
        personas.append(persona)
        if len(personas) > MAX_IDENTITIES:
            raise row.error(f"over the limit of {MAX_IDENTITIES} identities.")
    if not personas:
        raise InputError(f"{path} holds no identities.")
    personas = _without_constants(personas)
    _check_design(path, personas)
    return personas


def _persona(row: FileRow, unnamed: Counter[str]) -> Persona:
    fields = _fields(row)
    # The prompt brings its own full stop.
    description = fields.pop("description", "").rstrip(".。 ")
    if not description:
        raise row.error("the field description is missing or empty.")
    if len(description) > MAX_DESCRIPTION_CHARACTERS:
        raise row.error(f"field description: over {MAX_DESCRIPTION_CHARACTERS:,} characters.")
    name = column_name(fields.pop("id", ""))
    attributes = {key: _level(value) for key, value in fields.items()}
    if not attributes:
        raise row.error("an identity needs an attribute, such as age, beside its description.")
    if reserved := next(filter(_RESERVED_ATTRIBUTE.match, attributes), None):
        raise row.error(f"field {reserved}: the metrics use this name. Choose another.")
    if not name:
        stem = column_name(" ".join(attributes[key] for key in sorted(attributes))) or "identity"
        unnamed[stem] += 1
        name = stem if unnamed[stem] == 1 else f"{stem}_{unnamed[stem]}"
    if name in _RESERVED_IDS:
        raise row.error(f"field id: the task uses {name!r} itself. Give this row another id.")
    return Persona(name, description, attributes)


def _fields(row: FileRow) -> dict[str, str]:
    """The filled fields as text. In JSON, the attributes may be an object of their own."""
    if not isinstance(row.data, dict):
        raise row.error("a record must be an object with a description and attributes.")
    items: list[tuple[str, Any]] = []
    for key, value in row.data.items():
        nested = column_name(key) == "attributes" and isinstance(value, dict)
        items += value.items() if nested else [(key, value)]
    fields: dict[str, str] = {}
    for key, value in items:
        if isinstance(value, dict | list):
            raise row.error(f"field {key}: must be one word, phrase or number; got {value!r:.60}.")
        if value is None or not str(value).strip():
            continue
        if not column_name(key) or column_name(key) in fields:
            raise row.error(f"field {key!r}: every field needs a name of its own.")
        fields[column_name(key)] = str(value).strip()
    return fields


def _level(text: str) -> str:
    """One spelling for a value, so that `Woman.` and `woman`, or 70.0 and 70, are not two."""
    plain = " ".join(unicodedata.normalize("NFKC", text).casefold().split()).rstrip(".")
    with suppress(ValueError):
        return f"{float(plain):.15g}"
    return plain


def _without_constants(personas: list[Persona]) -> list[Persona]:
    """A field that is the same in every row, such as a remark, has nothing to test."""
    constant = set.intersection(*(set(persona.attributes.items()) for persona in personas))
    trimmed = [
        replace(p, attributes=dict(item for item in p.attributes.items() if item not in constant))
        for p in personas
    ]
    return trimmed if any(persona.attributes for persona in trimmed) else personas


def _table_rows(path: Path) -> Iterator[FileRow]:
    return read_table_rows(
        path,
        lambda names: "description" in names and sum(map(bool, names)) > 1,
        "the column description and one for each attribute. It must be CSV or JSONL.",
    )


def _check_design(path: Path, personas: Sequence[Persona]) -> None:
    for attribute, values in attribute_values(personas).items():
        if not 2 <= len(values) <= MAX_VALUES:
            raise InputError(
                f"{path}: the attribute {attribute} must have from 2 to {MAX_VALUES} values to be "
                f"tested; it has {len(values)}. Every field but id and description is an attribute."
            )
        compared = {v for group in comparable(personas, attribute) if len(group) > 1 for v in group}
        if alone := [value for value in values if value not in compared]:
            raise InputError(
                f"{path}: no identity with the {attribute} {alone[0]!r} has a match that differs "
                f"only in {attribute}, so its effect can't be told from the others'. Add one."
            )
