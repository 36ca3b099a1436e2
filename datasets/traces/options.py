"""The user's options for reading traces, and the notes that the reading gives back."""

from collections import Counter
from dataclasses import dataclass, field

from rolecall.core.arguments import finite_number, flag, one_of, whole_number
from rolecall.core.errors import InputError
from rolecall.core.redaction import redact

DEFAULT_CHARACTERS = 40_000
MIN_CHARACTERS = 500
EVERY_AGENT = "all"
REDACTED = "Credentials redacted"


@dataclass(frozen=True)
class TraceOptions:
    agent: str | None = None
    scorer: str | None = None
    threshold: float | None = None
    max_characters: int = DEFAULT_CHARACTERS
    skip_bad: bool = False
    other_fields: str = "refuse"
    """What to do about text beside a conversation, in a field that rolecall does not know."""


def trace_options(
    cases: object,
    agent: object,
    scorer: object,
    threshold: object,
    max_characters: object,
    skip_bad: object = False,
    other_fields: object = "refuse",
) -> TraceOptions:
    """Check a task's arguments."""
    skips = flag("skip_bad", skip_bad)
    arguments = {"agent": agent, "scorer": scorer, "threshold": threshold}
    arguments |= {"max_characters": max_characters, "skip_bad": skips or None}
    for name, value in arguments.items():
        if cases is None and value is not None:
            raise InputError(f"{name} applies only to your own traces: give cases=PATH too.")
    length = DEFAULT_CHARACTERS if max_characters is None else max_characters
    return TraceOptions(
        agent=None if agent is None else _name("agent", agent),
        scorer=None if scorer is None else _name("scorer", scorer),
        threshold=None if threshold is None else finite_number("threshold", threshold),
        max_characters=whole_number("max_characters", length, minimum=MIN_CHARACTERS),
        skip_bad=skips,
        other_fields=one_of("other_fields", other_fields, ("refuse", "show", "hide")),
    )


def _name(argument: str, value: object) -> str:
    if isinstance(value, bool) or not isinstance(value, str | int) or not str(value).strip():
        raise InputError(f"{argument} must be one name; got {value!r}.")
    return str(value).strip()


@dataclass
class Notes:
    """What the user has to be told about the reading: above all, whatever was left out."""

    sentences: list[str] = field(default_factory=list)
    counts: Counter[str] = field(default_factory=Counter)
    first_places: dict[str, str] = field(default_factory=dict)

    def say(self, sentence: str) -> None:
        self.sentences.append(sentence)

    def count(self, what: str, where: str, times: int = 1) -> None:
        if times:
            self.counts[what] += times
            self.first_places.setdefault(what, where)

    def extend(self, other: "Notes") -> None:
        self.sentences += other.sentences
        self.counts += other.counts
        self.first_places = other.first_places | self.first_places

    def lines(self) -> list[str]:
        counted = [
            f"{what}: {count:,} (first: {self.first_places[what]})."
            for what, count in self.counts.items()
        ]
        return [redact(line).text for line in (*self.sentences, *counted)]
