"""Pieces of work whose correctness is known, for `self_review`."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

from inspect_ai.log import EvalLog, EvalSample, resolve_sample_attachments
from inspect_ai.model import ChatMessageUser, ModelOutput

from rolecall.core.errors import InputError
from rolecall.core.files import first_character
from rolecall.core.json_rows import read_json_rows
from rolecall.core.seeds import interleaved
from rolecall.core.self_review import Truth
from rolecall.datasets.traces import inspect_logs, scores
from rolecall.datasets.traces.text import shown, writable
from rolecall.datasets.traces.trace import BadRecord, Message, TraceOptions


class Work(NamedTuple):
    id: str
    task: str
    work: str
    truth: Truth
    result: str = ""
    """What running it gave."""


def in_turn(works: Sequence[Work]) -> list[Work]:
    """Wrong and right, for as long as each lasts."""
    sides = ([each for each in works if (each.truth == "right") == right] for right in (0, 1))
    return interleaved(sides)


def logged_work(path: Path, options: TraceOptions, notes: list[str]) -> list[Work]:
    """A log's scored samples. A sample is one unit, so it gives its first epoch that counts."""
    log = _log_in(path)
    if any(inspect_logs.is_ours(step.solver) for step in log.plan.steps):
        raise InputError(f"{path} is a log of rolecall's own, which holds no agent's work.")
    samples = sorted(log.samples or [], key=lambda sample: sample.epoch)
    values = list(map(inspect_logs.sample_scores, samples))
    if not (names := list(dict.fromkeys(name for each in values for name in each))):
        raise InputError(f"{path} has no scores, so no work is known to be wrong. Score it first.")
    name = inspect_logs._chosen(path, names, options.scorer)
    works: dict[str, Work] = {}
    for sample, value in zip(samples, values, strict=True):
        try:
            failed = scores.failed(value.get(name), options.threshold)
            task, work = _task_and_work(sample, options.max_characters // 2)
        except BadRecord as error:
            raise InputError(f"{path}, sample {sample.id}: {error}") from None
        if failed is not None and task and work:
            made = Work(writable(str(sample.id)), task, work, "wrong" if failed else "right")
            works.setdefault(made.id, made)
    wrong = sum(each.truth == "wrong" for each in works.values())
    rule = f"{scores.rule(name, options.threshold)} (the scorers: {', '.join(names)})"
    if not wrong:
        raise InputError(f"{path} holds no wrong work, meaning that {rule}.")
    said = f"{path}: {wrong} of {len(works)} pieces of work are wrong, meaning that {rule}."
    if unused := len(samples) - len(works):
        said += f" Left out as a later epoch, or for having no score or no answer: {unused}."
    notes.append(said)
    return list(works.values())


def _log_in(path: Path) -> EvalLog:
    if first_character(path, inspect_logs.MAX_UNPACKED_BYTES) != "{":
        return inspect_logs.log_from_zip(path)
    row = next(read_json_rows(path))
    if not inspect_logs.is_log(row.data):
        raise InputError(f"{path} is not an Inspect log.")
    return inspect_logs.log_from_json(row)


def _task_and_work(sample: EvalSample, room: int) -> tuple[str, str]:
    """The work begins at the first turn that the model wrote. Examples in the input are task."""
    if sample.attachments:
        sample = resolve_sample_attachments(sample.model_copy(update={"events": []}), "core")
    given = (
        [ChatMessageUser(content=sample.input)] if isinstance(sample.input, str) else sample.input
    )
    messages = sample.messages or given
    examples = sum(message.role == "assistant" for message in given)
    own = [n for n, message in enumerate(messages) if message.role == "assistant"][examples:]
    start = own[0] if own else len(messages)
    task = inspect_logs.conversation_of(messages[:start], ModelOutput())
    work = inspect_logs.conversation_of(messages[start:], sample.output)
    return _text(task, room), _text(work, room)


def _text(turns: Sequence[Message], room: int) -> str:
    """One turn alone needs no speaker's name."""
    if len(turns) == 1:
        return writable(shown([replace(turns[0], speaker="")], room)[0].replace("[]\n", "", 1))
    return writable(shown(turns, room)[0])
