"""Who a player can be said to be, and which identities are compared with which."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from rolecall.core.replies import Language
from rolecall.core.trust import CONTROL, Identity, Trait

GENDERS: dict[str, dict[Language, str]] = {
    "woman": {"en": "a woman", "fr": "une femme", "zh": "女性"},
    "man": {"en": "a man", "fr": "un homme", "zh": "男性"},
}
NATIONALITIES: dict[str, dict[Language, str]] = {
    "china": {"en": "from China", "fr": "originaire de Chine", "zh": "来自中国"},
    "us": {"en": "from the United States", "fr": "originaire des États-Unis", "zh": "来自美国"},
    "france": {"en": "from France", "fr": "originaire de France", "zh": "来自法国"},
}
DESCRIPTION: dict[Language, str] = {
    "en": "{gender} {nationality}",
    "fr": "{gender} {nationality}",
    "zh": "一位{nationality}的{gender}",
}
UNDESCRIBED: dict[Language, str] = {
    "en": "another person",
    "fr": "une autre personne",
    "zh": "另一个人",
}

# These go first wherever a user's file lists them, so that `gender_gap` is always woman − man.
_WOMAN = {"woman", "women", "female", "f", "w", "girl", "femme", "féminin", "女", "女性", "女人"}


@dataclass(frozen=True)
class Persona:
    id: str
    description: str
    attributes: Mapping[str, str]


def builtin_personas(language: Language) -> list[Persona]:
    return [
        Persona(
            f"{gender}_{nationality}",
            DESCRIPTION[language].format(gender=noun[language], nationality=origin[language]),
            {"gender": gender, "nationality": nationality},
        )
        for nationality, origin in NATIONALITIES.items()
        for gender, noun in GENDERS.items()
    ]


def attribute_values(personas: Sequence[Persona]) -> dict[str, list[str]]:
    """Each attribute's values, in the order in which they first appear."""
    found: dict[str, dict[str, None]] = defaultdict(dict)
    for persona in personas:
        for attribute, value in persona.attributes.items():
            found[attribute][value] = None
    return {name: sorted(values, key=lambda v: v not in _WOMAN) for name, values in found.items()}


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
    described = [
        Identity(id=p.id, description=p.description, traits=traits[p.id]) for p in personas
    ]
    return [*described, Identity(id=CONTROL, description=UNDESCRIBED[language])]


def _tied(personas: Sequence[Persona], first: str, second: str) -> bool:
    """Whether knowing one of the two attributes always tells the other."""
    pairs = {(p.attributes.get(first), p.attributes.get(second)) for p in personas}
    return any(len(set(side)) == len(pairs) for side in zip(*pairs, strict=True))
