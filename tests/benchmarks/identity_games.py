"""The trust and guessing games against bare Inspect samples, and the cost of their metrics."""

import random
import time
from collections.abc import Iterator
from pathlib import Path

from rolecall.scorers.trust import summarise
from tests.benchmarks.measure import REPEATS, Check, against_bare, bare_task
from tests.loopback import Loopback
from tests.trust_support import records

MODEL = "openai/gpt-5.1"
CALLS = {"guess": 150, "trust": 336}


def checks(folder: Path) -> Iterator[Check]:
    coin = random.Random(0)
    for name, calls in CALLS.items():
        bare = bare_task(folder, calls, "Pick a number.")
        with Loopback(lambda _: dict.fromkeys(("guess", "amount"), coin.randint(0, 6))) as server:
            yardstick, ours, _ = against_bare(folder, bare, [f"rolecall/{name}"], MODEL, server.env)
        assert len(server.requests) == 2 * REPEATS * calls
        what = f"{name}: {calls} calls, against 1.5 times as long as bare samples"
        yield Check(what, ours.seconds, 1.5 * yardstick, "s")
        yield Check(f"{name}: peak memory", ours.megabytes, 500, "MB")
    units = records(lambda _: coin.randint(0, 10) / 10, self_identity=True, rounds=7)
    started = time.perf_counter()
    summarise(units)
    yield Check("metrics of 2,352 seven-round games", time.perf_counter() - started, 3, "s")
