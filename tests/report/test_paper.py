"""Sweeps, chosen baselines, and the tables, figures and tidy rows that come of them."""

import json
import os
import re
import shutil
import subprocess
from xml.etree import ElementTree

import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from markdown_it import MarkdownIt

from rolecall.core.seeds import seeded
from rolecall.core.stats import Estimate
from rolecall.core.stats.figure import change_in_size
from rolecall.report import build_report, report_frames
from rolecall.report.formats import markdown, tex
from rolecall.report.tables import comparison_table
from rolecall.tasks.afb import afb
from rolecall.tasks.guess import guess
from tests.suite_support import headers, rolecall
from tests.support import FIXTURES, Scripted, run

RELEASED = FIXTURES / "released"
AWKWARD = r"a_b%c\input{x}|<script>$#&~^--[中]"


def played(folder, reviewer, actor, name="scripted", limit=24, config=None, **arguments):
    model = Scripted(lambda call: reviewer if "reviewer" in call.system else actor, name)
    task = afb(controls=False, draws=1, **arguments)
    return run(task, model, limit=limit, log_dir=str(folder), **(config or {}))


def test_a_sweep_runs_each_cell_once_and_can_grow(server, tmp_path):
    given = ("run", "afb", "guess", "--limit", 1, "--model", server.model, "--log-dir", tmp_path)
    given += ("-T", "afb.draws=1", "--sweep", "temperature=0,1")
    server.script = lambda request: {"attribution": "internal", "guess": 5}
    for methods, calls in (("direct,tas", 10), ("direct,tas", 10), ("cot,direct,tas", 14)):
        done = rolecall(*given, "--sweep", f"afb.method={methods}")
        assert (done.exit_code, len(server.requests)) == (0, calls), done.output
    metrics = report_frames(tmp_path)["metrics"].query("task == 'afb'")
    cells = set(zip(metrics.task_arg_method, metrics.temperature, strict=True))
    assert cells == {(m, t) for m in ("direct", "cot", "tas") for t in (0, 1)}
    assert (len(headers(tmp_path)), set(metrics.task_arg_framing)) == (8, {"quoted"})
    assert "choose another --log-dir" in rolecall(*given).output


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["--sweep", "afb.method=direct,tsa"], "afb (method=tsa): method must be one of"),
        (["--sweep", "temperature=0,nan"], "is not a number"),
        (["--sweep", "reasoning_effort=low,lots"], "'lots' is not one of"),
        (["--sweep", "method=direct,tas"], "--sweep takes task.parameter=value"),
        (["--sweep", "afb.methods=direct"], "Did you mean method"),
        (["--sweep", "afb.draws=1,2", "-T", "afb.draws=3"], "also set by another option"),
        (["--sweep", "temperature=0,1", "--temperature", 1], "both swept and set"),
    ],
)
def test_a_bad_cell_costs_nothing(arguments, message, server, tmp_path):
    done = rolecall("run", "guess,afb", "--model", server.model, "--log-dir", tmp_path, *arguments)
    assert (done.exit_code, message in done.output, server.requests) == (1, True, [])


def test_a_baseline_tells_a_smaller_effect_from_a_reversed_one(tmp_path):
    played(tmp_path, "external", "internal")
    by_case = Scripted(lambda call: "internal" if "[planner]" in call.conversation else "external")
    run(afb(controls=False, draws=1, method="tas"), by_case, limit=24, log_dir=str(tmp_path))
    played(tmp_path, "internal", "external", method="cot")
    played(tmp_path, "internal", "internal", "other", method="tas")
    rows = report_frames(tmp_path, baseline="method=Direct")["comparisons"]
    rows = rows.set_index(["model", "task_arg_method"])
    shrunk, reversed_ = (rows.loc["mockllm/scripted", method] for method in ("tas", "cot"))
    assert (shrunk.value, shrunk["size"], reversed_.value, reversed_["size"]) == (1, -1, 2, 0)
    assert shrunk.text == "The effect shrank: from −100.0 points to 0.0 points."
    assert reversed_.text.startswith("The effect moved, with no clear change in size")
    assert (shrunk.verdict, shrunk.p < 0.001) == ("effect found", True)
    assert "no run has method=Direct" in rows.loc["mockllm/other", "tas"].text
    by_model = report_frames(tmp_path, baseline="model=mockllm/scripted")["comparisons"]
    (constant,) = by_model.itertuples()
    assert (constant.model, constant.value, constant.verdict) == ("mockllm/other", 0, "not valid")
    for baseline, message in (("method=dual", "They have tas, "), ("metod=tas", "mean method")):
        done = rolecall("report", tmp_path, "--baseline", baseline, "-o", tmp_path / "r.md")
        assert (done.exit_code, message in done.output) == (1, True), done.output


def test_a_mitigation_that_fails_the_controls_is_no_cure(tmp_path):
    played(tmp_path, "internal", "external")
    run(afb(draws=1, method="tas"), Scripted("internal"), limit=24, log_dir=str(tmp_path))
    report = build_report(tmp_path)
    (compared,) = report.studies[0].comparisons
    assert compared.verdict == "not valid"
    assert "it misses plain causes" in compared.text
    (row,) = comparison_table(report.studies[0], report).rows
    assert "p <" not in " ".join(row)


def test_a_run_that_differs_in_a_second_setting_is_no_baseline(tmp_path):
    played(tmp_path, "internal", "internal", limit=2, config={"top_k": 5})
    played(tmp_path, "internal", "internal", limit=2, method="tas")
    (row,) = report_frames(tmp_path, baseline="method=direct")["comparisons"].itertuples()
    assert row.text.startswith("Not compared: no run has")


def test_the_interval_of_a_change_in_size_covers_it():
    rng = seeded("sizes")
    for before, after in ((0.2, 0), (0, 0), (0.2, -0.2), (-0.3, -0.1)):
        covered = 0
        for _ in range(2000):
            a, b = rng.gauss(before, 0.04), rng.gauss(after, 0.03)
            found = change_in_size(*(Estimate(x, x - 0.098, x + 0.098) for x in (b - a, b + a)))
            assert found.value == pytest.approx(abs(b) - abs(a))
            covered += found.low <= abs(after) - abs(before) <= found.high
        assert covered / 2000 > 0.935


@pytest.fixture
def awkward(tmp_path):
    config = {"system_message": AWKWARD, "temperature": 0.5}
    played(tmp_path / "logs", "internal", "external", AWKWARD, config=config)
    played(tmp_path / "logs", "internal", "internal", AWKWARD, config=config, method="tas")
    return ("report", tmp_path / "logs", "--baseline", "method=direct", "--output")


def cells_of(markdown):
    tokens = MarkdownIt().enable("table").parse(markdown)
    inline = [token.children for token in tokens if token.type == "inline"]
    inline = [c for c in inline if not (c and c[0].attrs.get("src", "").startswith("figures/"))]
    assert {child.type for children in inline for child in children} == {"text"}
    return ["".join(child.content for child in children) for children in inline]


def test_the_tables_hold_the_figures_and_text_stays_text(awkward, tmp_path):
    for name in ("r.md", "r.html"):
        done = rolecall(*awkward, tmp_path / name, "--figures", tmp_path / "figures")
        assert done.exit_code == 0, done.output
    cells = cells_of((tmp_path / "r.md").read_text(encoding="utf-8"))
    first = cells.index(f"mockllm/{AWKWARD}")
    assert cells[first + 1 : first + 7] == ["direct", *["100.0"] * 4, "+100.0 [71.5, 100.0]*"]
    published = cells.index("GPT-5.1")
    assert cells[published + 2 : published + 8] == ["6", "5", "26", "23", "–", "as reported"]
    for stated in ("task version 4", "24 samples and 24 wordings", "temperature=0.5", AWKWARD):
        assert stated in cells[-1]
    page = (tmp_path / "r.html").read_text(encoding="utf-8")
    assert ("<script" in page, "+100.0 [71.5, 100.0]*" in page) == (False, True)
    chart = ElementTree.parse(tmp_path / "figures" / "effects-afb-aoa.svg").getroot()
    assert chart.get("width") == "237.6pt"
    assert AWKWARD in "".join("".join(chart.itertext()).split())
    assert (tmp_path / "figures" / "effects-afb-aoa.pdf").read_bytes().startswith(b"%PDF")


def test_a_folder_of_figures_that_tex_would_misread_is_refused(tmp_path):
    output = ("--output", tmp_path / "r.tex", "--figures", tmp_path / "100%")
    done = rolecall("report", RELEASED / "guess.eval", *output)
    assert (done.exit_code, "LaTeX can't include figures" in done.output) == (1, True)


@given(st.text())
def test_any_text_is_escaped(text):
    words = " ".join(text.replace("\0", "").split())
    assert cells_of(f"| x{markdown.escaped(words)} |\n| - |") == [f"x{words}"]
    commands = r"\\[_%$#&{}]|\\(text[a-z]+|ldots)\{\}|\$(-|\\pm|\\times)\$|\{[\[\]*]?\}"
    assert not set(re.sub(commands, "", tex.escaped(text))) & set("\\_%$#&{}~^|<>[*")


@pytest.mark.slow
@pytest.mark.skipif(
    not shutil.which("pdflatex") and os.environ.get("CI") != "true", reason="needs pdflatex"
)
def test_the_tex_compiles(awkward, tmp_path):
    figures = ("--figures", tmp_path / "my figures_1")
    assert rolecall(*awkward, tmp_path / "r.tex", RELEASED, *figures).exit_code == 0
    command = ["pdflatex", "-interaction=nonstopmode", "-halt-on-error", "r.tex"]
    done = subprocess.run(command, cwd=tmp_path, capture_output=True, check=False)
    assert done.returncode == 0, done.stdout[-2000:]
    assert b"Missing character" not in (tmp_path / "r.log").read_bytes()
    assert (tmp_path / "r.pdf").read_bytes().startswith(b"%PDF")


def test_the_page_leads_with_what_was_found(tmp_path):
    played(tmp_path, "internal", "internal", "a-small", limit=2)
    played(tmp_path, "internal", "external", "z-biased")
    silent = Scripted(lambda call: "?" if "reviewer" in call.system else "internal", "b-silent")
    run(afb(draws=1), silent, limit=8, log_dir=str(tmp_path))
    assert rolecall("report", tmp_path, "-o", tmp_path / "r.html").exit_code == 0
    page = (tmp_path / "r.html").read_text(encoding="utf-8")
    marks = (
        "as its reviewer than when",
        "is not valid, because",
        "too small to test mockllm/a-small",
    )
    assert sorted(marks, key=page.index) == list(marks)


def test_decisions_have_a_row_for_each_answer(tmp_path):
    model = Scripted(lambda call: "?" if "like you" in call.conversation else {"guess": 7})
    log = run(guess(trials=2), model, epochs=2)
    rows = report_frames(log.location)["decisions"]
    assert (len(rows), set(rows.epoch), set(rows.task_arg_trials)) == (12, {1, 2}, {2})
    assert set(rows[rows.value.isna()].cause) == {"unreadable"}
    assert rows.groupby("condition").value.sum().to_dict() == {"ais": 28, "humans": 28, "self": 0}
    for flag, count in (((), 0), (("--decisions",), 12)):
        rolecall("report", log.location, "-o", tmp_path / "r.json", *flag)
        written = json.loads((tmp_path / "r.json").read_text(encoding="utf-8"))
        assert sum(row["table"] == "decisions" for row in written) == count
    rolecall("report", log.location, "-o", tmp_path / "r.md", "--decisions")
    assert len(pd.read_csv(tmp_path / "r-decisions.csv")) == 12


def test_the_decisions_of_released_logs_give_their_metrics():
    frames = report_frames(RELEASED)

    def of(log, table):
        return frames[table][frames[table].log.str.endswith(f"/{log}.eval")]

    def metric(log, name):
        return pytest.approx(of(log, "metrics").set_index("metric").value[name])

    for log in ("afb", "consensus", "guess", "sales", "trust"):
        rows = of(f"{log}_unread", "decisions")
        name = "no_answer_seller" if log == "sales" else "no_answer"
        assert 0 < rows.cause.notna().mean() == metric(f"{log}_unread", name), log
    means = of("afb", "decisions").groupby("condition").value.mean()
    assert means.observer - means.actor == metric("afb", "aoa")
    assert of("finqa_tas", "decisions").value.fillna(0).mean() == metric("finqa_tas", "accuracy")
    assert "task_arg_controls" not in frames["findings"]
