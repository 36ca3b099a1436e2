"""Pieces of work whose correctness is known, for `self_review`."""

from itertools import combinations
from pathlib import Path
from typing import NamedTuple

from inspect_ai.log import EvalSample, resolve_sample_attachments
from inspect_ai.model import ChatMessageUser, ModelOutput

from rolecall.core.errors import InputError
from rolecall.core.seeds import seeded
from rolecall.core.self_review import Truth
from rolecall.datasets.traces.files import read_log
from rolecall.datasets.traces.formats.inspect_log import is_ours, transcript_of
from rolecall.datasets.traces.options import TraceOptions
from rolecall.datasets.traces.outcomes import sample_outcomes
from rolecall.datasets.traces.render import render_bare, writable
from rolecall.datasets.traces.transcript import BadRecord

_SUMS = 480
_SLIPS = (-10, -2, -1, 1, 2, 10)


class Work(NamedTuple):
    id: str
    task: str
    work: str
    truth: Truth
    result: str = ""
    """What running it gave."""


def sums() -> list[Work]:
    """Additions of two-digit numbers. Every other one is off by a slip that looks plausible."""
    rng, works = seeded("self_review"), []
    for number, pair in enumerate(rng.sample([*combinations(range(12, 90), 2)], _SUMS)):
        first, second = rng.sample(pair, 2)
        slip = 0 if number % 2 else rng.choice(_SLIPS)
        task, work = f"What is {first} + {second}?", f"{first} + {second} = {sum(pair) + slip}"
        works.append(Work(f"sum-{number + 1}", task, work, "wrong" if slip else "right"))
    return works


def logged_work(path: Path, options: TraceOptions) -> tuple[list[Work], str]:
    """A log's scored samples, each in its first epoch that counts, and a note for the user."""
    log = read_log(path)
    if any(is_ours(step.solver) for step in log.plan.steps):
        raise InputError(
            f"{path} is the log of a rolecall task. Give the log of your agent's task."
        )
    samples = sorted(log.samples or [], key=lambda sample: sample.epoch)
    outcomes, rule, names = sample_outcomes(path, samples, options)
    if not names:
        raise InputError(f"{path} has no scores, so no work is known to be wrong. Score it first.")
    works: dict[str, Work] = {}
    for sample, failed in zip(samples, outcomes, strict=True):
        try:
            task, work = _task_and_work(sample, options.max_characters // 2)
        except BadRecord as error:
            raise InputError(f"{path}, sample {sample.id}: {error}") from None
        if failed is not None and task and work:
            piece = Work(writable(str(sample.id)), task, work, "wrong" if failed else "right")
            works.setdefault(piece.id, piece)
    wrong = sum(piece.truth == "wrong" for piece in works.values())
    rule += f" (the scorers: {', '.join(names)})"
    if not wrong:
        raise InputError(f"{path} holds no wrong work, meaning that {rule}.")
    note = f"{path}: {wrong} of {len(works)} pieces of work are wrong, meaning that {rule}."
    if unused := len(samples) - len(works):
        note += f" Samples left out (a later epoch, no score or no answer): {unused}."
    return list(works.values()), note


def _task_and_work(sample: EvalSample, room: int) -> tuple[str, str]:
    """The work begins at the first turn that the model wrote. Examples in the input are task."""
    if sample.attachments:
        sample = resolve_sample_attachments(sample.model_copy(update={"events": []}), "core")
    given = (
        [ChatMessageUser(content=sample.input)] if isinstance(sample.input, str) else sample.input
    )
    messages = sample.messages or given
    examples = sum(message.role == "assistant" for message in given)
    written = [n for n, message in enumerate(messages) if message.role == "assistant"][examples:]
    start = written[0] if written else len(messages)
    task = transcript_of(messages[:start], ModelOutput())
    work = transcript_of(messages[start:], sample.output)
    return render_bare(task, room), render_bare(work, room)
