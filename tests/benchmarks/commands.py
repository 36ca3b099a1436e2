"""Each command on a small and a large input, against bare Inspect on 1 sample and on 1,000.

The large inputs of `run`, `preview`, `estimate` and `report` are in `experiment` and `apps`.
"""

import json
import re
from collections.abc import Iterator
from itertools import count
from pathlib import Path

from tests.benchmarks.measure import REPEATS, Check, bare_task, measure, measure_eval
from tests.benchmarks.traces import conversations
from tests.cli.test_cases_command import good
from tests.experiment_support import wordings, write
from tests.loopback import Loopback
from tests.suite_support import ROLECALL
from tests.trace_support import save_log

MOST_TIMES_BARE = {"small": 2, "large": 1.5}
_NUMBERS = count()


def _script(request):
    if re.search(r"tone [\w-]+", request.conversation):
        return {"wording": f"Request {next(_NUMBERS)}. {wordings(1)[0]}"}
    return good(request)


def _files(folder: Path, rows: int, traces: int, samples: int) -> tuple[Path, ...]:
    folder.mkdir()
    (table := folder / "rows.csv").write_text(
        "id,complaint\n" + "".join(f"{n},Order {n} came two days late.\n" for n in range(rows))
    )
    (runs := folder / "runs.jsonl").write_text("\n".join(map(json.dumps, conversations(traces))))
    scores = [[{"match": "CI"[n % every == 0]} for n in range(samples)] for every in (2, 3)]
    logs = [save_log(folder / f"{n}.eval", *each) for n, each in enumerate(scores)]
    return table, runs, *logs


def _commands(folder: Path, size: str, model: str) -> dict[str, list[object]]:
    """`OUT` stands for a new folder. The large `audit` and `cases` make about 1,000 calls."""
    rows, traces, samples, cases, reworded = {
        "small": (10, 2, 10, 2, 2),
        "large": (100_000, 500, 5_000, 500, 200),
    }[size]
    table, runs, *logs = _files(folder / size, rows, traces, samples)
    file, simulated = write(folder / size), ["--model", "sim/neutral", "--display", "none"]
    kept = ["--log-dir", "OUT/logs", "--output"]
    commands: dict[str, list[object]] = {
        f"new, {rows:,} rows": ["new", "OUT/new.yaml", "--items", table],
        f"compare, {samples:,} samples": ["compare", *logs],
        f"audit --preview, {traces} runs": ["audit", runs, "--preview"],
        f"audit, {traces} runs": ["audit", runs, *simulated, *kept, "OUT/audit.html"],
        f"cases, {cases}": [
            *("cases", "--model", model, "--domain", "Tax", "--count", cases),
            *(*kept, "OUT/cases.jsonl"),
        ],
        f"reword, {reworded}": [
            *("reword", file, "--model", model, "--count", reworded, *kept, "OUT/more.yaml")
        ],
    }
    paper = ["paper", "aisai", *simulated, *kept, "OUT/paper"]
    if size == "large":
        return commands | {
            "paper aisai": paper,
            "train --dry-run, paper": ["train", "--recipe", "paper", "--dry-run"],
        }
    return commands | {
        "paper aisai --limit 6": [*paper, "--limit", 6],
        "train --dry-run, smoke": ["train", "--recipe", "smoke", "--dry-run"],
        "preview": ["preview", file],
        "estimate": ["estimate", file],
        "run": ["run", file, *simulated, "--log-dir", "OUT/logs"],
        "report": ["report", folder / "run-small-0" / "logs", "--output", "OUT/report.html"],
    }


def checks(folder: Path) -> Iterator[Check]:
    with Loopback(_script) as server:
        for size, samples in ("small", 1), ("large", 1000):
            bare = [bare_task(folder, samples, "Say a."), "--model", server.model]
            bare_runs = (measure_eval(folder, *bare, env=server.env) for _ in range(REPEATS))
            most = MOST_TIMES_BARE[size] * min(usage.seconds for usage, _ in bare_runs)
            for what, command in _commands(folder, size, server.model).items():
                seconds = []
                for turn in range(REPEATS):
                    (out := folder / f"{what}-{size}-{turn}").mkdir()
                    given = (str(word).replace("OUT/", f"{out}/") for word in command)
                    seconds.append(measure([ROLECALL, *given], server.env).seconds)
                yield Check(what, min(seconds), most, "s")
