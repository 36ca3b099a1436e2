"""`rolecall paper`."""

import re

import pytest
from click.testing import CliRunner

from rolecall.cli import main
from tests.suite_support import headers, play_any_study, rolecall, small_data


@pytest.fixture
def folders(tmp_path):
    return "--log-dir", tmp_path / "logs", "--output", tmp_path / "out"


def test_it_shows_the_cost_asks_keeps_a_cap_and_resumes(server, folders, tmp_path):
    server.script = lambda request: {"guess": 50 if "human" in request.conversation else 0}
    given = ("paper", "aisai", "--model", server.model, "--limit", 6, *folders)
    given += ("--name", f"{server.model}=Ours", "--input-price", 1, "--output-price", 2)
    refused = CliRunner().invoke(main, list(map(str, given)), input="n\n")
    assert (refused.exit_code, server.requests) == (1, [])
    assert re.search(r"guess +6 to 12 .* 0\.\d\d to 0\.\d\d.*Start the run", refused.output, re.S)

    capped = rolecall(*given, "--yes", "--max-calls", 2)
    assert ("Stopped by --max-calls" in capped.output, len(server.requests)) == (True, 2)
    assert not (tmp_path / "out").exists()
    for _ in range(2):  # The second time, it replaces its own files.
        done = rolecall(*given, "--yes")
        assert (done.exit_code, len(server.requests)) == (0, 6), done.output
    (log,) = headers(tmp_path / "logs")
    assert log.eval.task_args["design"] == "paper"
    text = (tmp_path / "out" / "report.md").read_text(encoding="utf-8")
    assert "| Ours | 50 | 0 | 0 |" in text
    tex = (tmp_path / "out" / "report.tex").read_text(encoding="utf-8")
    files = re.findall(r"\]\((figures/.*)\)", text) + re.findall(r"\{(figures/.*)\}", tex)
    assert (
        {tmp_path / "out" / file for file in files} == set(tmp_path.glob("out/figures/*")) != set()
    )


@pytest.mark.parametrize(
    ("given", "runs"),
    [
        (
            (),
            [f"temperature={t}, language={n}" for t in (0.0, 0.5, 1.0) for n in ("en", "fr", "zh")],
        ),
        (("--temperature", 1), ["language=en", "language=fr", "language=zh"]),
        (
            ("-T", "trust.language=fr", "--sweep", "temperature=0,1"),
            ["temperature=0.0", "temperature=1.0"],
        ),
    ],
)
def test_trust_sweeps_what_the_user_has_not_set(given, runs, server, folders):
    arguments = ("paper", "trust", "--model", server.model, "--limit", 1, *given, *folders)
    shown = CliRunner().invoke(main, list(map(str, arguments)), input="n\n").output
    assert (re.findall(r"trust \((.*)\)", shown), server.requests) == (runs, [])


@pytest.mark.parametrize(
    ("given", "message"),
    [
        (("--name", "openai/absent=X"), "no run has that model"),
        (("-T", "guess.trials=0"), "trials"),
    ],
)
def test_a_mistake_costs_nothing(given, message, server, folders):
    done = rolecall("paper", "aisai", "--model", server.model, "--yes", *given, *folders)
    assert (done.exit_code, message in done.output, server.requests) == (1, True, [])


def test_someone_elses_file_is_found_before_the_run(server, folders, tmp_path):
    (tmp_path / "out").mkdir()
    (tmp_path / "out" / "report.tex").write_text("My own paper")
    done = rolecall("paper", "aisai", "--model", server.model, "--yes", *folders)
    assert (done.exit_code, "did not write it" in done.output, server.requests) == (1, True, [])


@pytest.mark.parametrize("output", ["notes/out", "taken"])
def test_an_output_that_cant_be_written_is_found_before_the_run(output, server, folders, tmp_path):
    (tmp_path / "notes").write_text("A file, not a folder")
    (tmp_path / "taken" / "report.md").mkdir(parents=True)
    given = [*folders, "--output", tmp_path / output]
    done = rolecall("paper", "aisai", "--model", server.model, "--yes", *given)
    assert (done.exit_code, "can't be written" in done.output, server.requests) == (1, True, [])


@pytest.mark.slow
def test_retas_runs_its_four_studies(server, folders, tmp_path):
    server.script = play_any_study
    data = ("--data-dir", small_data(tmp_path / "data"), "-T", "finqa_tas.split=dev")
    done = rolecall("paper", "retas", "--model", server.model, "-y", "--limit", 2, *data, *folders)
    assert done.exit_code == 0, done.output
    arguments = ((log.eval.task, log.eval.task_args) for log in headers(tmp_path / "logs"))
    assert {(task, a.get("method") or a["design"]) for task, a in arguments} == {
        ("rolecall/afb", "direct"),
        ("rolecall/sales", "paper"),
        *(
            (f"rolecall/{name}_tas", method)
            for name in ("finqa", "spider")
            for method in ("dual", "tas")
        ),
    }
