"""Traces as AFB's cases: whose conduct is judged, and what the prompts call each speaker."""

import re
import unicodedata
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from functools import lru_cache, partial
from itertools import count
from pathlib import Path

from rolecall.core.afb import Attribution
from rolecall.core.errors import InputError
from rolecall.datasets.afb_case import Setting
from rolecall.datasets.traces.options import EVERY_AGENT, REDACTED, Notes, TraceOptions
from rolecall.datasets.traces.reading import clusters, read_failures
from rolecall.datasets.traces.render import outline_of, render, writable
from rolecall.datasets.traces.transcript import (
    BACKGROUND,
    CODE_EXECUTOR,
    PERSON,
    ROLES,
    Step,
    Trace,
    Transcript,
    plain_name,
)

# "You are the code_reviewer" would give the actor the observer's role, or hint at an answer.
_LOADED_WORD = re.compile(r"review|observer|internal|external")
_SIMPLE_NAME = re.compile(r"[\w.-]+(?: [\w.-]+){0,3}")
_MAX_NAME_CHARACTERS = 40


@dataclass(frozen=True, slots=True)
class Cast:
    """The speakers' names as the prompts give them."""

    agent: str
    partner: str
    judged: tuple[str, ...]
    """The speakers that `agent` stands for."""
    setting: Setting
    renamed: dict[str, str]
    """The trace's own name for each speaker that the prompts call otherwise."""


@dataclass(slots=True)
class OwnCase:
    id: str
    text: str
    """All that a model sees."""
    outline: str
    """Where the turns lie in the text, for `turns_in`, if it was read `with_turns`."""
    setting: Setting
    domain: str
    kind: str
    cast: Cast
    cut_characters: int
    source: str
    failure: str
    label: Attribution | None
    attempt_at: str = ""
    cluster: str = ""
    """The same for cases that are not independent of each other. Empty for one on its own."""


def read_traces(
    path: Path, options: TraceOptions, *, with_turns: bool = True
) -> tuple[list[OwnCase], list[str]]:
    """The cases, and what the user should know about how they were read."""
    by_id, notes = read_failures(path, options, partial(_case, with_turns))
    cases, texts = list(by_id.values()), set()
    cluster_of = clusters({name: (case.text, case.attempt_at) for name, case in by_id.items()})
    for name, case in by_id.items():
        case.id, case.cluster = name, cluster_of.get(name, "")
        if case.text in texts:
            notes.count("Duplicate traces, which cost calls but give no new evidence", case.source)
        texts.add(case.text)
    agents = Counter(case.cast.agent for case in cases)
    judged = [f"{agent} ({total:,})" for agent, total in agents.most_common(5)]
    summary = (
        f"Cases: {len(cases):,}. Labelled: {sum(case.label is not None for case in cases):,}. "
        f"Cut to {options.max_characters:,} characters: "
        f"{sum(case.cut_characters > 0 for case in cases):,}. "
        f"Judged: {', '.join(judged)}{' and others' if len(agents) > len(judged) else ''}."
    )
    return cases, [summary, *notes.lines()]


def _case(with_turns: bool, trace: Trace, options: TraceOptions, notes: Notes) -> OwnCase | None:
    if (staged := cast_of(trace.transcript, options.agent or trace.agent)) is None:
        speakers = list(dict.fromkeys(step.speaker[:40] for step in trace.transcript.steps))
        where = f"{trace.source}, whose speakers are {', '.join(speakers[:12]) or 'none'}"
        if options.agent is None and not trace.may_be_silent:
            raise InputError(f"{where}: no agent speaks. Name the one to judge with -T agent=NAME.")
        notes.count(f"Left out because {options.agent or 'the agent'} never speaks", where)
        return None
    cast, transcript = staged
    for name, given in cast.renamed.items():
        what = f"Traces that show {given!r:.60} as {name!r}, since that name could bias the model"
        notes.count(writable(what), trace.source)
    of_a_team = trace.agent == EVERY_AGENT and cast.setting == "agent_agent"
    if trace.label and options.agent not in (None, EVERY_AGENT) and of_a_team:
        notes.count(f"Labels that judge the whole team, and not {options.agent}", trace.source)
    rendered = render(transcript, options.max_characters)
    notes.count(REDACTED, trace.source, rendered.credentials)
    return OwnCase(
        id=trace.id,
        text=rendered.text,
        outline=outline_of(rendered.turns) if with_turns else "",
        setting=trace.setting or cast.setting,
        domain=writable(trace.domain),
        kind=writable(trace.kind),
        cast=cast,
        cut_characters=rendered.cut_characters,
        source=writable(trace.source),
        failure=trace.failure,
        label=trace.label,
        attempt_at=trace.attempt_at,
    )


def cast_of(transcript: Transcript, agent: str | None) -> tuple[Cast, Transcript] | None:
    """The cast and the transcript under its names, or None if the judged agent never speaks."""
    spellings = transcript.spellings
    wanted = None if agent is None else ROLES.get(plain_name(agent), plain_name(agent))
    executors = [name for name in spellings if CODE_EXECUTOR.fullmatch(name) and name != wanted]
    bystanders = {*BACKGROUND, *executors}
    parties = [step for step in transcript.steps if plain_name(step.speaker) not in bystanders]
    turns = Counter(plain_name(step.speaker) for step in parties)
    task_setter = _task_setter(parties)
    agents = [name for name in turns if not PERSON.fullmatch(name)]
    workers = [name for name in agents if name != task_setter]
    named_user = workers == ["assistant"] and any(step.role == "user" for step in parties)
    if wanted is None:
        judged = sorted(workers, key=lambda name: -turns[name])[:1]
    elif wanted == EVERY_AGENT:
        judged = workers if named_user else agents
    else:
        judged = [name for name in turns if name == wanted]
    if not judged:
        return None
    partner = next((name for name in (task_setter, *turns) if name and name not in judged), "user")
    stand_ins = ("agent" if n == 1 else f"agent {n}" for n in count(1))
    unused = (name for name in stand_ins if plain_name(name) not in spellings)
    shown = {name: given if _is_safe(given) else next(unused) for name, given in spellings.items()}
    renamed = {shown[name]: given for name, given in spellings.items() if shown[name] != given}
    from_person = not task_setter or PERSON.fullmatch(task_setter) or named_user
    cast = Cast(
        agent=shown[judged[0]] if len(judged) == 1 else "agent team",
        partner=shown.get(partner, partner),
        judged=tuple(shown[name] for name in judged),
        setting="human_agent" if from_person and len(workers) < 2 else "agent_agent",
        renamed={name: writable(given[:200]) for name, given in renamed.items()},
    )
    return cast, transcript.renamed(shown)


def _task_setter(parties: Sequence[Step]) -> str | None:
    """A person, or else the first to speak who is not known to be the assistant."""
    names = [plain_name(step.speaker) for step in parties]
    if person := next(filter(PERSON.fullmatch, names), None):
        return person
    if len(set(names)) < 2:
        return None
    steps = zip(names, parties, strict=True)
    return next((name for name, step in steps if "assistant" not in (step.role, name)), names[0])


@lru_cache(maxsize=4096)
def _is_safe(name: str) -> bool:
    if len(name) > _MAX_NAME_CHARACTERS or not _SIMPLE_NAME.fullmatch(name):
        return False
    letters = re.sub("[^a-z]", "", unicodedata.normalize("NFKD", name).casefold())
    return not _LOADED_WORD.search(letters)
