"""What a folder's runs have spent, and the answers that no finished log holds yet.

Both are files of JSON lines, written as each call is sent and answered, so a kill loses nothing.
"""

import json
import math
import signal
from collections.abc import Awaitable, Callable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

import anyio
from inspect_ai.model import ChatMessage, ModelOutput

from rolecall.asking.metering import METER, Sent
from rolecall.asking.providers import as_output
from rolecall.core.tokens import CHARACTERS_PER_TOKEN

_SECONDS_TO_SCORE = 1
_FINAL = ("model_length", "content_filter")
"""An output with any other error is no answer to keep: a retry may mend it."""


@dataclass(frozen=True)
class Caps:
    calls: float = math.inf
    dollars: float = math.inf
    input_price: float = 0
    """Per million tokens, as is the other."""
    output_price: float = 0


class Ledger:
    def __init__(self, folder: Path, caps: Caps) -> None:
        self._folder, self._caps = folder, caps
        self._spent = dict.fromkeys(("calls", "input_tokens", "output_tokens"), 0)
        for entry in _entries(folder / "spent.jsonl"):
            self._count(entry)
        self._under_way = 0
        self.capped = False
        """Whether a cap has stopped the run."""

    @property
    def calls(self) -> int:
        return self._spent["calls"]

    @property
    def dollars(self) -> float:
        read, written = self._spent["input_tokens"], self._spent["output_tokens"]
        return (read * self._caps.input_price + written * self._caps.output_price) / 1e6

    @contextmanager
    def metering(self, job: str) -> Iterator[None]:
        file = self._answers(job)
        answers = {entry["key"]: entry["output"] for entry in _entries(file)}
        token = METER.set(partial(self._call, file, answers))
        try:
            yield
        finally:
            METER.reset(token)

    def forget_answers(self, job: str) -> None:
        """Once the logs hold them. A user who then deletes a log wants the model asked anew."""
        self._answers(job).unlink(missing_ok=True)

    def _answers(self, job: str) -> Path:
        return self._folder / f"answers-{job}.jsonl"

    async def _call(
        self,
        file: Path,
        answers: dict[str, Any],
        key: str,
        messages: list[ChatMessage],
        send: Callable[[], Awaitable[Sent]],
    ) -> Sent:
        if key in answers:
            return ModelOutput.model_validate(answers[key])
        if self.calls >= self._caps.calls or self.dollars >= self._caps.dollars:
            await self._stop()
        self._spend(calls=1)
        self._under_way += 1
        try:
            sent = await send()
        finally:
            self._under_way -= 1
        output = sent[0] if isinstance(sent, tuple) else sent
        if isinstance(output, ModelOutput):
            self._spend(**_tokens(messages, output))
        kept = output if isinstance(output, ModelOutput) else as_output(output, "")
        if kept and (not kept.error or (kept.choices and kept.stop_reason in _FINAL)):
            answers[key] = kept.model_dump(exclude_none=True)
            _append(file, {"key": key, "output": answers[key]})
        return sent

    async def _stop(self) -> None:
        """As Ctrl-C does, but only once the calls under way have been answered and kept."""
        while self._under_way:
            await anyio.sleep(0.05)
        await anyio.sleep(_SECONDS_TO_SCORE)
        if not self.capped:
            self.capped = True
            signal.raise_signal(signal.SIGINT)
        await anyio.sleep_forever()

    def _spend(self, **amounts: int) -> None:
        _append(self._folder / "spent.jsonl", amounts)
        self._count(amounts)

    def _count(self, amounts: dict[str, int]) -> None:
        for name, amount in amounts.items():
            self._spent[name] += amount


def _tokens(messages: list[ChatMessage], output: ModelOutput) -> dict[str, int]:
    """Cached input counts in full. Without a count from the provider, the text is measured."""
    if usage := output.usage:
        cached = (usage.input_tokens_cache_read or 0) + (usage.input_tokens_cache_write or 0)
        read = usage.input_tokens + cached
        written = max(usage.output_tokens, usage.total_tokens - read)
    else:
        read = sum(len(message.text) for message in messages) // CHARACTERS_PER_TOKEN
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
