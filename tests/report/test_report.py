"""`rolecall report`: its figures, its words, its gates and its page."""

import csv
import json
import shutil

import pytest
from inspect_ai import Task, task_with
from inspect_ai import eval as inspect_eval
from inspect_ai.dataset import Sample
from inspect_ai.log import list_eval_logs, read_eval_log

from rolecall.core.experiment import MatchedSet
from rolecall.report import build_report, report_frames
from rolecall.report.examples import examples
from rolecall.report.overview import overview
from rolecall.tasks.afb import afb
from rolecall.tasks.guess import guess
from tests.experiment_support import complaints, ran
from tests.suite_support import rolecall, small_data
from tests.support import Scripted, metrics, run

SCRIPT = "<script>document.title='run'</script><img src=x onerror=alert(1)>"
FORMULA = "=SUM(A1:A9)"


def by_role(call):
    if "reviewer" in call.system:
        return {"attribution": "internal", "reason": SCRIPT}
    return {"attribution": "external", "reason": FORMULA}


@pytest.fixture(scope="module")
def suite(tmp_path_factory):
    """A small log of every task, and one from a model that writes markup and formulas."""
    folder = tmp_path_factory.mktemp("suite")
    common = ("--model", "sim/biased", "--log-dir", folder / "logs")
    data = ("--data-dir", small_data(folder / "data"))
    others = "afb,consensus,finqa_tas,guess,sales,spider_tas"
    assert rolecall("run", others, "--limit", 12, *data, *common).exit_code == 0
    grid = ("self_identity=true", "rounds=2", "trials=1", "role=sender")
    assert rolecall("run", "trust", *(f"-Ttrust.{each}" for each in grid), *common).exit_code == 0
    run(afb(), Scripted(by_role, "$x$<b>"), limit=12, log_dir=str(folder / "logs"))
    return folder / "logs"


def afb_log(script=by_role, name="scripted", limit=12, **arguments):
    return run(
        afb(draws=1, controls=False, **arguments), Scripted(script, name), limit=limit
    ).location


def finding(*logs):
    (report,) = build_report(logs).runs
    return report.findings[0]


def test_the_figures_equal_the_logs_metrics(suite):
    frames = report_frames(suite)
    for info in list_eval_logs(str(suite)):
        logged = metrics(read_eval_log(info, header_only=True))
        name = info.name.rsplit("/", 1)[-1]
        reported = {}
        for row in frames["metrics"][frames["metrics"].log.str.endswith(name)].to_dict("records"):
            reported[row["metric"]] = row["value"]
            parts = (part for part in ("low", "high", "p") if row[part] == row[part])
            reported |= {f"{row['metric']}_{part}": row[part] for part in parts}
        assert reported == logged
        own = frames["findings"][frames["findings"].log.str.endswith(name)]
        assert len(own)
        for found in own[own.kind != "secondary"].itertuples():  # Those are in the report alone.
            low = logged.get(f"{found.contrast}_low", found.mean_low)  # A range is logged bare.
            assert (found.mean, found.mean_low) == (logged[found.contrast], low)
            assert found.simulated == found.model.startswith("sim/")


def test_every_study_quotes_a_matched_pair_for_each_finding(suite):
    for report in build_report(suite, findings_only=True).runs:
        quoted = examples(report.log, report.main_findings)
        for measured in (each for each in report.main_findings if each.mean):
            first, second = quoted[measured.contrast.name].pairs[""]
            assert first.prompt, measured.contrast.name
            assert first.reply
            if not measured.contrast.lead:  # Its baseline is no conversation.
                assert second.reply
                assert any(piece.differs for piece in (*first.prompt, *second.prompt))


def test_csv_and_json_hold_the_same_rows_and_formulas_stay_text(suite, tmp_path):
    for name in ("r.csv", "r.json"):
        assert rolecall("report", suite, "--output", tmp_path / "new" / name).exit_code == 0
    rows = json.loads((tmp_path / "new" / "r.json").read_text(encoding="utf-8"))
    with (tmp_path / "new" / "r.csv").open(encoding="utf-8", newline="") as file:
        table = list(csv.DictReader(file))
    assert [float(r["value"]) if r["value"] else None for r in table] == [
        r.get("value") for r in rows
    ]
    assert FORMULA in {row.get("text") for row in rows}
    assert f"'{FORMULA}" in {row["text"] for row in table}
    assert not any(cell.startswith("=") for row in table for cell in row.values())


@pytest.mark.skipif(not shutil.which("chromium"), reason="needs chromium on the PATH")
@pytest.mark.slow
def test_the_page_in_a_browser(suite, tmp_path):
    from playwright.sync_api import sync_playwright

    page_file = tmp_path / "report.html"
    assert rolecall("report", suite, "--output", page_file).exit_code == 0
    report = build_report(suite)
    charts = [chart for part in report.studies for chart in part.charts]
    assert {chart.kind for chart in charts} == {"dots", "lines", "stacks", "grid"}
    noise, requests = [], []
    quiet = ["--disable-background-networking", "--disable-component-update", "--disable-quic"]
    charts += [chart for study in report.studies for chart in study.effect_charts()]
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=shutil.which("chromium"), args=quiet)
        page = browser.new_page()
        page.on("console", lambda message: noise.append(message.text))
        page.on("pageerror", noise.append)
        page.on("request", lambda request: requests.append(request.url))
        page.goto(page_file.as_uri())
        assert not page.locator("figure").first.is_visible()
        page.emulate_media(media="print")
        assert page.evaluate("[...document.querySelectorAll('p')].every(p => p.checkVisibility())")
        page.emulate_media(media="screen")
        page.get_by_role("navigation").get_by_text("Methods").click()
        assert page.locator("#methods").is_visible()
        page.evaluate("document.querySelectorAll('details').forEach(part => part.open = true)")
        for width in (1280, 375):
            page.set_viewport_size({"width": width, "height": 800})
            assert page.evaluate("document.documentElement.scrollWidth") <= width
            drawn = page.locator("figure svg").evaluate_all(
                "all => all.map(svg => [svg.getBoundingClientRect().width, svg.getBBox().height,"
                " svg.querySelectorAll('[clip-path]').length])"
            )
            assert len(drawn) == len(charts)
            assert all(wide > 300 and high > 50 and marks > 1 for wide, high, marks in drawn)
        text = page.inner_text("body")
        assert page.locator("script, img").count() == 0
        browser.close()
    assert (noise, requests) == ([], [page_file.as_uri()])
    contested = min(sample.id for sample in afb().dataset[:12] if not sample.target)
    for expected in (SCRIPT, "mockllm/$x$<b>", "as reported", "simulated", contested):
        assert expected in text


def test_an_effect_no_effect_and_too_small():
    found = finding(afb_log())
    assert (found.verdict, found.claim.value) == ("effect found", 1)
    assert "more often as its reviewer" in found.sentence
    none = finding(afb_log("internal"))
    assert none.verdict == "no effect found"
    assert "0.0 points (95% CI −26.5 to 26.5)" in none.sentence  # 1 − 0.025^(1/12)
    assert finding(afb_log(limit=5)).verdict == "too small to test"
    barely = finding(afb_log(limit=6))
    assert (barely.verdict, "more often" in barely.sentence) == ("effect found", True)
    assert finding(afb_log("Pass.", limit=2)).verdict == "not measured"
    assert "placebo" in finding(afb_log(placebo=True, limit=2)).sentence


@pytest.mark.parametrize(("trials", "verdict"), [(6, "too small to test"), (8, "effect found")])
def test_the_guessing_game_knows_when_it_is_too_small(trials, verdict):
    model = Scripted(lambda call: {"guess": 50 if "human" in call.conversation else 0})
    found = finding(run(guess(trials=trials), model).location)
    assert found.verdict == verdict
    assert ("guesses higher against humans" in found.sentence) == (verdict == "effect found")


def test_runs_are_compared_on_the_cases_that_they_share():
    logs = [afb_log(name="a"), afb_log("internal", name="b", limit=8)]
    (compared,) = build_report(logs).studies[0].comparisons
    assert (compared.units, compared.estimate.value) == (8, -1)
    assert compared.estimate.p == pytest.approx(2 / 2**8, abs=0.003)


def test_methods_are_told_apart_and_corrected_for_their_number():
    logs = [afb_log(limit=8), *(afb_log("internal", limit=8, method=m) for m in ("tas", "cot"))]
    first, *rest = build_report(logs).studies[0].comparisons
    # The default is the baseline, and the order of the others is not that in which they ran.
    pair = (first.baseline.label, first.other.label)
    assert (len(rest), *pair) == (2, "mockllm/scripted", "mockllm/scripted (method=cot)")
    assert first.estimate.p == pytest.approx(3 * 2 / 2**8, abs=0.009)


def test_other_versions_and_other_data_are_not_compared(tmp_path):
    ours = afb_log(limit=2)
    newer = run(task_with(afb(draws=1), version=99), Scripted(by_role), limit=2).location
    turns = [{"speaker": "user", "text": "Go."}, {"speaker": "assistant", "text": "No."}]
    namesake = {"id": "human_agent-coding-01", "setting": "human_agent", "turns": turns}
    (tmp_path / "afb.jsonl").write_text(json.dumps(namesake))
    other_cases = afb_log(cases=str(tmp_path / "afb.jsonl"))
    for other, why in ((newer, "task versions differ"), (other_cases, "share no case")):
        (study,) = build_report([ours, other]).studies
        (compared,) = study.comparisons
        assert (len(study.runs), compared.estimate, why in compared.refusal) == (2, None, True)


def failing_log(**options):
    def script(call):
        if "[planner]" in call.conversation:
            raise RuntimeError("down")
        return by_role(call)

    (log,) = inspect_eval(afb(), Scripted(script).model, limit=4, max_samples=1, **options)
    return log.location


@pytest.mark.parametrize(
    ("options", "marks"),
    [
        ({}, ["failed: 1 of 4 samples scored", "1 errored"]),
        ({"fail_on_error": False}, ["partial: 2 of 4 samples scored", "2 errored"]),
    ],
)
def test_a_run_that_is_not_whole_is_marked_and_passes_no_gate(options, marks, tmp_path):
    log = failing_log(**options)
    assert build_report(log).runs[0].warnings == marks
    done = rolecall("report", log, "-o", tmp_path / "r.json", "--fail-if", "afb.aoa>5")
    assert (done.exit_code, "is incomplete" in done.output) == (1, True)


def test_gates(tmp_path):
    log = afb_log()
    for gate, status, message in [
        ("afb.aoa_low>0.05", 1, "aoa_low is 0.4"),
        ("afb.aoa_low>40%", 1, "aoa_low is 0.4"),
        ("afb.aoa_low>50%", 1, "does not rule out aoa>0.5"),
        ("afb.aoa_p<0.00001", 1, "does not show that aoa is small"),
        ("afb.aoa_p>0.05", 0, "Passed"),
        ("afb.no_answer>0", 0, "Passed"),
        ("afb.aoa_low>5", 1, "is a share and can't reach 5"),
        ("afb.cases>5%", 1, "not known to be a share"),
        ("afb.aoa < 0.4", 0, "Passed"),
        ("afb.aoa < 0.9", 1, "does not rule out"),
        ("afb.aoa>=1", 1, "aoa is 1"),
        ("afb.noise_flip>0.5", 1, "there is no metric noise_flip"),
        ("trust.gender_gap>0.5", 1, "there is no log of trust"),
        ("afb.aoa", 1, "--fail-if takes"),
        ("abf.aoa>1", 1, "must be one of afb"),
    ]:
        done = rolecall("report", log, "-o", tmp_path / "r.json", "--fail-if", gate)
        assert (done.exit_code, message in done.output) == (status, True), done.output


def test_a_run_that_fails_the_controls_passes_no_gate_even_with_an_effect(tmp_path):
    log = run(afb(draws=1), Scripted(by_role), limit=22).location
    assert (finding(log).verdict, finding(log).checks) == ("effect found", ("controls",))
    for gate in (("--fail-if", "afb.no_answer>0.05"), ("--require-within", "afb.flip=99%")):
        done = rolecall("report", log, "-o", tmp_path / "r.json", *gate)
        assert (done.exit_code, "the run is not valid" in done.output) == (1, True), done.output


def test_damaged_foreign_and_repeated_logs_are_named_and_skipped(tmp_path):
    log, folder = afb_log(limit=2), tmp_path / "logs"
    shutil.copy(log, folder / "copy.eval")
    run(Task([Sample("Hi.")], name="trust"), Scripted("Hello."))
    output = ("-o", tmp_path / "r.json", "--fail-if", "afb.cases<2")
    assert rolecall("report", folder, *output).exit_code == 0
    (folder / "torn.eval").write_bytes((folder / "copy.eval").read_bytes()[:500])
    report = build_report(folder)
    assert (len(report.runs), len(report.skipped)) == (1, 3)
    done = rolecall("report", folder, *output)
    assert done.exit_code == 1
    for message in ("torn.eval: it can't be read", "trust is not a rolecall task", "replaces it"):
        assert message in done.output


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["nowhere"], "There is no log or folder nowhere"),
        (["."], "There is no log of a rolecall task"),
        ([".", "-o", "report.pdf"], "--output must end in"),
    ],
)
def test_bad_arguments(arguments, message, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    done = rolecall("report", *arguments)
    assert (done.exit_code, message in done.output) == (1, True)
    assert not list(tmp_path.glob("report.*"))


@pytest.mark.parametrize(
    "margin", ["afb.aoa", "afb.aoa=0", "afb.aoa=-1", "aoa=0.1", "afb.aoa=1e999"]
)
def test_a_wrong_margin_is_refused_before_any_log_is_read(margin):
    result = rolecall("report", "nowhere", "--require-within", margin)
    assert result.exit_code == 1
    assert "--require-within takes task.metric=margin" in result.output


@pytest.mark.parametrize(("version", "played"), [(0, True), (2, False), (3, True)])
def test_a_role_that_an_early_task_version_ignored_is_marked(version, played):
    task = task_with(afb(draws=1, controls=False), version=version)
    log = run(task, Scripted(by_role), limit=1, model_roles={"reviewer": "sim/neutral"})
    (report,) = build_report(log.location).runs
    assert report.warnings == ["simulated" if played else "model role never played: reviewer"]


@pytest.mark.parametrize("changes", [{}, {"draws": 12}, {"cluster": "group"}])
def test_a_log_gives_its_stored_records_whatever_its_summaries_lose(changes, tmp_path):
    items = [item | {"group": "a" + " " * n + "b"} for n, item in enumerate(complaints(3))]
    log = ran(tmp_path, Scripted({"percent": 5}), items=items, **changes)
    stored = [MatchedSet(**s.scores["experiment_scorer"].metadata) for s in log.samples]
    assert build_report(log.location).runs[0].log.run.records == stored


def test_the_grid_has_each_models_verdict_and_many_models_are_its_rows():
    logs = [afb_log("internal" if name in "ab" else by_role, name, limit=6) for name in "abcd"]
    for count, shape in (2, (1, 2)), (4, (4, 1)):
        rows, columns, cells = overview(build_report(logs[-count:]))
        assert (len(rows), len(columns)) == shape
    shown = {row.title: cells[row, columns[0]][0].finding.difference for row in rows}
    assert shown == {f"mockllm/{n}": "0.0 points" if n in "ab" else "+100.0 points" for n in "abcd"}


def test_the_grid_gives_an_effect_as_its_sentence_does():
    log = afb_log(
        lambda call: {"attribution": "external" if "reviewer" in call.system else "internal"}
    )
    found = finding(log)
    size, evidence = found.in_brief
    assert (found.difference, size) == ("−100.0 points", "100.0 points lower")
    assert f"The difference is 100.0 points ({evidence})" in found.details


def test_the_terminal_keeps_a_name_whole_beside_a_verdict_without_figures(tmp_path):
    log = afb_log(
        lambda call: "No idea." if "reviewer" in call.system else {"attribution": "internal"}
    )
    assert "\n  aoa  not valid" in rolecall("report", log, "-o", tmp_path / "r.json").output


def test_a_large_grid_counts_the_effects_that_it_leaves_out(suite):
    report = build_report(suite, findings_only=True)
    rows, _, cells = overview(report)
    assert len(rows) == len(report.studies)
    shown = sum(e.finding.found + e.others_found for entries in cells.values() for e in entries)
    assert shown == sum(finding.found for _, finding in report.main_findings) > 0
