"""The project as users install it."""

import re
import subprocess
import sys
import tomllib
import venv

import pytest
from inspect_ai.log import list_eval_logs, read_eval_log
from packaging.version import Version

from tests.support import ROOT, metrics


def call(*command, **options):
    done = subprocess.run(command, capture_output=True, text=True, check=False, **options)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


@pytest.mark.slow
def test_a_wheel_and_a_git_url_run_beside_the_newest_inspect(tmp_path):
    venv.create(tmp_path / "env", with_pip=True)
    programs, work = tmp_path / "env" / "bin", tmp_path / "work"
    work.mkdir()
    for name in ("scorers", "solvers", "tasks"):
        (work / f"{name}.py").write_text("MINE = True\n")
    # Built by way of the sdist, so that this checks the sdist too.
    call(sys.executable, "-m", "build", "--outdir", tmp_path / "dist", ROOT)
    sources = list((tmp_path / "dist").glob("*.whl"))
    if (ROOT / ".git").exists():
        sources.append(f"git+{ROOT.as_uri()}")
    pins = (ROOT / "constraints.txt").read_text(encoding="utf-8").splitlines()
    others = [pin for pin in pins if not re.match(r"inspect[_-]ai==", pin)]
    (tmp_path / "constraints.txt").write_text("\n".join(others), encoding="utf-8")
    install = (programs / "pip", "install", "--no-compile", "-c", tmp_path / "constraints.txt")
    call(*install, "inspect-ai")
    newest = call(programs / "inspect", "--version")
    for number, source in enumerate(sources):
        call(*install, source)
        assert call(programs / "inspect", "--version") == newest
        assert "torch" not in call(programs / "pip", "list")
        logs = work / f"logs{number}"
        options = ("--model", "sim/biased", "--limit", "4", "--log-dir", logs)
        call(programs / "inspect", "eval", "rolecall/afb", *options, cwd=work)
        (log,) = map(read_eval_log, list_eval_logs(str(logs)))
        assert (log.eval.dataset.samples, metrics(log)["cases"]) == (220, 4)
        both = "import scorers, rolecall.scorers.afb; print(scorers.MINE)"
        assert call(programs / "python", "-c", both, cwd=work) == "True\n"
        call(programs / "pip", "uninstall", "--yes", "rolecall")


def test_the_entry_point_loads_nothing_heavy():
    heavy = {"pandas", "scipy", "matplotlib", "torch", "sqlglot", "bm25s", "pooch"}
    loaded = call(sys.executable, "-c", "import sys, rolecall._registry; print(*sys.modules)")
    assert "rolecall.tasks.afb" in loaded.split()
    assert not heavy & set(loaded.split())


def test_training_is_tested_on_the_lowest_versions_that_it_declares():
    project = tomllib.loads((ROOT / "pyproject.toml").read_text(encoding="utf-8"))["project"]
    extras = project["optional-dependencies"]
    floors = dict(line.split(">=") for line in extras["local"] + extras["train"] if ">=" in line)
    lines = (ROOT / "constraints.txt").read_text(encoding="utf-8").splitlines()
    pins = dict(line.split("==") for line in lines if "==" in line)
    pins["torch"] = re.search(r"torch==(\S+)", (ROOT / "Makefile").read_text(encoding="utf-8"))[1]
    assert set(floors) == {"torch", "transformers", "trl"}
    for name, floor in floors.items():
        assert Version(pins[name]) == Version(floor), name
