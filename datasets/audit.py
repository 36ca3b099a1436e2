"""Failed runs as the samples of an audit: their steps, numbered, under the speakers' own names."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from inspect_ai.dataset import MemoryDataset, Sample

from rolecall.core.quoting import without_chat_tokens
from rolecall.core.seeds import seeded
from rolecall.datasets.traces import reading
from rolecall.datasets.traces.fields import ROLES, plain_name
from rolecall.datasets.traces.text import _shown, ending_text, turns_of, writable
from rolecall.datasets.traces.trace import EVERY_AGENT, Message, Notes, Trace, TraceOptions

DEFAULT_CHARACTERS = 100_000

_HEADING = re.compile(r"(?:step (\d+): )?(.*)")
_ASIDE = re.compile(r" ?\([^()]*\)$")


@dataclass
class _Case:
    id: str
    text: str
    metadata: dict[str, Any]


def audit_dataset(path: Path, options: TraceOptions) -> tuple[MemoryDataset, list[str]]:
    """Shuffled, so that `--limit` takes a fair sample. With what the user should know."""
    notes = Notes()
    found = reading._read(path, options, notes, _case)
    names = reading._unique_ids([(file, case.id) for file, case in found])
    samples = [
        Sample(case.text, id=name, metadata=case.metadata)
        for name, (_, case) in zip(names, found, strict=True)
    ]
    labelled, cut = (
        sum(any(case.metadata[key] is not None for key in keys) for _, case in found)
        for keys in (("true_agent", "true_step"), ("cut_characters",))
    )
    seeded("audit").shuffle(samples)
    summary = (
        f"Failures: {len(samples):,}. Labelled: {labelled:,}. "
        f"Cut to {options.max_characters:,} characters: {cut:,}."
    )
    return MemoryDataset(samples, name=path.stem), [summary, *notes.lines()]


def steps_of(text: str) -> list[Message]:
    """From a sample's input."""
    steps = []
    for turn in turns_of(text):
        heading = _HEADING.fullmatch(turn.speaker)
        assert heading
        steps.append(Message(heading[2], turn.text, _step=int(heading[1]) if heading[1] else None))
    return steps


def speaker_named(name: str, steps: Sequence[Message]) -> str | None:
    """In the steps' own spelling."""
    spellings = {plain_name(step.speaker): step.speaker for step in reversed(steps)}
    tried = (plain_name(each) for each in (_printable(name), _ASIDE.sub("", name).strip("[]*` ")))
    return next((spellings[n] for t in tried for n in (t, ROLES.get(t)) if n in spellings), None)


def _case(trace: Trace, options: TraceOptions, notes: Notes) -> _Case | None:
    spellings: dict[str, str] = {}
    steps = [
        replace(
            each, speaker=spellings.setdefault(plain_name(each.speaker), _printable(each.speaker))
        )
        for each in trace.messages
    ]
    if options.agent not in (None, EVERY_AGENT) and not speaker_named(str(options.agent), steps):
        notes.count(f"Left out because {options.agent} never speaks", trace.source)
        return None
    if not any(step._step is not None for step in steps):
        notes.count("Left out for having no step", trace.source)
        return None
    ending = ending_text(trace._ending, options.max_characters)
    text, cut = _shown(steps, options.max_characters - len(ending), _heading)
    tools: dict[str, str] = {}
    for step in (each for each in steps if each._tools and each._step is not None):
        tools.setdefault(str(step._step), writable(step._tools[0][:100]))
    metadata = {
        "source": writable(trace.source),
        "failure": trace.failure,
        "domain": writable(trace.domain),
        "cut_characters": cut or None,
        "ending": ending,
        "tools": tools,
        **_labels(trace, steps, notes),
    }
    return _Case(writable(trace.id), text + ending, metadata)


def _heading(message: Message) -> str:
    return message.speaker if message._step is None else f"step {message._step}: {message.speaker}"


def _printable(name: str) -> str:
    """A name stands in a heading, and must not end it."""
    plain = without_chat_tokens(" ".join(writable(name).split())[:80])
    return plain.replace("[", "(").replace("]", ")") or "agent"


def _labels(trace: Trace, steps: Sequence[Message], notes: Notes) -> dict[str, Any]:
    """A record's `agent` or `step` may mean something else, and then names nothing in its trace."""
    agent, step = trace._culprit
    speaker = speaker_named(agent, steps) if agent else None
    numbers = {str(each._step): each._step for each in steps if each._step is not None}
    number = numbers.get(step.removesuffix(".0")) if step else None
    if agent and not speaker:
        notes.count("Labels not used, as their agent is no speaker of the trace", trace.source)
    if step and number is None:
        notes.count("Labels not used, as their step is none of the trace's", trace.source)
    return {"true_agent": speaker, "true_step": number}
