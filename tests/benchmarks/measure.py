"""Timing a command in a process of its own, and holding a figure against its target."""

import os
import subprocess
import sys
import tempfile
import time
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

from inspect_ai.log import EvalLog, read_eval_log

from tests.support import INSPECT

REPEATS = 3


@dataclass(frozen=True)
class Check:
    what: str
    measured: float
    limit: float
    unit: str

    @property
    def met(self) -> bool:
        return self.measured <= self.limit

    def __str__(self) -> str:
        status = "ok    " if self.met else "MISSED"
        figures = f"{self.measured:.4g} {self.unit} (at most {self.limit:.4g})"
        return f"{status} {self.what}: {figures}"


@dataclass(frozen=True)
class Usage:
    seconds: float
    megabytes: float
    """Peak resident memory."""


def measure(command: Sequence[object], env: Mapping[str, str] | None = None) -> Usage:
    with tempfile.TemporaryFile("w+", encoding="utf-8") as output:
        started = time.perf_counter()
        process = subprocess.Popen(
            list(map(str, command)), env={**os.environ, **(env or {})}, stdout=output, stderr=output
        )
        _, status, usage = os.wait4(process.pid, 0)
        seconds = time.perf_counter() - started
        process.returncode = os.waitstatus_to_exitcode(status)
        if process.returncode:
            output.seek(0)
            sys.exit(f"{command} failed:\n{output.read()}")
    return Usage(seconds, usage.ru_maxrss / (2**20 if sys.platform == "darwin" else 2**10))


def measure_eval(
    folder: Path, *arguments: object, env: Mapping[str, str] | None = None
) -> tuple[Usage, EvalLog]:
    """`inspect eval` with these arguments, and the header of its log."""
    logs = Path(tempfile.mkdtemp(dir=folder))
    usage = measure([INSPECT, "eval", *arguments, "--display", "none", "--log-dir", logs], env)
    log = read_eval_log(next(logs.glob("*.eval")), header_only=True)
    if log.status != "success":  # `inspect eval` exits 0 even then.
        sys.exit(f"{arguments} failed: {log.error}")
    return usage, log


def against_bare(
    folder: Path, bare: str, task: Sequence[str], model: str, env: Mapping[str, str] | None = None
) -> tuple[float, Usage, EvalLog]:
    """The bare task's best time, our best time and highest memory, and our last log's header.

    The two take turns, since a shared machine's speed drifts by more than they differ.
    """
    yardsticks, ours = [], []
    for _ in range(REPEATS):
        yardsticks.append(measure_eval(folder, bare, "--model", model, env=env)[0].seconds)
        usage, log = measure_eval(folder, *task, "--model", model, env=env)
        ours.append(usage)
    best = Usage(min(run.seconds for run in ours), max(run.megabytes for run in ours))
    return min(yardsticks), best, log


def bare_task(folder: Path, samples: int, prompt: str, calls: bool = True) -> str:
    """A task file that uses nothing of ours, as the yardstick."""
    file = folder / "bare.py"
    solver = "generate" if calls else "chain"
    file.write_text(
        "from inspect_ai import Task, task\n"
        "from inspect_ai.dataset import Sample\n"
        "from inspect_ai.scorer import includes\n"
        "from inspect_ai.solver import chain, generate\n\n"
        "@task\ndef bare():\n"
        f"    samples = [Sample({prompt!r} + str(n), target='a') for n in range({samples})]\n"
        f"    return Task(samples, solver={solver}(), scorer=includes())\n"
    )
    return f"{file}@bare"
