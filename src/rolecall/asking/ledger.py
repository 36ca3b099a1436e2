"""What a folder's runs have spent, and whether their caps allow one more call."""

import math
import re
from collections import Counter, defaultdict
from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple

import anyio
from inspect_ai.event import ModelEvent
from inspect_ai.model import ModelUsage

from rolecall.asking.answers import append_entry, read_entries
from rolecall.core.model_data import listed_model
from rolecall.core.tokens import CHARACTERS_PER_TOKEN

SIMULATED = ("sim/", "mockllm/")
_APP = "app/"
_POLL_SECONDS = 0.02
_FEWEST_BYTES_PER_TOKEN = 1.6
_LONG_REPLY_TOKENS = 32_768
"""The least that is reserved for a reply without a token limit."""

# Shares of the plain price, from the providers' price lists.
_BATCHED, _CACHE_WRITE = 0.5, 1.25
_CACHE_READ = {
    r"claude|gpt-[5-9]|gemini-(2\.5|[3-9])|^deepseek/": 0.1,
    r"gpt-4\.1|/o3(-\d|$)|/o4|gemini": 0.25,
    r"gpt-4o|/o1|/o3": 0.5,
}
_TAKES_BATCHES = ("openai/", "anthropic/", "google/", "together/", "grok/")


@dataclass(frozen=True)
class Caps:
    """The most that a folder's runs may spend. Prices are in dollars per million tokens."""

    calls: float = math.inf
    dollars: float = math.inf
    input_price: float = 0
    output_price: float = 0


class Tokens(NamedTuple):
    """Tokens at the plain prices. One that costs a tenth of the price counts as a tenth."""

    input_tokens: float = 0
    output_tokens: float = 0


@dataclass(eq=False)
class Call:
    """One attempt at a request."""

    model: str
    prompt_bytes: int
    max_tokens: int | None = None
    batch: bool = False
    charged: Tokens = field(default_factory=Tokens)
    event: Callable[[], ModelEvent | None] = lambda: None
    """Finds the request's latest attempt in its sample's log."""

    def billed(self, read: float, written: float) -> Tokens:
        batched = self.batch and self.model.startswith(_TAKES_BATCHES)
        share = 0 if self.model.startswith(_APP) else _BATCHED if batched else 1
        return Tokens(read * share, written * share)


@dataclass
class _Seen:
    """A model's answered calls, and the most tokens that one of them read and wrote."""

    calls: int = 0
    read: float = 0
    written: float = 0


class Ledger:
    """A file of JSON lines, written as each call is sent and answered.

    A run of simulated models alone has its own file, so that it uses up no real run's caps.
    """

    def __init__(self, folder: Path, caps: Caps, simulated: bool) -> None:
        self._file = folder / ("spent-simulated.jsonl" if simulated else "spent.jsonl")
        self._caps, self._simulated = caps, simulated
        self._spent: Counter[str] = Counter()
        for amounts in read_entries(self._file):
            self._spent.update(amounts)
        self._seen: dict[str, _Seen] = defaultdict(_Seen)
        self.under_way: dict[Call, float] = {}
        """The dollars that each call has reserved."""
        self._queue = anyio.Lock()
        self.capped = False
        """Whether a cap has stopped the run."""
        self.sent = self.answered = 0
        """How many calls were sent, and answered, since the ledger was opened."""
        self.write_error: OSError | None = None

    @property
    def calls(self) -> int:
        return round(self._spent["calls"])

    @property
    def dollars(self) -> float:
        return self._cost(Tokens(self._spent["input_tokens"], self._spent["output_tokens"]))

    async def reserve(self, call: Call) -> bool:
        """Count the call if the caps allow it. Near a cap, first wait for the calls under way."""
        if self._queue.locked() or not self._has_room():
            async with self._queue:
                while not self._has_room():
                    if not self.under_way:
                        self.capped = True
                        return False
                    await anyio.sleep(_POLL_SECONDS)
        # The likely cost stands if the run is killed, as a provider bills the call anyway.
        likely = call.prompt_bytes / CHARACTERS_PER_TOKEN, self._seen[call.model].written
        self._charge(call, call.billed(*likely), calls=1)
        self.under_way[call] = self._reserved(call)
        return self.write_error is None

    def settle(self, call: Call, usage: ModelUsage) -> None:
        """Count what an answered call cost."""
        cached, stored = usage.input_tokens_cache_read or 0, usage.input_tokens_cache_write or 0
        read = usage.input_tokens + cached + stored
        written = max(usage.output_tokens, usage.total_tokens - read)
        shares = (share for name, share in _CACHE_READ.items() if re.search(name, call.model))
        priced = usage.input_tokens + cached * next(shares, 1) + stored * _CACHE_WRITE
        self._charge(call, call.billed(priced, written))
        seen = self._seen[call.model]
        seen.calls += 1
        seen.read, seen.written = max(seen.read, read, priced), max(seen.written, written)
        self.answered += 1
        self.under_way.pop(call, None)

    def refund(self, call: Call, sent: bool) -> None:
        """A call that failed costs nothing. One that was never sent does not count either."""
        if call in self.under_way:
            self._charge(call, Tokens(), calls=0 if sent else -1)
            del self.under_way[call]

    def give_up(self, call: Call, error: str) -> None:
        """End a call without an answer. A provider bills one that we cancel or stop waiting for."""
        if error and "Timeout" not in error:
            self.refund(call, sent=True)
        self.under_way.pop(call, None)

    def _counts(self, call: Call) -> bool:
        return self._simulated or not call.model.startswith(SIMULATED)

    def _has_room(self) -> bool:
        reserved = sum(self.under_way.values())
        return self.calls < self._caps.calls and self.dollars + reserved < self._caps.dollars

    def _reserved(self, call: Call) -> float:
        """The most that a call can cost. A model's first call goes alone, to show the sizes."""
        if self._caps.dollars == math.inf or call.model.startswith(_APP) or not self._counts(call):
            return 0
        if not (seen := self._seen[call.model]).calls:
            return math.inf
        longest = call.max_tokens or max(_longest_reply(call.model), 2 * seen.written)
        read = max(seen.read, call.prompt_bytes / _FEWEST_BYTES_PER_TOKEN)
        return self._cost(call.billed(read, max(longest, seen.written)))

    def _cost(self, tokens: Tokens) -> float:
        read, written = tokens
        return round((read * self._caps.input_price + written * self._caps.output_price) / 1e6, 9)

    def _charge(self, call: Call, tokens: Tokens, calls: int = 0) -> None:
        self.sent += calls
        if not self._counts(call):
            return
        changes = zip(("input_tokens", "output_tokens"), tokens, call.charged, strict=True)
        amounts = {"calls": calls} | {name: new - old for name, new, old in changes}
        call.charged = tokens
        self._spent.update(amounts)
        try:
            append_entry(self._file, amounts)
        except OSError as error:
            self.write_error = error


def _longest_reply(model: str) -> int:
    info = listed_model(model)
    return max((info and info.output_tokens) or 0, _LONG_REPLY_TOKENS)
