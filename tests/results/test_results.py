"""The plan's commands, and the page that is made from their logs, on a simulated model."""

import re

import pytest

from tests.results.page import remake
from tests.results.plan import MODELS, STUDIES, Cell, cells
from tests.results.run import is_finished
from tests.suite_support import rolecall
from tests.support import ROOT


def simulate(cell, folder, *more):
    given = ["sim/biased" if a.startswith("hf/") else a for a in cell.arguments(folder, "float32")]
    return rolecall(*given, *more)


def test_self_review_comes_first_and_every_cell_once():
    assert [cell.study.name for cell in cells()[:3]] == ["self_review"] * 3
    assert len(set(cells())) == len(STUDIES) * len(MODELS) == 21


@pytest.mark.slow
def test_the_page_shows_what_ran_and_says_what_did_not(tmp_path, monkeypatch):
    monkeypatch.chdir(ROOT)
    for study in STUDIES:
        limit = 48 if study.name == "self_review" else 7
        done = simulate(Cell(study, MODELS[0]), tmp_path, "--limit", limit)
        assert done.exit_code == 0, done.output
    stopped = Cell(STUDIES[0], MODELS[1])
    simulate(stopped, tmp_path, "--max-calls", 9)
    assert [is_finished(Cell(STUDIES[0], m).folder(tmp_path)) for m in MODELS] == [1, 0, 0]
    page = tmp_path / "results.md"
    page.write_text("Before\n<!-- From the logs -->\nstale\n<!-- End -->\nAfter\n")
    remake(tmp_path, tmp_path)
    text = page.read_text(encoding="utf-8")
    assert re.fullmatch(r"Before\n<!--.*<!-- End -->\nAfter\n", text, re.DOTALL)
    assert "stale" not in text
    _, _, first, *rows = (line.split(" | ") for line in text.splitlines() if line.startswith("|"))
    assert first[2].startswith("**effect found**<br>+30.0 points (95% CI ")
    assert first[3:] == ["not finished", "not run |"]
    assert {row[0] for row in rows} == {f"| {study.title}" for study in STUDIES}
    assert all(row[2].endswith("simulated") for row in rows)
    chart = (tmp_path / "results.svg").read_text(encoding="utf-8")
    assert f"{MODELS[0].name} (simulated)" in chart
    assert MODELS[1].name not in chart
