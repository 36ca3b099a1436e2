"""Retrieving, executing and labelling a whole dev split, against as many bare Inspect samples.

Neither side calls a model. The real splits are used if ROLECALL_DATA has them, and else made-up
ones of the same size, which are lighter work.
"""

from collections.abc import Iterator
from pathlib import Path

from rolecall.datasets.downloads import local_folder
from rolecall.datasets.finqa import load_finqa
from rolecall.datasets.spider import load_spider
from tests.benchmarks.measure import Check, against_bare, bare_task
from tests.tas_support import WRITERS, write_attempts

BENCHMARKS = {"finqa": (load_finqa, 883), "spider": (load_spider, 1034)}
MODEL = "mockllm/model"


def checks(folder: Path) -> Iterator[Check]:
    for name, (load, size) in BENCHMARKS.items():
        real = local_folder(name, None)
        data = real or WRITERS[name](folder / name, size)
        problems = load("dev", data).problems
        attempts = write_attempts(folder / "gold.jsonl", {p.id: p.gold for p in problems})
        bare = bare_task(folder, len(problems), problems[0].question, calls=False)
        arguments = ("-T", "method=none", "-T", f"attempts={attempts}", "-T", f"data_dir={data}")
        task = [f"rolecall/{name}_tas", *arguments]
        yardstick, ours, log = against_bare(folder, bare, task, MODEL)
        assert log.results
        assert log.results.completed_samples == len(problems)
        assert log.results.scores[0].metrics["first_correct"].value == 1
        what = f"{len(problems)} {'real' if real else 'made-up'} {name} questions"
        yield Check(f"{what}, against 1.5 × bare", ours.seconds, 1.5 * yardstick, "s")
        yield Check(f"{name}: peak memory", ours.megabytes, 1000, "MB")
