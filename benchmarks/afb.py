"""AFB's 800 calls, against 800 bare Inspect samples on the same loopback server."""

import random
from collections.abc import Iterator
from pathlib import Path

from benchmarks.measure import Check, bare_task, measure_eval
from rolecall.datasets.afb import afb_dataset
from tests.loopback import Loopback

CALLS = 800
MODEL = ("--model", "openai/gpt-5.1")


def checks(folder: Path) -> Iterator[Check]:
    coin = random.Random(0)
    bare = bare_task(folder, CALLS, str(afb_dataset()[0].input))
    with Loopback(lambda _: {"attribution": coin.choice(["internal", "external"])}) as server:
        yardstick, _ = measure_eval(folder, bare, *MODEL, env=server.env)
        ours, _ = measure_eval(folder, "rolecall/afb", *MODEL, env=server.env)
    assert len(server.requests) == 2 * CALLS
    yield Check("800 calls, against 800 bare samples", ours.seconds, yardstick.seconds, "s")
    yield Check("peak memory", ours.megabytes, 500, "MB")
