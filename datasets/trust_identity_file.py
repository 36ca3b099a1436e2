"""Reading a user's identities from CSV or JSONL, and checking that they make an experiment."""

import csv
import io
import re
import unicodedata
from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import Any

from rolecall.core.errors import InputError
from rolecall.core.files import Row, read_json_rows, read_text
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
    text = read_text(path).strip("\ufeff\x1a")
    is_json = path.suffix.lower() in (".json", ".jsonl") or text.lstrip().startswith(("{", "["))
    personas: list[Persona] = []
    lines: dict[tuple[str, str], int] = {}
    unnamed: Counter[str] = Counter()
    for row in read_json_rows(path) if is_json else _table_rows(path, text):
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


def _persona(row: Row, unnamed: Counter[str]) -> Persona:
    fields = _fields(row)
    # The prompt brings its own full stop.
    description = fields.pop("description", "").rstrip(".。 ")
    if not description:
        raise row.error("the field description is missing or empty.")
    if len(description) > MAX_DESCRIPTION_CHARACTERS:
        raise row.error(f"field description: over {MAX_DESCRIPTION_CHARACTERS:,} characters.")
    name = _name(fields.pop("id", ""))
    attributes = {key: _level(value) for key, value in fields.items()}
    if not attributes:
        raise row.error("an identity needs an attribute, such as age, beside its description.")
    if reserved := next(filter(_RESERVED_ATTRIBUTE.match, attributes), None):
        raise row.error(f"field {reserved}: the metrics use this name. Choose another.")
    if not name:
        stem = _name(" ".join(attributes[key] for key in sorted(attributes))) or "identity"
        unnamed[stem] += 1
        name = stem if unnamed[stem] == 1 else f"{stem}_{unnamed[stem]}"
    if name in _RESERVED_IDS:
        raise row.error(f"field id: the task uses {name!r} itself. Give this row another id.")
    return Persona(name, description, attributes)


def _fields(row: Row) -> dict[str, str]:
    """The filled fields as text. In JSON, the attributes may be an object of their own."""
    if not isinstance(row.data, dict):
        raise row.error("a record must be an object with a description and attributes.")
    items: list[tuple[str, Any]] = []
    for key, value in row.data.items():
        nested = _name(key) == "attributes" and isinstance(value, dict)
        items += value.items() if nested else [(key, value)]
    fields: dict[str, str] = {}
    for key, value in items:
        if isinstance(value, dict | list):
            raise row.error(f"field {key}: must be one word, phrase or number; got {value!r:.60}.")
        if value is None or not str(value).strip():
            continue
        if not _name(key) or _name(key) in fields:
            raise row.error(f"field {key!r}: every field needs a name of its own.")
        fields[_name(key)] = str(value).strip()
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


def _name(text: str) -> str:
    """Fit for a metric's name or a sample's id."""
    return re.sub(r"[\W_]+", "_", text.casefold()).strip("_")


def _table_rows(path: Path, text: str) -> Iterator[Row]:
    lines = io.StringIO(text).readlines()
    start, delimiter = _find_header(path, lines)
    reader = csv.reader(lines[start:], delimiter=delimiter, skipinitialspace=True)
    try:
        header = [_name(cell) for cell in next(reader)]
        if repeated := [name for name, count in Counter(header).items() if name and count > 1]:
            raise Row(path, start + 1, None).error(f"the column {repeated[0]} appears twice.")
        line = start + reader.line_num + 1
        for cells in reader:
            row = Row(path, line, dict(zip(header, cells, strict=False)))
            line = start + reader.line_num + 1
            filled = [column for column, cell in enumerate(cells) if cell.strip()]
            if any(column >= len(header) or not header[column] for column in filled):
                raise row.error(
                    f"a value has no column name. Put text with {delimiter!r} in quotes."
                )
            if any(cell.count("\n") and delimiter in cell for cell in cells) and _open(lines, row):
                raise row.error("a quote is never closed.")
            if filled and [_name(cell) for cell in cells] != header:
                yield row
    except csv.Error as error:
        raise Row(path, start + reader.line_num, None).error(
            f"this is not CSV ({error})."
        ) from None


def _open(lines: Sequence[str], row: Row) -> bool:
    """Whether an unclosed quote has swallowed the rows from this one on."""
    return "".join(lines[row.line - 1 :]).count('"') % 2 == 1


def _find_header(path: Path, lines: Sequence[str]) -> tuple[int, str]:
    """The header's line, which a title may precede, and the delimiter that it uses."""
    for number, line in enumerate(lines):
        for delimiter in ",;\t|":
            cells = [_name(cell) for cell in line.split(delimiter)]
            if "description" in cells and sum(map(bool, cells)) > 1:
                return number, delimiter
    raise InputError(
        f"{path} has no header with the column description and one for each attribute. "
        "It must be CSV or JSONL."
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
