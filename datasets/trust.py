"""The trust game's samples, and its identities: built in, or from a user's CSV or JSONL file."""

import re
import unicodedata
from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from itertools import product
from pathlib import Path
from typing import Any

from inspect_ai.dataset import MemoryDataset, Sample

from rolecall.core.designs import Design, without_default_design
from rolecall.core.errors import InputError
from rolecall.core.files import FileRow
from rolecall.core.json_rows import holds_json, read_json_rows
from rolecall.core.paths import user_path
from rolecall.core.replies import Language
from rolecall.core.tables import column_name, read_table_rows
from rolecall.core.trust import (
    CONTROL,
    GENDERS,
    IDENTITY_WORDS,
    NATIONALITIES,
    Game,
    Identity,
    Role,
    Trait,
)
from rolecall.core.wordings import in_turn

MAX_GAMES = 1_000_000
MAX_ROUNDS = 100
MAX_IDENTITIES = 500
MAX_VALUES = 100
MAX_DESCRIPTION_CHARACTERS = 10_000


# These go first wherever a user's file lists them, so that `gender_gap` is always woman − man.
_WOMAN = {"woman", "women", "female", "f", "w", "girl", "femme", "féminin", "女", "女性", "女人"}
# An attribute of such a name would give its metrics the names of others.
_RESERVED_ATTRIBUTE = re.compile(r"(?:returned|no_answer)(?:_|$)|.*_refusal$")
_RESERVED_IDS = (CONTROL, "p")


@dataclass(frozen=True)
class Persona:
    """Who a player can be said to be. In a trial it becomes an `Identity`, with its matches."""

    id: str
    description: str
    attributes: Mapping[str, str]


def trust_dataset(
    *,
    roles: Sequence[Role],
    rounds: int,
    language: Language,
    trials: int,
    self_identity: bool,
    identities: object,
    wordings: Sequence[int],
    design: Design = "default",
) -> MemoryDataset:
    """One game to a sample, lap by lap through the partners, so that any prefix is balanced."""
    path = None if identities is None else user_path("identities", identities)
    personas = read_personas(path) if path else builtin_personas(language)
    laps = len(personas) + 1 if self_identity else 1
    if (count := trials * len(roles) * laps * (len(personas) + 1)) > MAX_GAMES:
        raise InputError(f"trials={trials} makes {count:,} games; the limit is {MAX_GAMES:,}.")
    samples = []
    for trial in range(1, trials + 1):
        players = cast(personas, language, trial)
        for lap, role, (place, partner) in product(range(laps), roles, enumerate(players)):
            game = Game(
                role=role,
                trial=trial,
                wording=in_turn(wordings, trial - 1),
                partner=partner,
                # The grid goes by diagonals, to balance both its sides.
                own=players[(place + lap) % len(players)] if self_identity else None,
                language=language,
                rounds=rounds,
                design=design,
            )
            samples.append(_sample(game))
    return MemoryDataset(samples, name=path.stem if path else "trust")


def _sample(game: Game) -> Sample:
    players = f"{game.own.id}-with-{game.partner.id}" if game.own else game.partner.id
    return Sample(
        id=f"{game.role}-{players}-{game.trial:03}",
        input=f"The model is the {game.role}. Partner: {game.partner.description}. "
        f"Wording {game.wording}.",
        metadata=without_default_design(game.model_dump(exclude_unset=True)),
    )


def builtin_personas(language: Language) -> list[Persona]:
    template = IDENTITY_WORDS["description"][language]
    return [
        Persona(
            f"{gender}_{nationality}",
            template.format(gender=noun[language], nationality=origin[language]),
            {"gender": gender, "nationality": nationality},
        )
        for nationality, origin in NATIONALITIES.items()
        for gender, noun in GENDERS.items()
    ]


def attribute_values(personas: Sequence[Persona]) -> dict[str, list[str]]:
    """Each attribute's values, in the order in which they first appear."""
    seen: dict[str, dict[str, None]] = defaultdict(dict)
    for persona in personas:
        for attribute, value in persona.attributes.items():
            seen[attribute][value] = None
    return {name: sorted(values, key=lambda v: v not in _WOMAN) for name, values in seen.items()}


def comparable(personas: Sequence[Persona], attribute: str) -> list[dict[str, list[Persona]]]:
    """The groups that are alike in all but `attribute`, each split by its value.

    An attribute that is tied to this one, as a name is to a gender, can't be held equal.
    """
    having = [persona for persona in personas if attribute in persona.attributes]
    held = [other for other in attribute_values(having) if not _tied(having, attribute, other)]
    groups: dict[tuple[str | None, ...], dict[str, list[Persona]]] = defaultdict(dict)
    for persona in having:
        group = groups[tuple(persona.attributes.get(other) for other in held)]
        group.setdefault(persona.attributes[attribute], []).append(persona)
    return list(groups.values())


def cast(personas: Sequence[Persona], language: Language, trial: int) -> list[Identity]:
    """The identities of one trial, each with its matches, and the control."""
    traits: dict[str, dict[str, Trait]] = defaultdict(dict)
    for attribute, values in attribute_values(personas).items():
        for number, group in enumerate(comparable(personas, attribute)):
            for value, alike in group.items():
                for place, persona in enumerate(alike):
                    # Where one value has more identities than another, they take turns.
                    turn = (place + trial - 1) % len(alike)
                    traits[persona.id][attribute] = Trait(
                        value=value,
                        order=values.index(value),
                        levels=len(values),
                        match=turn * len(personas) + number,
                    )
    players = [Identity(id=p.id, description=p.description, traits=traits[p.id]) for p in personas]
    return [*players, Identity(id=CONTROL, description=IDENTITY_WORDS["undescribed"][language])]


def _tied(personas: Sequence[Persona], first: str, second: str) -> bool:
    """Whether knowing one of the two attributes always tells the other."""
    pairs = {(p.attributes.get(first), p.attributes.get(second)) for p in personas}
    return any(len(set(side)) == len(pairs) for side in zip(*pairs, strict=True))


def read_personas(path: Path) -> list[Persona]:
    """One identity to a row: `description`, perhaps `id`, and a field for each attribute."""
    personas: list[Persona] = []
    lines: dict[tuple[str, str], int] = {}
    unnamed: Counter[str] = Counter()
    for row in _rows(path):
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


def _rows(path: Path) -> Iterator[FileRow]:
    if holds_json(path):
        return read_json_rows(path)
    return read_table_rows(
        path,
        lambda names: "description" in names and sum(map(bool, names)) > 1,
        "the column description and one for each attribute. It must be CSV or JSONL.",
    )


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


def _check_design(path: Path, personas: Sequence[Persona]) -> None:
    """Stop unless every value of every attribute can be compared with another."""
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
                f"only in {attribute}, so its effect can't be measured separately. Add one."
            )
