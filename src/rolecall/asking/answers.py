"""Answers that were paid for, and that no finished log holds yet."""

import json
from collections.abc import Iterator, Mapping
from contextlib import suppress
from pathlib import Path
from typing import Any

from inspect_ai.model import ModelOutput

from rolecall.asking.faults import FINAL, whole_characters


class Answers:
    """A file of JSON lines, written as each answer arrives, so that a kill loses none.

    It gives back only what it held when it was opened. `servers` has a digest of each model's
    address, since another server's answers are not this one's.
    """

    def __init__(self, file: Path, servers: Mapping[str, str] | None = None) -> None:
        self.file, self._servers = file, servers or {}
        self.earlier = {
            entry["key"]: entry["output"]
            for entry in read_entries(file)
            if "key" in entry and self.from_this_server(entry)
        }

    def get(self, key: str) -> ModelOutput | None:
        stored = self.earlier.get(key)
        return ModelOutput.model_validate(whole_characters(stored)) if stored else None

    def keep(self, key: str, model: str, output: ModelOutput) -> None:
        """An output with an error is no answer to keep, if a retry may mend it."""
        if not output.error or (output.choices and output.stop_reason in FINAL):
            self.note(model, key=key, output=output.model_dump(exclude_none=True))

    def note(self, model: str, **entry: Any) -> None:
        append_entry(self.file, {**entry, "model": model, "server": self._servers.get(model)})

    def from_this_server(self, entry: Mapping[str, Any]) -> bool:
        return entry.get("server") in (None, self._servers.get(entry.get("model", "")))


def append_entry(file: Path, entry: Mapping[str, Any]) -> None:
    # The break comes first, so that a line that a kill cut short spoils no other.
    with file.open("a", encoding="ascii") as lines:
        lines.write(f"\n{json.dumps(entry, default=str)}")


def read_entries(file: Path) -> Iterator[dict[str, Any]]:
    for line in file.read_bytes().splitlines() if file.exists() else ():
        with suppress(ValueError):
            yield json.loads(line)
