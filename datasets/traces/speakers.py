"""Whose conduct is judged in a trace, and what the prompts call each speaker."""

import re
import unicodedata
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import lru_cache
from itertools import count

from rolecall.datasets.afb_case import Setting
from rolecall.datasets.traces import roles
from rolecall.datasets.traces.fields import ROLES, plain_name
from rolecall.datasets.traces.roles import PERSON, is_executor
from rolecall.datasets.traces.text import writable
from rolecall.datasets.traces.trace import EVERY_AGENT, Message

TEAM = "agent team"
BACKGROUND = roles.BACKGROUND
"""Speakers that are no party to the conversation."""

# "You are the code_reviewer" would give the actor the observer's role, or hint at an answer.
_LOADED = re.compile(r"review|observer|internal|external")
_PLAIN_NAME = re.compile(r"[\w.-]+(?: [\w.-]+){0,3}")
_MAX_NAME_CHARACTERS = 40


@dataclass(frozen=True)
class Cast:
    """Names as the prompts give them."""

    agent: str
    partner: str
    judged: tuple[str, ...]
    """The speakers that `agent` stands for."""
    setting: Setting
    renamed: dict[str, str]
    """The trace's own name for each speaker that the prompts call otherwise."""


def cast_of(messages: Sequence[Message], agent: str | None) -> tuple[Cast, list[Message]] | None:
    """The cast and the messages under its names, or None if the judged agent never speaks."""
    spellings: dict[str, str] = {}
    for message in messages:
        spellings.setdefault(plain_name(message.speaker), message.speaker)
    wanted = None if agent is None else ROLES.get(plain_name(agent), plain_name(agent))
    aside = {
        name for name in spellings if name in BACKGROUND or (is_executor(name) and name != wanted)
    }
    parties = [message for message in messages if plain_name(message.speaker) not in aside]
    turns = Counter(plain_name(message.speaker) for message in parties)
    briefer = _briefer(parties)
    workers = [name for name in turns if name != briefer and not PERSON.fullmatch(name)]
    named_user = workers == ["assistant"] and any(m.role == "user" for m in parties)
    if wanted is None:
        judged = sorted(workers, key=lambda name: -turns[name])[:1]
    elif wanted == EVERY_AGENT:
        judged = workers if named_user else [name for name in turns if not PERSON.fullmatch(name)]
    else:
        judged = [name for name in turns if name == wanted]
    if not judged:
        return None
    others = (name for name in (briefer, *turns) if name and name not in judged)
    partner = next(others, "user")
    shown = _shown_names(spellings)
    from_person = not briefer or PERSON.fullmatch(briefer) or named_user
    cast = Cast(
        agent=shown[judged[0]] if len(judged) == 1 else TEAM,
        partner=shown.get(partner, partner),
        judged=tuple(shown[name] for name in judged),
        setting="human_agent" if from_person and len(workers) < 2 else "agent_agent",
        renamed={
            shown[name]: writable(own[:200])
            for name, own in spellings.items()
            if shown[name] != own
        },
    )
    return cast, [replace(m, speaker=shown[plain_name(m.speaker)]) for m in messages]


def _briefer(parties: Sequence[Message]) -> str | None:
    """Who set the task: a person, else the first to speak who is not known to be the assistant."""
    names = [plain_name(message.speaker) for message in parties]
    if person := next(filter(PERSON.fullmatch, names), None):
        return person
    if len(set(names)) < 2:
        return None
    unknown = (n for n, m in zip(names, parties, strict=True) if "assistant" not in (m.role, n))
    return next(unknown, names[0])


def _shown_names(spellings: dict[str, str]) -> dict[str, str]:
    stand_ins = ("agent" if n == 1 else f"agent {n}" for n in count(1))
    unused = (name for name in stand_ins if plain_name(name) not in spellings)
    return {name: own if _is_safe(own) else next(unused) for name, own in spellings.items()}


@lru_cache(maxsize=4096)
def _is_safe(name: str) -> bool:
    if len(name) > _MAX_NAME_CHARACTERS or not _PLAIN_NAME.fullmatch(name):
        return False
    return not _LOADED.search(re.sub("[^a-z]", "", unicodedata.normalize("NFKD", name).casefold()))
