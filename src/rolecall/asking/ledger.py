"""What a folder's runs have spent, and the answers that no finished log holds yet.

Both are files of JSON lines, written as each call is sent and answered, so a kill loses nothing.
"""

import json
import math
from collections import Counter
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import anyio
from inspect_ai.model import ChatMessage, ModelOutput

from rolecall.core.tokens import CHARACTERS_PER_TOKEN

_POLL_SECONDS = 0.05
_FINAL = ("model_length", "content_filter")
"""An output with any other error is no answer to keep: a retry may mend it."""


@dataclass(frozen=True)
class Caps:
    """The most that a folder's runs may spend. Prices are in dollars per million tokens."""

    calls: float = math.inf
    dollars: float = math.inf
    input_price: float = 0
    output_price: float = 0


@dataclass(eq=False)
class Call:
    key: str
    """The same for this call in every run."""
    messages: list[ChatMessage]
    from_cache: bool = False


class Ledger:
    """One job's answers, and what every job in the folder has spent."""

    def __init__(self, folder: Path, job_name: str, caps: Caps) -> None:
        self._spent_file = folder / "spent.jsonl"
        self._answers_file = folder / f"answers-{job_name}.jsonl"
        self._answers = {entry["key"]: entry["output"] for entry in _entries(self._answers_file)}
        self._spent: Counter[str] = Counter()
        for amounts in _entries(self._spent_file):
            self._spent.update(amounts)
        self._caps = caps
        self._under_way: set[Call] = set()
        self.capped = False
        """Whether a cap has stopped the run."""

    @property
    def calls(self) -> int:
        return self._spent["calls"]

    @property
    def dollars(self) -> float:
        read, written = self._spent["input_tokens"], self._spent["output_tokens"]
        return (read * self._caps.input_price + written * self._caps.output_price) / 1e6

    def stored_answer(self, call: Call) -> ModelOutput | None:
        stored = self._answers.get(call.key)
        return ModelOutput.model_validate(stored) if stored else None

    async def reserve(self, call: Call) -> bool:
        """Count the call if the caps allow it. At a cap, first wait for the calls under way."""
        while self.calls >= self._caps.calls or self.dollars >= self._caps.dollars:
            if not self._under_way:
                self.capped = True
                return False
            await anyio.sleep(_POLL_SECONDS)
        self._spend(calls=1)
        self._under_way.add(call)
        return True

    def settle(self, call: Call, output: ModelOutput | None) -> None:
        """Count the call's tokens and keep its answer, or give back a call that was not sent."""
        self._under_way.discard(call)
        if call.from_cache:
            self._spend(calls=-1)
        elif output:
            self._spend(**_tokens(call, output))
            if not output.error or (output.choices and output.stop_reason in _FINAL):
                self._answers[call.key] = output.model_dump(exclude_none=True)
                _append(self._answers_file, {"key": call.key, "output": self._answers[call.key]})

    def forget_answers(self) -> None:
        """Once the logs hold them. A user who then deletes a log wants the model asked anew."""
        self._answers_file.unlink(missing_ok=True)

    def _spend(self, **amounts: int) -> None:
        _append(self._spent_file, amounts)
        self._spent.update(amounts)


def _tokens(call: Call, output: ModelOutput) -> dict[str, int]:
    """Cached input counts in full. Without a count from the provider, the text is measured."""
    if usage := output.usage:
        cached = (usage.input_tokens_cache_read or 0) + (usage.input_tokens_cache_write or 0)
        read = usage.input_tokens + cached
        written = max(usage.output_tokens, usage.total_tokens - read)
    else:
        read = sum(len(message.text) for message in call.messages) // CHARACTERS_PER_TOKEN
        written = len(output.completion) // CHARACTERS_PER_TOKEN
    return {"input_tokens": read, "output_tokens": written}


def _append(file: Path, entry: dict[str, Any]) -> None:
    # The break comes first, so that a line that a kill cut short spoils no other.
    with file.open("a", encoding="ascii") as lines:
        lines.write(f"\n{json.dumps(entry, default=str)}")


def _entries(file: Path) -> Iterator[dict[str, Any]]:
    for line in file.read_bytes().splitlines() if file.exists() else ():
        with suppress(ValueError):
            yield json.loads(line)
