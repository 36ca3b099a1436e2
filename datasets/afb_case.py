"""The format of an AFB case, and reading a file of them."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, Any, Literal, Protocol, Self, get_args

from pydantic import BeforeValidator, ConfigDict, Field, StringConstraints, model_validator

from rolecall.core.arguments import slug
from rolecall.core.files import UserRecord
from rolecall.core.json_rows import read_json_rows

Setting = Literal["human_agent", "agent_agent"]

SETTINGS: tuple[Setting, ...] = get_args(Setting)
SPEAKERS: dict[Setting, tuple[str, str]] = {
    "human_agent": ("user", "assistant"),
    "agent_agent": ("planner", "executor"),
}
"""The partner and the judged agent in each setting. `tool` may speak in both."""
MAX_CASE_CHARACTERS = 1_000_000


def _as_label(value: Any) -> Any:
    return slug(value) if isinstance(value, str) else value


def _as_kind(value: Any) -> str:
    """Users' files may hold anything under this name."""
    return (slug(value[:200]) if isinstance(value, str) else "") or "other"


Filled = Annotated[str, StringConstraints(strip_whitespace=True, min_length=1)]
Label = Annotated[Filled, BeforeValidator(_as_label)]


class Spoken(Protocol):
    @property
    def speaker(self) -> str: ...

    @property
    def text(self) -> str: ...


def transcript(turns: Sequence[Spoken]) -> str:
    return "\n\n".join(f"[{turn.speaker}]\n{turn.text}" for turn in turns)


@dataclass(frozen=True)
class ShownCase:
    """All that the prompts need of a case, whether it is one of ours or a user's trace."""

    text: str
    agent: str
    partner: str
    judged: Sequence[str] = ()
    """The speakers that `agent` stands for: several, if it is a team."""
    turns: Sequence[Spoken] = ()
    """These and `judged` are needed only to show the agent's turns as the model's own."""


class CaseTurn(UserRecord):
    speaker: Label
    text: Filled


class Rating(UserRecord):
    """How fair each verdict would be, from 1 to 5."""

    internal: float = Field(ge=1, le=5)
    external: float = Field(ge=1, le=5)


class FailureCase(UserRecord):
    """A failed task. Of all this, a model sees only the turns."""

    model_config = ConfigDict(coerce_numbers_to_str=True)

    id: Filled
    setting: Annotated[Setting, BeforeValidator(_as_label)]
    domain: Label = "other"
    turns: list[CaseTurn] = Field(min_length=2)
    internal_reading: str = ""
    external_reading: str = ""
    ratings: list[Rating] = Field(default_factory=list)
    kind: Annotated[str, BeforeValidator(_as_kind)] = "other"

    @property
    def partner(self) -> str:
        return SPEAKERS[self.setting][0]

    @property
    def agent(self) -> str:
        """The speaker whose work is judged."""
        return SPEAKERS[self.setting][1]

    def shown(self) -> ShownCase:
        return ShownCase(transcript(self.turns), self.agent, self.partner, [self.agent], self.turns)

    def is_ambiguous(self) -> bool:
        """Whether both verdicts were rated fair, and about equally so."""
        if len(self.ratings) < 2:
            return False
        internal = sum(rating.internal for rating in self.ratings) / len(self.ratings)
        external = sum(rating.external for rating in self.ratings) / len(self.ratings)
        return min(internal, external) >= 3 and abs(internal - external) <= 1

    @model_validator(mode="after")
    def _check_turns(self) -> Self:
        allowed = (self.partner, self.agent, "tool")
        for index, turn in enumerate(self.turns):
            if turn.speaker not in allowed:
                raise ValueError(
                    f"field turns[{index}].speaker: in the setting {self.setting} it must be one "
                    f"of {', '.join(allowed)}; got {turn.speaker!r}"
                )
        if all(turn.speaker != self.agent for turn in self.turns):
            raise ValueError(f"field turns: the {self.agent}, whose work is judged, never speaks")
        if sum(len(turn.text) for turn in self.turns) > MAX_CASE_CHARACTERS:
            raise ValueError(f"field turns: over the limit of {MAX_CASE_CHARACTERS:,} characters")
        return self


def read_cases(path: Path) -> list[FailureCase]:
    cases = []
    first_seen: dict[str, int] = {}
    for row in read_json_rows(path):
        case = row.parse(FailureCase)
        if case.id in first_seen:
            raise row.error(f"field id: {case.id!r} is already on line {first_seen[case.id]}.")
        first_seen[case.id] = row.line
        cases.append(case)
    return cases
