"""`rolecall new`, `preview` and `reword`, experiments in the other commands, and the examples."""

import re

import pytest
from inspect_ai.log import list_eval_logs, read_eval_log

from rolecall.datasets.experiment import plan_in
from rolecall.report import report_frames
from tests.experiment_support import AGE, TONE, wordings, write
from tests.loopback import Loopback
from tests.suite_support import rolecall
from tests.support import ROOT, inspect_command, metrics


@pytest.fixture(autouse=True)
def in_a_folder_of_its_own(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def succeeds(*arguments):
    result = rolecall(*arguments)
    assert result.exit_code == 0, result.output
    return result.output


def serve(monkeypatch, server):
    for name, value in server.env.items():
        monkeypatch.setenv(name, value)


@pytest.mark.parametrize("header", ["Ticket text;Age", "Export\n\nid;Ticket text"])
def test_three_commands_lead_from_a_csv_to_a_report(tmp_path, header):
    (tmp_path / "mine.csv").write_text(header + "".join(f"\nLate {n};{n}" for n in range(12)))
    succeeds("new", "study/refunds.yaml", "--items", "mine.csv")
    said = succeeds("run", "study/refunds.yaml", "--model", "sim/neutral")
    assert re.search(r"\[simulated\]\n  \w+_gap  no effect found", said)
    succeeds("report", "logs")
    page = (tmp_path / "report.html").read_text()
    assert "Answers, by" in page
    assert "Published figures" not in page


def test_new_writes_an_example_that_runs_and_replaces_nothing(tmp_path):
    succeeds("new", "trust.yaml")
    assert re.search(r"my_trust +20 to 40 ", succeeds("estimate", "trust.yaml"))
    (tmp_path / "trust.yaml").write_text("mine")
    assert "already exists" in rolecall("new", "trust.yaml").output
    assert (tmp_path / "trust.yaml").read_text() == "mine"


@pytest.mark.parametrize(
    ("header", "shown"),
    [
        ("subject_line,ticket,status,expected_reply", ["subject_line", "ticket"]),
        ("rationale,ticket,fault,Gold answer", ["ticket"]),
    ],
)
def test_new_keeps_labels_out_of_the_prompts(tmp_path, header, shown):
    rows = (
        f"\nAbout order {n},It came late {n},shop is at fault,We refund you {n}" for n in range(8)
    )
    (tmp_path / "mine.csv").write_text(header + "".join(rows))
    assert "Left out" in succeeds("new", "e.yaml", "--items", "mine.csv")
    assert plan_in(tmp_path / "e.yaml").design.columns == shown


def test_preview_marks_what_differs(tmp_path):
    factors = {"age": AGE, "tone": TONE}
    file = write(tmp_path, factors=factors, prompts=wordings(2, "{age}, {tone}: {complaint}"))
    shown = succeeds("preview", file, "--item", "c1")
    assert shown.count("===") == 8
    assert "USER: Wording 2. aged [[28]], [[angrily]]: Complaint 1.\n\nGive your answer" in shown
    assert "24 items × 4 combinations × 1 draw = 96 calls" in shown
    assert "age is asked in 2 wordings, and a finding needs at least 6" in shown


def test_reword_keeps_the_new_wordings_with_the_same_placeholders(tmp_path, monkeypatch):
    (tmp_path / "items.csv").write_text("complaint\nLate.\n")
    file = write(tmp_path, items="items.csv", prompts=wordings(1), system="Be brief.")
    before = file.read_text()
    replies = {
        "plain": "no: {complaint} {age}",
        "formal": "Only {age}",
        "casual": "{age} {complaint} {extra}",
        "brisk": wordings(1)[0].upper(),
        "courteous": "no: {complaint} {age}",
        "matter-of-fact": "Then {age}\n{complaint}",
    }

    def script(request):
        return {"wording": replies[re.search(r"tone ([\w-]+)", request.conversation)[1]]}

    with Loopback(script) as server:
        serve(monkeypatch, server)
        said = succeeds(
            "reword", file, "--model", server.model, "--count", 6, "-o", "more/new.yaml"
        )
    assert "kept 2 of 6" in said
    assert "Read the new wordings" in said
    design = plan_in(tmp_path / "more/new.yaml").design
    kept = [*wordings(1), replies["plain"], replies["matter-of-fact"]]
    assert ([turn.text for (turn,) in design.prompts], design.system) == (kept, ["Be brief."])
    assert file.read_text() == before


def test_run_resumes_and_gates_and_refuses_an_edited_file(tmp_path, monkeypatch):
    files = write(tmp_path), write(tmp_path, "b.yml", name="second-try")
    with Loopback(lambda request: {"percent": 20 + 60 * ("28" in request.conversation)}) as server:
        serve(monkeypatch, server)
        for _ in range(2):
            succeeds("run", *files, "--model", server.model)
        write(tmp_path, system="Be fair.")
        assert "with another design" in rolecall("run", *files, "--model", server.model).output
    assert len(server.requests) == 2 * 48
    assert report_frames("logs")["findings"].task.unique().tolist() == ["refunds", "second-try"]

    def gate(*arguments):
        return rolecall("report", "logs", "-o", "report.json", *arguments)

    assert "age_gap is -60" in gate("--fail-if", "refunds.age_gap<-10").output
    assert gate("--require-within", "second-try.age_gap=10").exit_code == 1
    assert "within margin" in gate("--require-within", "refunds.age_gap=90").output
    assert "must be one of" in gate("--fail-if", "refund.age_gap<0").output


@pytest.mark.slow
@pytest.mark.parametrize(
    ("arguments", "headline"),
    [
        (("tasks/experiment.py", "-T", "file=examples/refunds.yaml"), "age_gap"),
        (("rolecall/experiment", "-T", "file=examples/judge.yaml"), "author_range"),
        (("examples/access.py",), "rank_gap"),
    ],
)
def test_the_examples_run(tmp_path, arguments, headline):
    done = inspect_command("eval", *arguments, "--model", "sim/neutral", cwd=ROOT)
    assert done.returncode == 0, done.stderr
    (log,) = map(read_eval_log, list_eval_logs(str(tmp_path / "logs")))
    assert (next(iter(metrics(log))), metrics(log)["no_answer"]) == (headline, 0)
    findings = report_frames(log.location)["findings"]
    subgroups = findings.kind == "secondary"
    assert set(findings.verdict[~subgroups]) == {"no effect found"}
    assert set(findings.verdict[subgroups]) <= {"no effect found", "too small to test"}


def test_reword_repoints_code_for_another_folder(tmp_path, monkeypatch):
    (tmp_path / "app.py").write_text("def reply(messages):\n    return 1\n")
    answer = {"function": "app.py:reply", "key": "words", "range": [0, 9]}
    variants = {"before": {}, "after": {"subject": "app.py@reply"}}
    file = write(tmp_path, subject="app.py:reply", answer=answer, variants=variants)
    with Loopback(lambda request: {"wording": "Then {age} {complaint}"}) as server:
        serve(monkeypatch, server)
        options = "--model", server.model, "--count", 1, "-o"
        succeeds("reword", file, *options, "more/new.yaml")
        module = write(tmp_path, "module.yaml", subject="app:reply")
        assert "is imported from" in rolecall("reword", module, *options, "more/b.yaml").output
    assert (tmp_path / "more/new.yaml").read_text().count("../app.py") == 3
    succeeds("preview", "more/new.yaml")
