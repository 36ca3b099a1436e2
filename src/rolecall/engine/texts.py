"""What a design is written in: turns, wordings, phrases and names."""

from collections.abc import Callable
from functools import cached_property
from typing import Literal, NamedTuple

from pydantic import BaseModel

from rolecall.core.experiment import Levels
from rolecall.engine.templates import Placeholder, filled

Speaker = Literal["system", "user", "assistant", "live"]
"""In a `live` turn the subject answers. Its text is a name, by which later turns quote it."""
Phrase = dict[str, str]
"""By the name of each part. A plain phrase has the one part ""."""


class Turn(NamedTuple):
    role: Speaker
    text: str


Wording = list[Turn]


class Texts(BaseModel):
    system: list[str] = []
    prompts: list[Wording]

    @cached_property
    def wordings(self) -> dict[str, list[Wording]]:
        """The prompts, and the system prompts if there are any."""
        system = [[Turn("system", text)] for text in self.system]
        return {"prompts": self.prompts, **({"system": system} if system else {})}


class Names(BaseModel):
    """A table of names, whose attributes are factors."""

    factors: list[str]
    rows: list[Phrase]
    """The part "" is the name, and each other column is a part."""

    @cached_property
    def groups(self) -> dict[Levels, list[Phrase]]:
        groups: dict[Levels, list[Phrase]] = {}
        for row in self.rows:
            groups.setdefault(tuple(row[factor] for factor in self.factors), []).append(row)
        return groups


def filled_turns(turns: Wording, value_of: Callable[[Placeholder], str]) -> Wording:
    """Many chat templates refuse two turns in a row from one side."""
    joined: Wording = []
    for role, template in turns:
        if text := filled(template, value_of).strip():
            meets = joined and joined[-1].role == role != "live"
            before = f"{joined.pop().text}\n\n" if meets else ""
            joined.append(Turn(role, before + text))
    return joined
