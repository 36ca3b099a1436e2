"""The project as users install it."""

import subprocess
import sys
import venv

import pytest
from inspect_ai.log import list_eval_logs, read_eval_log

from tests.support import ROOT, metrics


def call(*command, **options):
    done = subprocess.run(command, capture_output=True, text=True, check=False, **options)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


@pytest.mark.slow
def test_a_wheel_and_a_git_url_run_in_a_clean_environment(tmp_path):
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
    for number, source in enumerate(sources):
        call(programs / "pip", "install", "--no-compile", "-c", ROOT / "constraints.txt", source)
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
