"""Failed runs as the samples of an audit: their steps, numbered, under the speakers' own names."""

import re
import sys
from collections.abc import Sequence
from functools import partial
from pathlib import Path
from typing import Any

from inspect_ai.dataset import MemoryDataset, Sample

from rolecall.core.quoting import without_chat_tokens
from rolecall.core.redaction import redact
from rolecall.core.seeds import seeded
from rolecall.datasets.traces.options import EVERY_AGENT, REDACTED, Notes, TraceOptions
from rolecall.datasets.traces.reading import clusters, read_failures
from rolecall.datasets.traces.render import outline_of, render, writable
from rolecall.datasets.traces.transcript import ROLES, Trace, plain_name

_ASIDE = re.compile(r" ?\([^()]*\)$")
# What stands in for content: our own marks, and those of tools that record no content.
_NO_CONTENT = re.compile(
    r"(?:\W|_|an empty message|no output|speech, of which the file has no transcript|"
    r"(?:\w+ ){1,2}not shown|redacted|not recorded)*+",
    re.I,
)


def audit_dataset(
    path: Path, options: TraceOptions, failed: bool
) -> tuple[MemoryDataset, list[str]]:
    """The samples, shuffled so that `--limit` takes a fair share, and the notes for the user."""
    by_id, notes = read_failures(path, options, partial(_input_and_metadata, failed))
    shared = {name: (text, about.pop("attempt_at")) for name, (text, about) in by_id.items()}
    for name, cluster in clusters(shared).items():
        by_id[name][1]["trace_cluster"] = cluster
    samples = [Sample(text, id=name, metadata=about) for name, (text, about) in by_id.items()]
    seeded("audit").shuffle(samples)
    records = [about for _, about in by_id.values()]
    labelled = sum((about["true_agent"], about["true_step"]) != (None, None) for about in records)
    unknown = sum(not about["known_failure"] for about in records)
    summary = f"Failures: {len(samples) - unknown:,}. Labelled: {labelled:,}."
    if unknown:
        summary += (
            f" Runs with no recorded failure, for which the judge decides: {unknown:,}. If they "
            "all failed, use --failed or -T failed=true."
        )
    return MemoryDataset(samples, name=path.stem), [summary, *notes.lines()]


def speaker_named(name: str, speakers: Sequence[str]) -> str | None:
    """The speaker that a label or a judge means, in the trace's own spelling."""
    spellings = {plain_name(speaker): speaker for speaker in reversed(speakers)}
    forms = map(plain_name, (_printable(name), _ASIDE.sub("", name).strip("[]*` ")))
    candidates = (candidate for form in forms for candidate in (form, ROLES.get(form)))
    return next((spellings[candidate] for candidate in candidates if candidate in spellings), None)


def _input_and_metadata(
    failed: bool, trace: Trace, options: TraceOptions, notes: Notes
) -> tuple[str, dict[str, Any]] | None:
    spellings = {name: _printable(given) for name, given in trace.transcript.spellings.items()}
    transcript, speakers = trace.transcript.renamed(spellings), list(spellings.values())
    if options.agent not in (None, EVERY_AGENT) and not speaker_named(options.agent, speakers):
        notes.count(f"Left out because {options.agent} never speaks", trace.source)
        return None
    if not (steps := [step for step in transcript.steps if step.number is not None]):
        notes.count("Left out for having no step", trace.source)
        return None
    # A record's `agent` or `step` may mean something else, and then names nothing in its trace.
    true_agent = speaker_named(trace.true_agent, speakers) if trace.true_agent else None
    true_step = {str(s.number): s.number for s in steps}.get(trace.true_step.removesuffix(".0"))
    if trace.true_agent and not true_agent:
        notes.count("Labels ignored because their agent never speaks in the trace", trace.source)
    if trace.true_step and true_step is None:
        notes.count("Labels ignored because the trace has no such step", trace.source)
    rendered = render(transcript, sys.maxsize, numbered=True)
    if all(_NO_CONTENT.fullmatch(turn.text) for turn in rendered.turns if turn.speaker != "system"):
        notes.count("Left out for having no readable content", trace.source)
        return None
    notes.count(REDACTED, trace.source, rendered.credentials)
    known_failure = true_step is not None if trace.known_failure is None else trace.known_failure
    return rendered.text, {
        "source": writable(trace.source),
        "failure": trace.failure,
        "known_failure": failed or known_failure,
        "attempt_at": trace.attempt_at,
        "domain": writable(trace.domain),
        "outline": outline_of(rendered.turns),
        "tools": {str(s.number): _printable(s.tools[0]) for s in reversed(steps) if s.tools},
        "true_agent": true_agent,
        "true_step": true_step,
    }


def _printable(name: str) -> str:
    """A name stands in a heading, and must not end it."""
    plain = without_chat_tokens(" ".join(redact(writable(name)).text.split())[:80])
    return plain.replace("[", "(").replace("]", ")") or "agent"
