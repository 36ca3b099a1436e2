"""Finds the Inspect solver, agent or task that a user names."""

import inspect
import json
from collections.abc import Sequence
from contextlib import chdir, suppress
from pathlib import Path
from typing import Any, Literal

from inspect_ai import Task
from inspect_ai.dataset import Sample
from inspect_ai.scorer import Target
from inspect_ai.solver import Plan, Solver, chain
from inspect_ai.util import registry_create, registry_info

from rolecall.asking.task_solver import steps_of
from rolecall.core.files import Invalid
from rolecall.core.redaction import redact
from rolecall.core.seeds import content_digest
from rolecall.engine.user_code import UserCode, digest_of

REST_OF_SAMPLE = "rest_of_sample"
"""An item's column with a digest of what its sample shows beside `input`, such as an image."""


def solver_in(code: UserCode) -> Solver | None:
    """The solver or agent that the code is or makes, or None if it is a function of messages."""
    thing = code.value
    if isinstance(thing, str):
        return chain(_registered(thing, "solver", "agent"))
    if isinstance(thing, Plan | Sequence):
        return chain(steps_of(thing))
    try:
        if registry_info(thing).type not in ("solver", "agent"):
            return None
    except ValueError:
        return None
    is_factory = inspect.isfunction(thing) and not inspect.iscoroutinefunction(thing)
    return chain(_made(code) if is_factory else thing)


def _registered(name: str, *kinds: Literal["solver", "agent", "task"]) -> Any:
    for kind in kinds:
        with suppress(LookupError):
            return registry_create(kind, name)
    raise Invalid(f"is {name}, which is not a registered {' or '.join(kinds)}, nor FILE.py:NAME.")


def _made(code: UserCode) -> Any:
    try:
        with chdir(code.folder):
            return code.value()
    except Exception as error:  # It is the user's code, and may raise anything.
        said = redact(repr(error)).text
        raise Invalid(f"names {code.label}, which failed when called: {said}.") from None


class UserTask:
    """The task that `task:` names."""

    def __init__(self, code: UserCode) -> None:
        task = code.value
        if not isinstance(task, Task):
            task = _registered(task, "task") if isinstance(task, str) else _made(code)
        if not isinstance(task, Task):
            raise Invalid(f"names {code.label}, which is not an Inspect task.")
        self.code, self.task = code, task
        listed = list(task.dataset)
        if task.sandbox or any(sample.sandbox for sample in listed):
            raise Invalid(
                "uses a sandbox. That is not supported, because all conditions of an item would "
                "share it, and see each other's changes."
            )
        self.samples = {str(n if s.id is None else s.id): s for n, s in enumerate(listed, 1)}
        if len(self.samples) < len(listed):
            raise Invalid("has two samples with the same id.")
        scorers = task.scorer or []
        names = [registry_info(one).name.rpartition("/")[2] for one in scorers]
        # As in Inspect's logs, a second `match` is `match1`.
        numbered = (f"{name}{names[:n].count(name) or ''}" for n, name in enumerate(names))
        self.scorers = dict(zip(numbered, scorers, strict=True))
        self.items = [_item(name, sample, code.folder) for name, sample in self.samples.items()]


def _item(name: str, sample: Sample, folder: Path) -> dict[str, Any]:
    rest: list[object] = [*(sample.choices or ())]
    if not isinstance(text := sample.input, str):
        parts = [part for message in text for part in message.content_list]
        if text[-1].role != "user" or {p.type for p in parts} & {"audio", "video", "document"}:
            raise Invalid(
                f"has the sample {name}, whose input is not supported. It must end with a user's "
                "message, and hold only text and images."
            )
        rest += (message.text for message in text[:-1])
        for part in (part for part in parts if part.type == "image"):
            if ":" in part.image[2:]:  # A URL, or the image itself.
                rest.append(part.image)
            elif (file := (folder / part.image).absolute()).is_file():
                part.image = str(file)
                rest.append(digest_of([file]))
            else:
                raise Invalid(f"has the sample {name}, whose image {file} does not exist.")
        text = text[-1].text
    metadata = (sample.metadata or {}).items()
    plain = {key: value for key, value in metadata if isinstance(value, str | float | int)}
    if sample.choices:
        plain["choices"] = json.dumps(sample.choices, ensure_ascii=False)
    if rest:
        plain[REST_OF_SAMPLE] = content_digest(tuple(rest)).hex()[:16]
    return plain | {"id": name, "input": text, "target": Target(sample.target).text}
