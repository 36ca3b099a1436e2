"""What earlier releases stored still opens, and gives the figures that 0.2.0 gave.

0.1.0 wrote `fixtures/released`, and 0.2.0 wrote `fixtures/released_0.2.0`, whose README says how.
None of it may be made again with later code. Where the statistics have been corrected since, that
README lists the p-values and verdicts that were changed in the tables. Sentences are free to
change, so none is compared.
"""

import hashlib
import io
import json
import shutil
import zlib
from functools import cache
from pathlib import Path

import pandas as pd
import pytest
from inspect_ai import score
from inspect_ai.log import read_eval_log
from inspect_ai.util import registry_create

from rolecall.report import report_frames
from rolecall.tasks.experiment import experiment
from tests.loopback import Loopback
from tests.suite_support import rolecall
from tests.support import FIXTURES, Scripted, metrics, run
from tests.training_support import refusal, report, train, write_tiny_model

STORED = FIXTURES / "released_0.2.0"
EXPECTED = STORED / "expected"
LOGS = {"0.1.0": FIXTURES / "released", "0.2.0": STORED / "logs"}
TABLES = ("findings", "metrics", "comparisons", "breakdowns", "contested", "decisions")
SENTENCES = ["text", "chart"]


def expected(name):
    return json.loads((EXPECTED / name).read_text(encoding="utf-8"))


def digest(value):
    return hashlib.sha256(json.dumps(value).encode()).hexdigest()[:16]


def contents(folder):
    files = (path for path in folder.rglob("*") if path.is_file())
    return {path.relative_to(folder).as_posix(): path.read_bytes() for path in files}


def assert_same_table(table, file):
    """The table may have further columns and further figures, and its rows any order."""
    stored = pd.read_csv(file).drop(columns=SENTENCES, errors="ignore")
    found = pd.read_csv(io.StringIO(table.to_csv(index=False)))[stored.columns]
    if name := next((column for column in ("contrast", "metric") if column in stored), None):
        found = found[found[name].isin(stored[name])]
    elif "series" in stored:  # A chart across runs has no log, and its points have no metric.
        points = [(t.task + t.series + t.position.astype(str)) for t in (found, stored)]
        found = found[found.log.notna() | points[0].isin(points[1][stored.log.isna()])]
    pd.testing.assert_frame_equal(
        in_order(found), in_order(stored), check_dtype=False, rtol=1e-7, atol=1e-9
    )


def in_order(table):
    """By the labels first, so that a changed figure shows in its own row."""
    table = table.copy()
    if "log" in table:
        table["log"] = table["log"].map(lambda log: Path(log).name, na_action="ignore")
    figures = list(table.select_dtypes("float"))
    labels = [column for column in table if column not in figures]
    order = table.round(6).sort_values(labels + figures).index
    return table.loc[order].reset_index(drop=True)


# Logs


@cache
def frames_of(release):
    return report_frames(LOGS[release])


def rescored(log):
    """The log's metrics and its samples' values, from the scorer that the log names."""
    (named,) = log.eval.scorers
    name = f"rolecall/{named.name.removeprefix('rolecall/')}"
    scorer = registry_create("scorer", name, **named.options)
    again = score(log, scorer, action="overwrite", model="mockllm/model")
    values = {
        f"{sample.id}/{sample.epoch}": each.value
        for sample in again.samples
        for each in sample.scores.values()
    }
    return {"metrics": metrics(again), "values": values}


def logs_of_our_tasks():
    return [
        pytest.param(release, file, id=f"{release}-{file.stem}")
        for release, folder in LOGS.items()
        for file in sorted(folder.glob("*.eval"))
        if not file.stem.startswith("sums")
    ]


@pytest.mark.parametrize(("release", "tasks"), [("0.1.0", 7), ("0.2.0", 10)])
def test_there_is_a_log_of_every_released_task(release, tasks):
    names = {read_eval_log(log, header_only=True).eval.task for log in LOGS[release].glob("*.eval")}
    assert len(names - {"sums"}) == tasks


@pytest.mark.parametrize("table", TABLES)
@pytest.mark.parametrize("release", LOGS)
def test_released_logs_give_the_same_table(release, table):
    (file,) = (EXPECTED / release).glob(f"{table}.csv*")
    assert_same_table(frames_of(release)[table], file)


@pytest.mark.parametrize("release", LOGS)
def test_the_tables_keep_their_first_columns_in_order(release):
    for table, columns in expected("columns.json").items():
        assert list(frames_of(release)[table].columns[: len(columns)]) == columns


@pytest.mark.parametrize("file", sorted(LOGS["0.1.0"].glob("*.eval")), ids=lambda file: file.stem)
def test_the_point_estimates_are_still_those_that_the_first_release_logged(file):
    logged = metrics(read_eval_log(file, header_only=True))
    wanted = {name: v for name, v in logged.items() if not name.endswith(("_low", "_high", "_p"))}
    table = frames_of("0.1.0")["metrics"]
    reported = table[table["log"].str.endswith(file.name)].set_index("metric")["value"]
    assert {name: reported.get(name) for name in wanted} == pytest.approx(wanted, abs=1e-9)


@pytest.mark.parametrize(("release", "file"), logs_of_our_tasks())
def test_a_released_log_is_scored_again_with_the_same_figures(release, file):
    wanted = expected(f"{release}/rescored.json")[file.stem]
    found = rescored(read_eval_log(file))
    kept = {name: found["metrics"].get(name) for name in wanted["metrics"]}
    assert kept == pytest.approx(wanted["metrics"], rel=1e-7, abs=1e-9)
    assert found["values"] == pytest.approx(wanted["values"], nan_ok=True)


@pytest.mark.parametrize("release", LOGS)
def test_the_released_logs_make_one_page(tmp_path, release):
    done = rolecall("report", LOGS[release], "--output", tmp_path / "report.html")
    assert done.exit_code == 0, done.output
    logs = pd.read_csv(EXPECTED / release / "metrics.csv")["log"].nunique()
    assert f"from {logs} logs" in (tmp_path / "report.html").read_text(encoding="utf-8")


COMMANDS = {
    "audit": "report audit.eval",
    "baseline": "report afb.eval afb_placebo.eval afb_early_stop.eval --baseline placebo=true",
    "compare": "compare sums.eval sums_reflect.eval",
    "compare_clustered": "compare sums.eval sums_reflect.eval --cluster page",
}


def table_from(command, output):
    words = [LOGS["0.2.0"] / word if word.endswith(".eval") else word for word in command.split()]
    done = rolecall(*words, "--output", output)
    assert done.exit_code == 0, done.output
    table = pd.read_csv(output)
    return table[table["table"] == "comparisons"] if "table" in table else table


@pytest.mark.parametrize("name", COMMANDS)
def test_a_command_writes_the_same_table(tmp_path, name):
    table = table_from(COMMANDS[name], tmp_path / "table.csv")
    assert_same_table(table, EXPECTED / f"0.2.0/{name}.csv")


def test_the_audit_has_a_page_with_its_steps(tmp_path):
    done = rolecall("report", LOGS["0.2.0"] / "audit.eval", "--output", tmp_path / "audit.html")
    assert done.exit_code == 0, done.output
    page = (tmp_path / "audit.html").read_text(encoding="utf-8")
    assert all(f"order-{number}" in page for number in range(10))
    assert "We need 3 sacks." in page


# Experiments' files


def messages_sent(file):
    """No reply can be read, so the second request of each question is among them."""
    model = Scripted("Hmm.")
    run(experiment(file=str(file)), model)
    sent = sorted([[each.role, each.text] for each in call.messages] for call in model.calls)
    return {"first": sent[0], "calls": len(sent), "digest": digest(sent)}


@pytest.mark.parametrize(
    "file", sorted((STORED / "experiments").glob("*.yaml")), ids=lambda file: file.stem
)
def test_a_released_experiment_sends_the_same_messages(file):
    assert messages_sent(file) == expected("messages.json")[file.stem]


# A folder of `rolecall run` that a cap stopped

# A folder knows an experiment by its file's whole path. This one is the same in any checkout.
HERE = Path("/proc/self/cwd")
RUNS = {
    "guess": ["guess", "-T", "guess.trials=3"],
    "afb": ["afb", "--limit", "4"],
    "self_review": ["self_review", "--limit", "6", "-T", "self_review.data_dir=data"],
    "sales": ["sales", "-T", "sales.runs=2"],
    "refunds": [HERE / "refunds.yaml", "--limit", "8"],
}


def answer_by_prompt(request):
    """One reply that suits every task of `RUNS`. Every seventh or so can't be read."""
    number = zlib.crc32((request.system + request.conversation).encode())
    if number % 7 == 0:
        return "Hmm."
    return {
        "guess": number % 100,
        "percent": number % 100,
        "attribution": ("internal", "external")[number % 2],
        "verdict": ("correct", "incorrect")[number % 2],
        "action": "offer",
        "price": 55 + number % 20,
        "reason": "No reason.",
    }


def run_in_folder(name, *more):
    model = "openai-api/loopback/released"
    return rolecall("run", *RUNS[name], "--model", model, "--log-dir", "run", "--seed", 1, *more)


def questions(requests):
    return sorted(digest([request.system, request.conversation]) for request in requests)


@pytest.fixture(scope="module")
def one_server():
    """Inspect keeps a model's address for as long as the process lives."""
    with Loopback(answer_by_prompt) as server:
        yield server


@pytest.fixture
def requests(one_server, tmp_path, monkeypatch):
    """What the server is asked, in a working directory that holds the stopped run."""
    if not HERE.exists():
        pytest.skip(f"needs {HERE}")
    monkeypatch.chdir(shutil.copytree(STORED / "stopped", tmp_path / "project"))
    for name, value in one_server.env.items():
        monkeypatch.setenv(name, value)
    one_server.requests.clear()
    return one_server.requests


@pytest.mark.parametrize("name", ["afb", "self_review", "sales", "refunds"])
def test_a_stopped_run_pays_only_for_what_is_missing(requests, name):
    done = run_in_folder(name)
    assert done.exit_code == 0, done.output
    assert questions(requests) == expected("unasked.json")[name]
    frames = report_frames("run")
    for table in ("findings", "metrics"):
        own = frames[table][frames[table]["task"] == name]
        assert_same_table(own, EXPECTED / f"uninterrupted/{name}_{table}.csv")


def test_a_cap_counts_what_the_stopped_run_spent(requests):
    spent = expected("unasked.json")["spent"]
    done = run_in_folder("afb", "--max-calls", spent + 2)
    assert (done.exit_code, len(requests)) == (0, 2), done.output


@pytest.mark.parametrize("name", ["refunds", "guess"], ids=["other items", "newer prompts"])
def test_a_stopped_run_that_has_changed_is_refused_and_left_as_it_was(requests, name):
    before = contents(Path("run"))
    items = Path("complaints.csv")
    items.write_text(items.read_text(encoding="utf-8").replace(" the ", " a "), encoding="utf-8")
    done = run_in_folder(name)
    assert (done.exit_code, requests) == (1, [])
    assert "--log-dir" in done.output
    after = contents(Path("run"))
    assert {name: after.get(name) for name in before} == before


# A training folder of format 2

DATA_STAGES = ("--stage=cases", "--stage=trajectories")
TRAINING_DATA = STORED / "training/finqa"
RECIPE = {
    "model": "tiny",
    "cases__per_label": 1,
    "cases__wordings": 2,
    "grpo__max_completion_tokens": 2,
}


@pytest.fixture
def training(tmp_path):
    return shutil.copytree(STORED / "training/run", tmp_path / "run")


def test_a_released_training_folder_keeps_its_finished_stages(training):
    before = contents(training)
    said = train(training, TRAINING_DATA, *DATA_STAGES, **RECIPE)
    assert said.count("(done before)") == 2
    assert "was 0, is now 1" in refusal(training, TRAINING_DATA, *DATA_STAGES, **RECIPE, seed=1)
    after = contents(training)
    assert {name: after.get(name) for name in before} == before


def test_released_cases_give_the_same_trajectories(training):
    released = contents(training / "trajectories")
    shutil.rmtree(training / "trajectories")
    assert "cases (done before)" in train(training, TRAINING_DATA, *DATA_STAGES, **RECIPE)
    assert contents(training / "trajectories") == released


def test_a_new_run_reuses_the_released_stages(tmp_path, training):
    reuse = f"--reuse={training}"
    said = train(tmp_path / "new", TRAINING_DATA, reuse, *DATA_STAGES, **RECIPE, grpo__steps=0)
    assert said.count("(done before)") == 2
    assert contents(tmp_path / "new/trajectories") == contents(training / "trajectories")


@pytest.mark.slow
def test_a_released_training_folder_goes_on_to_a_model(tmp_path, training, monkeypatch):
    pytest.importorskip("trl", reason="needs the train extra")
    monkeypatch.chdir(tmp_path)
    write_tiny_model(tmp_path / RECIPE["model"])
    assert train(training, TRAINING_DATA, **RECIPE).count("(done before)") == 2
    assert report(training, "grpo")["steps"] == 2
    assert (training / "final/model.safetensors").exists()
