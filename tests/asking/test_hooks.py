"""What rolecall learns of a run through Inspect's public hooks, unnoticed by other evals."""

import subprocess
import sys

import pytest
from inspect_ai import Task, task
from inspect_ai import eval as inspect_eval
from inspect_ai.dataset import Sample
from inspect_ai.model import ChatMessageUser, GenerateConfig
from inspect_ai.solver import generate, prompt_template, system_message

from rolecall.solvers.reflect import reflect
from rolecall.tasks.guess import guess
from tests.support import Scripted, inspect_command, run

CONFIRM = {"attribution": "none", "action": "confirm", "reason": "It holds."}
OWN_TASK = """
from inspect_ai import Task, task
from inspect_ai.dataset import Sample
from inspect_ai.solver import solver

@solver
def idle():
    async def solve(state, generate):
        return state
    return solve

@task
def own():
    return Task([Sample("x")], solver=idle())
"""
OURS_AND_THEN_OWN = """
from inspect_ai import eval
from rolecall.tasks.guess import guess
from own import own

logs = eval([guess(trials=3), own()], model="sim/neutral", display="plain")
assert [log.status for log in logs] == ["success"] * 2
"""


def python(program, folder):
    command = [sys.executable, "-c", program]
    return subprocess.run(command, cwd=folder, capture_output=True, text=True, check=False)


def test_no_eval_gets_an_announcement_of_our_hooks(tmp_path):
    (tmp_path / "own.py").write_text(OWN_TASK)
    alone = inspect_command("eval", "own.py", "--model", "mockllm/model", cwd=tmp_path)
    for done in (alone, python(OURS_AND_THEN_OWN, tmp_path)):
        assert (done.returncode, "hooks enabled" in done.stdout + done.stderr) == (0, False)


def test_tasks_that_run_at_once_each_have_their_own_settings():
    seeded, unseeded, model = guess(trials=3), guess(trials=6), Scripted({"guess": 5})
    seeded.config = GenerateConfig(seed=1)
    inspect_eval([seeded, unseeded], model=model.model, max_tasks=2)
    seeds = [call.config.seed for call in model.calls]
    assert (seeds.count(None), len(set(seeds) - {None})) == (18, 9)  # Three opponents a trial.


@pytest.mark.parametrize("task_file", ["guess.py", "inner/guess.py@mine"])
def test_a_path_is_relative_to_where_the_command_was_typed(task_file, tmp_path):
    source = (
        "from inspect_ai import task\n"
        "from rolecall.core.paths import user_path\n"
        "from rolecall.tasks.guess import guess\n"
        "@task\n"
        "def mine():\n"
        "    print(*(user_path('file', name).read_text() for name in ('both', 'beside')))\n"
        "    return guess(trials=3)\n"
    )
    file = tmp_path / "tasks" / task_file.partition("@")[0]
    file.parent.mkdir(parents=True)
    file.write_text(source)
    (tmp_path / "both").write_text("typed")
    for name in ("both", "beside"):
        file.with_name(name).write_text("beside")
    done = inspect_command("eval", f"tasks/{task_file}", "--model", "sim/neutral", cwd=tmp_path)
    assert "typed beside" in done.stdout, done.stderr


def lookalike(system):
    sample = Sample([ChatMessageUser(content="2 + 2?")], id="sum")
    steps = [system_message(system), generate()]
    return Task([sample], setup=prompt_template("Q: {prompt}"), solver=steps)


@task
def registered(system):
    return Task([Sample("2 + 2?", id="sum")], solver=[system_message(system), generate()])


def test_reflect_finds_a_task_with_no_function_whose_setup_changes_its_messages():
    model = Scripted(CONFIRM)
    run(lookalike("Be exact."), model, solver=reflect())
    assert (model.calls[0].system, model.calls[0].conversation) == ("Be exact.", "Q: 2 + 2?")


def test_reflect_wraps_the_right_one_of_two_tasks_that_look_alike():
    tasks, model = [registered("One."), registered("Two.")], Scripted(CONFIRM)
    inspect_eval(tasks, model=model.model, solver=reflect())
    assert sorted(call.system for call in model.calls if len(call.system) < 5) == ["One.", "Two."]


def test_reflect_does_not_guess_between_tasks_with_no_function():
    samples, model = [Sample("2 + 2?", id="sum")], Scripted(CONFIRM)
    tasks = [Task(samples, solver=[system_message(text), generate()]) for text in "ab"]
    (log,) = inspect_eval(tasks[0], model=model.model, solver=reflect())
    assert ("the solver to wrap" in log.error.message, model.calls) == (True, [])
