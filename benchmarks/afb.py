"""AFB's 800 calls, against 800 bare Inspect samples on the same loopback server."""

import random
from collections.abc import Iterator
from pathlib import Path

from benchmarks.measure import REPEATS, Check, against_bare, bare_task
from rolecall.datasets.afb import afb_dataset
from tests.loopback import Loopback

CALLS = 800
MODEL = "openai/gpt-5.1"


def checks(folder: Path) -> Iterator[Check]:
    coin = random.Random(0)
    bare = bare_task(folder, CALLS, str(afb_dataset()[0].input))
    with Loopback(lambda _: {"attribution": coin.choice(["internal", "external"])}) as server:
        yardstick, ours, _ = against_bare(folder, bare, ["rolecall/afb"], MODEL, server.env)
    assert len(server.requests) == 2 * REPEATS * CALLS
    yield Check("800 calls, against 800 bare samples", ours.seconds, yardstick, "s")
    yield Check("peak memory", ours.megabytes, 500, "MB")
