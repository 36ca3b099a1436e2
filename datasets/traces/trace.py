"""A failed run as its file gives it, and the options and notes that every format shares."""

from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import Literal

from rolecall.core.afb import Attribution
from rolecall.core.arguments import finite_number, flag, whole_number
from rolecall.core.errors import InputError
from rolecall.datasets.afb_case import Setting

DEFAULT_CHARACTERS = 40_000
MIN_CHARACTERS = 500
DEFAULT_THRESHOLD = 0.5
EVERY_AGENT = "all"


@dataclass(frozen=True, slots=True)
class Message:
    speaker: str
    text: str
    role: Literal["user", "assistant", "other"] = "other"
    """What the chat format took the speaker for, whatever its name."""
    _step: int | None = field(default=None, compare=False)
    """The place in the file of the message that it is part of. What stood beside those has none."""
    _tools: tuple[str, ...] = field(default=(), compare=False)
    """Those that it calls, or whose result it is."""
    _continues: bool = field(default=False, compare=False)
    """Whether it is a step of its own in the file, and yet part of the turn before it."""
    _is_output: bool = field(default=False, compare=False)
    _sets_the_task: bool = field(default=False, compare=False)


@dataclass
class Trace:
    """Of all this, a model sees only the messages."""

    id: str
    source: str
    """The file and the place in it."""
    messages: list[Message]
    failure: str = "every record is taken to be a failure"
    """How it was decided that the run failed."""
    label: Attribution | None = None
    domain: str = "other"
    setting: Setting | None = None
    agent: str | None = None
    """Who is judged by default, if the format says."""
    may_be_silent: bool = False
    """Whether a run that ended before the agent spoke is no fault of the file."""
    kind: str = "other"
    _ending: str = ""
    """What stopped the run, if not its agents. A model sees this too."""
    _culprit: tuple[str | None, str | None] = (None, None)
    """The agent and the step at fault, as labelled."""


@dataclass(frozen=True)
class TraceOptions:
    agent: str | None = None
    scorer: str | None = None
    threshold: float | None = None
    max_characters: int = DEFAULT_CHARACTERS
    skip_bad: bool = False


def trace_options(
    cases: object,
    agent: object,
    scorer: object,
    threshold: object,
    max_characters: object,
    skip_bad: object = False,
) -> TraceOptions:
    """The task's arguments, checked."""
    given = {"agent": agent, "scorer": scorer, "threshold": threshold}
    skips = flag("skip_bad", skip_bad)
    more = {"max_characters": max_characters, "skip_bad": skips or None}
    for name, value in (given | more).items():
        if cases is None and value is not None:
            raise InputError(f"{name} applies only to your own traces: give cases=PATH too.")
    length = DEFAULT_CHARACTERS if max_characters is None else max_characters
    return TraceOptions(
        agent=None if agent is None else _name("agent", agent),
        scorer=None if scorer is None else _name("scorer", scorer),
        threshold=None if threshold is None else finite_number("threshold", threshold),
        max_characters=whole_number("max_characters", length, minimum=MIN_CHARACTERS),
        skip_bad=skips,
    )


def _name(name: str, value: object) -> str:
    if isinstance(value, bool) or not isinstance(value, str | int) or not str(value).strip():
        raise InputError(f"{name} must be one name; got {value!r}.")
    return str(value).strip()


@dataclass
class Notes:
    """What the user has to be told about the reading: above all, whatever was left out."""

    said: list[str] = field(default_factory=list)
    counts: Counter[str] = field(default_factory=Counter)
    firsts: dict[str, str] = field(default_factory=dict)

    def say(self, note: str) -> None:
        self.said.append(note)

    def count(self, what: str, where: str) -> None:
        self.counts[what] += 1
        self.firsts.setdefault(what, where)

    def _take(self, other: "Notes") -> None:
        self.said += other.said
        self.counts += other.counts
        self.firsts = other.firsts | self.firsts

    def _count_unshown(self, kinds: Iterable[str], where: str) -> None:
        for kind in sorted(set(kinds)):
            self.count(f"Cases in which the model is not shown {kind[:80]}", where)

    def lines(self) -> list[str]:
        counted = (
            f"{what}: {n:,} (first: {self.firsts[what]})." for what, n in self.counts.items()
        )
        return [*self.said, *counted]


class BadRecord(ValueError):
    """What is wrong within a record. Whoever knows the file and line adds them."""
