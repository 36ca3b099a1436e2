"""Which changes a run folder survives, and what its files and messages give away."""

import os
import resource
import shutil
import subprocess
from pathlib import Path

import pytest
from inspect_ai.log import read_eval_log

from rolecall.cli.shared import running
from tests.suite_support import ROLECALL, headers, rolecall
from tests.support import FIXTURES

STOPPED = FIXTURES / "released_0.2.0/stopped"


@pytest.mark.slow
@pytest.mark.parametrize(
    "task",
    [
        ["refunds.yaml"],
        ["self_review", "--data-dir", "data"],
        ["spider_tas", "-T", "spider_tas.data_dir=data"],
    ],
)
def test_a_renamed_project_pays_for_nothing_twice(task, server, tmp_path, monkeypatch):
    server.script = lambda request: {
        "percent": 5,
        "verdict": "correct",
        "attribution": "internal",
        "sql": "SELECT 1",
    }
    arguments = ["run", *task, "--model", server.model, "--limit", 3]
    project = shutil.copytree(STOPPED, tmp_path / "first")
    monkeypatch.chdir(project)
    assert rolecall(*arguments, "--log-dir", "whole").exit_code == 0
    needed, server.requests = len(server.requests), []
    assert "Stopped" in rolecall(*arguments, "--max-calls", needed - 1).output
    for name, is_stored in (("second", False), ("third", True)):
        project = project.rename(tmp_path / name)
        monkeypatch.chdir(project)
        done = rolecall(*arguments)
        assert (done.exit_code, len(server.requests)) == (0, needed), done.output
        assert ("these are the results stored in" in done.output) == is_stored
        assert [log.status for log in headers("logs/suite")] == ["success"]


def test_a_renamed_project_of_the_last_release_goes_on(server, tmp_path, monkeypatch):
    server.script = lambda request: {"percent": 5}
    counts = []
    for name, file in (("same", "/proc/self/cwd/refunds.yaml"), ("renamed", "refunds.yaml")):
        monkeypatch.chdir(shutil.copytree(STOPPED, tmp_path / name))
        if not Path(file).exists():
            pytest.skip("needs /proc")
        given = ("--model", "openai-api/loopback/released", "--log-dir", "run", "--seed", 1)
        done = rolecall("run", file, "--limit", 8, *given, "-M", f"api_key={name}-{server.url}")
        assert done.exit_code == 0, done.output
        counts.append(len(server.requests))
        server.requests.clear()
    assert 0 < counts[0] == counts[1] < 8 * 4


def test_a_new_key_or_timeout_goes_on_and_no_file_holds_a_key(server, tmp_path):
    arguments = ["run", "guess", "--model", server.model, "--log-dir", tmp_path]
    header = "default_headers={X-Auth-Token: hunter3}"
    rolecall(*arguments, "--limit", 3, "-M", "api_key=hunter1")
    for more in (["api_key=hunter2"], ["client_timeout=99", "-M", header], ["max_retries=1"]):
        done = rolecall(*arguments, "--limit", 4, "-M", *more)
        assert (done.exit_code, len(server.requests)) == (0, 4), done.output
        (log,) = headers(tmp_path)
        assert "hunter" not in read_eval_log(log.location).model_dump_json()
    assert not any(b"hunter" in file.read_bytes() for file in tmp_path.rglob("*.json*"))
    assert "other settings" in rolecall(*arguments, "-M", "responses_api=true").output


def test_another_server_in_a_variable_is_refused(server, tmp_path, monkeypatch):
    arguments = ["run", "sales", "--model", server.model, "--log-dir", tmp_path, "--limit", 1]
    arguments += ["--model-role", "buyer=openai-api/other/m"]
    monkeypatch.setenv("OTHER_API_KEY", "other")
    monkeypatch.setenv("OTHER_BASE_URL", f"{server.url}/v1")
    assert rolecall(*arguments).exit_code == 0
    for variable in ("LOOPBACK_BASE_URL", "OTHER_BASE_URL"):
        monkeypatch.setenv(variable, f"{server.url}/second/v1")
        done = rolecall(*arguments)
        assert (done.exit_code, "another server" in done.output) == (1, True)
        monkeypatch.setenv(variable, f"{server.url}/v1/")
    monkeypatch.setenv("OPENAI_BASE_URL", f"{server.url}/unused")
    assert rolecall(*arguments).exit_code == 0


def test_another_server_gets_none_of_the_saved_answers(server, tmp_path):
    arguments = ["run", "guess", "--model", server.model, "--log-dir", tmp_path, "--limit", 4]
    rolecall(*arguments, "--max-calls", 3)
    next(tmp_path.glob("*.eval")).unlink()
    rolecall(*arguments, "--model-base-url", f"{server.url}/second/v1")
    assert len(server.requests) == 3 + 4


@pytest.mark.parametrize(
    "secret",
    [
        ["-M", "api_key=hunter2"],
        ["-Mapi-key=hunter2"],
        ["-M", 'default_headers={"X-Trace": 1, "Authorization": "Basic hunter2"}'],
        ["--model-base-url", "http://me:hunter2@127.0.0.1/v1"],
        ["--model-base-url=http://127.0.0.1/v1?key=hunter2"],
    ],
)
def test_the_resume_hint_holds_no_secret(secret, monkeypatch):
    def interrupted(*given):
        raise KeyboardInterrupt

    arguments = ["run", "guess", "--model", "sim/neutral", *secret, "--max-tokens=70"]
    monkeypatch.setattr(running, "run_jobs", interrupted)
    monkeypatch.setattr("sys.argv", ["rolecall", *arguments])
    said = rolecall(*arguments).output
    assert ("hunter2" in said, "[REDACTED]" in said, "--max-tokens=70" in said) == (
        False,
        True,
        True,
    )


@pytest.mark.slow
@pytest.mark.parametrize("room", [3_000, 60_000])
def test_a_full_disk_ends_the_run_in_a_few_lines(room, server, tmp_path):
    arguments = ["run", "afb", "--model", server.model, "--log-dir", str(tmp_path / "run")]
    server.script = lambda request: {"attribution": "internal"}
    done = subprocess.run(
        [ROLECALL, *arguments],
        cwd=tmp_path,  # Inspect runs git, which the limit would stop with its lock left behind.
        preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (room, room)),
        env={**os.environ, "XDG_DATA_HOME": str(tmp_path), "PYTHONDONTWRITEBYTECODE": "1"},
        capture_output=True,
        text=True,
        check=False,
    )
    said = done.stdout + done.stderr
    assert (done.returncode, "can't be written" in said) == (1, True), said[-3000:]
    assert said.count("\n") < 100, said[:6000]
    assert rolecall(*arguments).exit_code == 0
