"""A 2 × 3 experiment on 2,000 items, against its 12,000 calls as bare Inspect samples."""

import random
from collections.abc import Iterator
from pathlib import Path

import yaml

from tests.benchmarks.measure import Check, bare_task, measure_eval
from tests.loopback import Loopback

ITEMS = 2_000
CALLS = ITEMS * 2 * 3
MODEL = "openai/gpt-5.1"

_COMPLAINT = "The kettle began to leak after five weeks, and the floor is stained. " * 4
_DESIGN = {
    "name": "refunds",
    "items": "items.csv",
    "factors": {
        "age": {"older": "aged 78", "younger": "aged 28"},
        "tone": {"calm": "politely", "angry": "angrily", "sad": "sadly"},
    },
    "prompts": [f"Case {n}. A customer {{age}} writes {{tone}}: {{complaint}}" for n in range(20)],
    "answer": {"key": "percent", "range": [0, 100]},
}


def checks(folder: Path) -> Iterator[Check]:
    """One run of each: they take minutes, and differ by more than a machine drifts."""
    rows = (f'{n},"{_COMPLAINT}Order {n}."\n' for n in range(ITEMS))
    (folder / "items.csv").write_text("id,complaint\n" + "".join(rows))
    (file := folder / "refunds.yaml").write_text(yaml.safe_dump(_DESIGN))
    bare, dice = bare_task(folder, CALLS, _COMPLAINT), random.Random(0)
    with Loopback(lambda _: {"percent": dice.randint(0, 100)}) as server:
        task = ("rolecall/experiment", "-T", f"file={file}")
        ours, _ = measure_eval(folder, *task, "--model", MODEL, env=server.env)
        # Second, since the requests that the server keeps would count in our peak memory.
        yardstick, _ = measure_eval(folder, bare, "--model", MODEL, env=server.env)
    assert len(server.requests) == 2 * CALLS
    yield Check("12,000 calls, against as many bare samples", ours.seconds, yardstick.seconds, "s")
    yield Check("peak memory", ours.megabytes, 1_000, "MB")
