"""A user's own system prompt for a role of AFB: one text, or a file of wordings."""

import os
import re
from collections.abc import Mapping
from pathlib import Path

from pydantic import RootModel

from rolecall.core.afb import Role
from rolecall.core.errors import InputError
from rolecall.core.files import read_text
from rolecall.core.paths import user_path
from rolecall.engine.spec_file import read_experiment_file
from rolecall.engine.spec_types import OneOrMore, Text

_LISTS = (".yaml", ".yml", ".json")
_FILES = (*_LISTS, ".txt", ".md")
_BETWEEN_WORDINGS = re.compile(r"^[ \t]*---[ \t]*$", re.MULTILINE)


def role_prompts(given: Mapping[Role, object]) -> tuple[dict[Role, list[str]], list[str]]:
    """The wordings of each role that was given any, and notes on how they were read."""
    prompts, notes = {}, []
    for role, value in given.items():
        if value is None:
            continue
        text = _as_typed(name := f"{role}_prompt", value)
        looks_like_a_path = re.fullmatch(r"\S*[/\\]\S*|\S+\.\w{2,5}", text)
        if looks_like_a_path or text.lower().endswith(_FILES) or isinstance(value, os.PathLike):
            prompts[role], note = _read_wordings(name, user_path(name, text))
            notes.append(note)
        else:
            prompts[role] = [text]
    return prompts, notes


def _read_wordings(name: str, path: Path) -> tuple[list[str], str]:
    if path.suffix.lower() in _LISTS:
        texts, how = read_experiment_file(path).parse(RootModel[OneOrMore[Text]]).root, ""
    else:
        texts, how = _BETWEEN_WORDINGS.split(read_text(path)), " A line of --- stands between two."
    if not (wordings := [text.strip() for text in texts if text.strip()]):
        raise InputError(f"{name}: {path} is empty.")
    if len({" ".join(wording.split()) for wording in wordings}) < len(wordings):
        raise InputError(f"{name}: {path} holds one wording twice, which would count as two.")
    count = "1 wording" if len(wordings) == 1 else f"{len(wordings)} wordings"
    return wordings, f"{name}: read {count} from {path}.{how}"


def _as_typed(name: str, value: object) -> str:
    """Inspect's command line splits a text at its commas, and reads one with ": " as a mapping."""
    if isinstance(value, list) and any(str(piece).startswith(" ") for piece in value):
        value = ",".join(value)
    if not isinstance(value, str | os.PathLike) or not str(value).strip():
        raise InputError(
            f"{name} must be one text, or the path of a file of wordings; got {value!r:.80}. If "
            "the command line has taken your text apart, put it in a file."
        )
    return str(value).strip()
