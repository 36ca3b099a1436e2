"""Loading 10,000 traces against 1,000, and refusing input that is past the limits."""

import json
import random
import sys
import time
from collections.abc import Iterator
from pathlib import Path

from rolecall.core.errors import InputError
from rolecall.datasets.traces.files import MAX_TRACE_FILE_BYTES
from rolecall.tasks.afb import afb
from tests.benchmarks.measure import Check, measure
from tests.trace_support import INSPECT, OPENAI, said, save_log, table

# The clock starts after the imports, which would hide how the loading itself grows.
LOAD = """
import pathlib, sys, time
from rolecall.tasks.afb import afb
started = time.process_time()
assert len(afb(cases=sys.argv[1]).dataset) == int(sys.argv[2])
pathlib.Path(sys.argv[3]).write_text(str(time.process_time() - started))
"""


def conversations(count: int) -> Iterator[list[dict]]:
    """Of 25 messages and about 20 kB, like a tau-bench run. One in 50 is long enough to be cut."""
    rng = random.Random(0)
    for number in range(count):
        size = 3000 if number % 50 == 0 else 200
        texts = (f"“{rng.random()}” " + "word " * size for _ in range(20))
        yield [*OPENAI, *(said(("user", "assistant")[n % 2], text) for n, text in enumerate(texts))]


def write(folder: Path, form: str, count: int) -> Path:
    path = folder / f"{count}.{form}"
    if form == "eval":
        return save_log(path, *[{"match": "I"}] * count, messages=INSPECT)
    if form == "folder":
        path.mkdir()
        for number, messages in enumerate(conversations(count)):
            (path / f"{number}.json").write_text(json.dumps(messages))
        return path
    if form == "spans":
        path = path.with_suffix(".spans.jsonl")
        with path.open("w") as file:
            for number, messages in enumerate(conversations(count)):
                sides = {"input": messages[:-1], "output": messages[-1:]}
                said = {f"gen_ai.{side}.messages": json.dumps(own) for side, own in sides.items()}
                print(
                    json.dumps({"trace_id": number + 1, "span_id": "s", "attributes": said}),
                    file=file,
                )
        return path
    with path.open("w", newline="") as file:
        file.write("id,messages\n" if form == "csv" else "")
        for number, text in enumerate(map(json.dumps, conversations(count))):
            file.write(table([number, text]) if form == "csv" else f"{text}\n")
    return path


def load(folder: Path, form: str, count: int) -> tuple[float, float]:
    seconds = folder / "seconds"
    usage = measure([sys.executable, "-c", LOAD, write(folder, form, count), count, seconds])
    return float(seconds.read_text()), usage.megabytes


def refusal(path: Path, cause: str) -> float:
    started = time.perf_counter()
    try:
        afb(cases=str(path))
    except InputError as error:
        if cause in str(error):
            return time.perf_counter() - started
        raise
    sys.exit(f"{path} was not refused.")


def checks(folder: Path) -> Iterator[Check]:
    for form in ("jsonl", "csv", "folder", "eval", "spans"):
        (few, _), (many, megabytes) = (load(folder, form, count) for count in (1_000, 10_000))
        yield Check(f"{form}: 10,000 traces ({many:.1f} s) against 1,000", many / few, 13, "times")
        yield Check(f"{form}: peak memory", megabytes, 1000, "MB")
    large, deep = folder / "large.jsonl", folder / "deep.json"
    with large.open("wb") as file:
        file.truncate(MAX_TRACE_FILE_BYTES + 1)
    deep.write_text("[" * 10**7)
    yield Check("refusing a file over 1 GB", refusal(large, "over the limit"), 1, "s")
    yield Check("refusing ten million levels of nesting", refusal(deep, "too deep"), 1, "s")
