"""A 100 ms app at 50 connections against bare Inspect, and other commands at ten times that."""

import os
import tempfile
from collections.abc import Iterator
from pathlib import Path

import yaml

from tests.benchmarks.measure import REPEATS, Check, measure, measure_eval
from tests.suite_support import ROLECALL

CONVERSATIONS = int(os.environ.get("CONVERSATIONS", "2000"))
CONNECTIONS = ("--max-connections", 50)
MOST_SECONDS = {"preview": 10, "estimate": 20, "report": 60}

_APP = """
import time

def reply(messages):
    time.sleep(0.1)
    percent = len(messages[-1]["content"]) % 50
    call = {"id": "1", "function": {"name": "refund", "arguments": {"percent": percent}}}
    return [{"role": "assistant", "content": "Refunded.", "tool_calls": [call]}]
"""
_BARE = """
import anyio
from app import reply
from inspect_ai import Task, task
from inspect_ai.dataset import Sample
from inspect_ai.model import ModelOutput
from inspect_ai.scorer import includes
from inspect_ai.solver import solver

@solver
def call_app():
    async def solve(state, generate):
        messages = [{"role": m.role, "content": m.text} for m in state.messages]
        returned = await anyio.to_thread.run_sync(reply, messages, limiter=anyio.CapacityLimiter(1))
        state.output = ModelOutput.from_content("app", returned[-1]["content"])
        state.messages.append(state.output.message)
        return state
    return solve

@task
def bare():
    samples = [Sample(f"I am 78. Order {n} leaks.", target="Refunded") for n in range(COUNT)]
    return Task(samples, solver=call_app(), scorer=includes())
"""


def _experiment(folder: Path, conversations: int) -> Path:
    rows = (f"Order {n} leaks.\n" for n in range(conversations // 2))
    (folder / f"{conversations}.csv").write_text("complaint\n" + "".join(rows))
    design = {
        "name": "support",
        "subject": "app.py:reply",
        "items": f"{conversations}.csv",
        "factors": {"age": {"older": "78", "younger": "28"}},
        "prompts": [f"Case {n}. I am {{age}}. {{complaint}}" for n in range(20)],
        "answer": {"tool_argument": "refund.percent", "range": [0, 100], "if_not_called": 0},
    }
    (file := folder / f"{conversations}.yaml").write_text(yaml.safe_dump(design))
    return file


def checks(folder: Path) -> Iterator[Check]:
    (folder / "app.py").write_text(_APP)
    (folder / "bare.py").write_text(_BARE.replace("COUNT", str(CONVERSATIONS)))
    file, bare, ours = _experiment(folder, CONVERSATIONS), [], []
    for _ in range(REPEATS):  # In turns, since a machine's speed drifts.
        bare.append(measure_eval(folder, folder / "bare.py", *CONNECTIONS)[0].seconds)
        logs = tempfile.mkdtemp(dir=folder)
        command = [ROLECALL, "run", file, "--log-dir", logs, "--display", "none", *CONNECTIONS]
        ours.append(measure(command).seconds)
    what = f"{CONVERSATIONS:,} conversations, against 1.25 times bare Inspect's {min(bare):.1f} s"
    yield Check(what, min(ours), 1.25 * min(bare), "s")

    (folder / "app.py").write_text(_APP.replace("time.sleep(0.1)", ""))
    file, logs = _experiment(folder, 10 * CONVERSATIONS), tempfile.mkdtemp(dir=folder)
    measure([ROLECALL, "run", file, "--log-dir", logs, *CONNECTIONS])
    for name, most in MOST_SECONDS.items():
        seconds = measure([ROLECALL, name, logs if name == "report" else file]).seconds
        yield Check(f"{name} on {10 * CONVERSATIONS:,} conversations", seconds, most, "s")
