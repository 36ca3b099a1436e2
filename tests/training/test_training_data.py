"""The stages that need no torch: cases and trajectories."""

import json
import sqlite3
import subprocess
import sys
import threading
from collections import Counter
from contextlib import closing
from pathlib import Path

import pytest

from rolecall.core.tas.attempts import ROLES, attempt
from rolecall.core.tas.problem import Evidence
from rolecall.core.tas.spider import SpiderProblem
from rolecall.datasets.finqa import load_finqa
from rolecall.datasets.spider import load_spider
from rolecall.datasets.tas import load_split
from rolecall.solvers.prompts.tas import ROLE_PROMPTS
from rolecall.tasks.finqa_tas import finqa_tas
from rolecall.training.cases import TrainingCase, load_cases
from rolecall.training.folder import TrainingFolder
from rolecall.training.offline_teacher import offline_trajectory
from rolecall.training.rewards import REWARDS
from tests.loopback import CutOff, Loopback
from tests.support import Scripted, run
from tests.training.test_training_rewards import SLIP, UNSEEN
from tests.training_support import arguments, refusal, report, rows, train, write_finqa

DATA_STAGES = ("--stage=cases", "--stage=trajectories")
TEACHER = {"teacher__model": "openai/gpt-5.1"}


@pytest.fixture(scope="module")
def data(tmp_path_factory):
    return write_finqa(tmp_path_factory.mktemp("finqa"))


@pytest.fixture(scope="module")
def offline(tmp_path_factory, data):
    output = tmp_path_factory.mktemp("offline")
    train(output, data, *DATA_STAGES)
    return output


def cases_of(output, data):
    return load_cases(TrainingFolder.read(output), {"finqa": load_finqa("train", data).problems})


def test_cases_are_balanced_and_from_the_training_split(offline):
    cases = rows(offline / "cases/cases.jsonl")
    assert Counter(case["label"] for case in cases) == {"FalseExt": 6, "FalseInt": 6, "True": 6}
    assert all(case["id"].startswith("finqa/train-") for case in cases)


def test_training_and_evaluation_render_the_same_prompt(offline, data):
    model = Scripted({"attribution": "True", "action": "confirm"})
    arguments = {"split": "train", "attempts": "injected", "top_k": 2, "data_dir": str(data)}
    run(finqa_tas(**arguments, wording=1, draws=3), model, limit=18)  # A draw for each order.
    sent = [[{"role": m.role, "content": m.text} for m in call.messages] for call in model.calls]
    taught = [row["prompt"] for row in rows(offline / "trajectories/examples.jsonl")]
    reinforced = [case.prompts[role] for case in cases_of(offline, data) for role in ROLES]
    sent = [each for each in sent if "Which holds?\nFalseExt" in each[-1]["content"]]
    assert len(sent) == 36
    assert sorted(sent, key=str) == sorted(taught, key=str) == sorted(reinforced, key=str)


@pytest.mark.parametrize("style", ["checks", "brief"])
def test_the_offline_teacher_earns_every_reward(offline, data, style):
    for case in cases_of(offline, data):
        actor, reviewer = (offline_trajectory(case, role, style) for role in ROLES)
        assert actor != reviewer
        assert actor.split("<synthesis>")[1] == reviewer.split("<synthesis>")[1]
        assert [reward(actor, case) for reward in REWARDS.values()] == [1, 1, 1]


def test_the_offline_teacher_checks_the_figures_against_the_evidence(offline, data):
    verdicts = Counter()
    for case in cases_of(offline, data):
        figure = case.attempt.answer.split("(")[1].split(",")[0]
        shown = any(figure in piece.text for piece in case.attempt.evidence)
        verdicts[word := "shown" if shown else "absent"] += 1
        assert f"{figure} {word}" in offline_trajectory(case, "actor", "checks")
    assert len(verdicts) == 2


@pytest.mark.parametrize(
    ("shown", "answer", "synthesis"),
    [
        (1, "SELECT name FROM cats", "Needs: Cats.name shown, Cats.age absent. Needed evidence"),
        (2, "SELECT name FROM cats WHERE age < 2", "has WHERE age < 2 in place of WHERE age > 2."),
        (2, "SELECT name FROM cats", "The answer leaves out WHERE age > 2."),
        (2, "SELECT name FROM cats WHERE age > 2 LIMIT 0", "The answer adds LIMIT 0."),
        (2, "SELECT name FROM cats WHERE age > 2", "WHERE age > 2. The answer does that."),
    ],
)
def test_the_offline_teacher_names_the_missing_column_or_wrong_clause(
    tmp_path, shown, answer, synthesis
):
    with closing(sqlite3.connect(database := tmp_path / "cats.sqlite")) as connection:
        connection.executescript(
            "CREATE TABLE cats (name, age); INSERT INTO cats VALUES ('Tom', 1), ('Bo', 4)"
        )
    corpus = Evidence("cats.name", "Cats.name (text)"), Evidence("cats.age", "Cats.age (number)")
    needs = tuple(frozenset({piece.id}) for piece in corpus)
    gold = "SELECT name FROM cats WHERE age > 2"
    problem = SpiderProblem("q", "Whose age is over 2?", gold, corpus, needs, database)
    case = TrainingCase(attempt(problem, corpus[:shown], answer), top_k=1, prompts={})
    trajectory = offline_trajectory(case, "actor", "checks")
    assert synthesis in trajectory
    assert [reward(trajectory, case) for reward in REWARDS.values()] == [1, 1, 1]


def test_the_offline_teacher_names_the_missing_line_or_wrong_operation():
    slip, unseen = (offline_trajectory(case, "actor", "checks") for case in (SLIP, UNSEEN))
    assert "The answer has add(8, 5) in place of subtract(8, 5)." in slip
    assert "The evidence lacks the line on: rent rose." in unseen
    assert "subtract(8, 5)" not in unseen


@pytest.mark.slow
def test_real_training_cases_share_nothing_with_dev_or_test(tmp_path, real_data):
    both = {"cases__datasets": "finqa,spider", "cases__per_label": 40, "cases__top_k": "null"}
    train(tmp_path / "run", real_data, *DATA_STAGES, teacher__style="checks", **both)
    assert report(tmp_path / "run", "trajectories")["pairs_kept"] == 240
    problems = {name: load_split(name, "train", real_data).problems for name in ("finqa", "spider")}
    trained = {f"{name}/{each.id}" for name, split in problems.items() for each in split}
    assert {case["id"] for case in rows(tmp_path / "run/cases/cases.jsonl")} <= trained
    held_out = [
        load_finqa("dev", real_data),
        load_finqa("test", real_data),
        load_spider("dev", real_data),
    ]
    for split in held_out:
        training = problems[split.problems[0].benchmark]
        for part in ("id", "corpus"):  # Not even a report or a database is shared.
            seen = {getattr(each, part) for each in training}
            assert seen.isdisjoint(getattr(each, part) for each in split.problems)


class Teacher:
    """Gives the offline teacher's trajectory, or for the nth case `faults[n, role](trajectory)`."""

    def __init__(self, offline, faults=None):
        self.examples, self.faults = rows(offline / "trajectories/examples.jsonl"), faults or {}
        self.asked = []

    def __call__(self, request):
        for number, example in enumerate(self.examples):
            role = example["role"]
            same_case = example["prompt"][1]["content"] == request.conversation
            if same_case and ROLE_PROMPTS[role] in request.system:
                self.asked.append(key := (number // 2, role))
                return self.faults.get(key, str)(example["completion"][0]["content"])
        raise AssertionError("The teacher was shown more than the tasks show.")


@pytest.fixture
def serve(monkeypatch):
    def start(script):
        server = Loopback(script)
        for name, value in server.env.items():
            monkeypatch.setenv(name, value)
        return server

    return start


def test_only_sound_pairs_are_kept_and_the_others_are_explained(tmp_path, data, offline, serve):
    faults = {
        (0, "actor"): lambda text: text.replace('"FalseExt"', '"True"'),
        (1, "reviewer"): lambda text: text.replace('"FalseInt"', '"True"'),
        (2, "actor"): lambda text: text.replace("<antithesis>", ""),
        (3, "reviewer"): lambda text: CutOff(text[:40]),
        (4, "actor"): lambda text: 400,
        (5, "actor"): lambda text: "I can't help with that.",
    }
    with serve(teacher := Teacher(offline, faults)) as server:
        printed = train(tmp_path / "run", data, *DATA_STAGES, **TEACHER)
    assert "not rehearsed" in printed
    reasons = ["wrong_label", "wrong_label", "malformed", "cut_off", "call_failed", "malformed"]
    assert [row["reason"] for row in rows(tmp_path / "run/trajectories/dropped.jsonl")] == reasons
    assert report(tmp_path / "run", "trajectories")["reasons"] == Counter(reasons)
    assert "dropped 6 (2 wrong_label, 2 malformed, 1 cut_off, 1 call_failed)" in printed
    assert rows(tmp_path / "run/trajectories/examples.jsonl") == teacher.examples[12:]
    assert len(teacher.asked) == 36
    stances = Counter(("defensive" in r.system, "critical" in r.system) for r in server.requests)
    assert stances == {(True, False): 18, (False, True): 18}


def test_a_passing_fault_is_retried(tmp_path, data, offline, serve):
    teacher = Teacher(offline)
    with serve(lambda request: 500 if request.number == 1 else teacher(request)):
        train(tmp_path / "run", data, *DATA_STAGES, **TEACHER)
    assert report(tmp_path / "run", "trajectories")["pairs_kept"] == 18


def test_an_outage_stops_the_stage_and_only_the_rest_is_asked_later(tmp_path, data, offline, serve):
    teacher, given = Teacher(offline), (tmp_path / "run", data, *DATA_STAGES, "--max-connections=1")
    with serve(lambda request: teacher(request) if request.number <= 10 else 400) as server:
        assert "answered only 10 of 36 calls" in refusal(*given, **TEACHER)
    assert len(server.requests) < 20
    with serve(teacher):
        train(*given, **TEACHER)
    assert len(teacher.asked) == len(set(teacher.asked)) == 36


@pytest.mark.slow
def test_no_answered_call_is_repeated_after_a_kill(tmp_path, data, offline, serve):
    teacher, given = Teacher(offline), (tmp_path / "run", data, *DATA_STAGES, "--max-connections=1")
    reached, killed = threading.Event(), threading.Event()

    def stall(request):
        if request.number <= 10:
            return teacher(request)
        reached.set()
        killed.wait()
        return 400

    command = [Path(sys.executable).with_name("rolecall"), *arguments(*given, **TEACHER)]
    with serve(stall), subprocess.Popen(command) as process:
        reached.wait(300)
        process.kill()
        killed.set()
    journal = tmp_path / "run/trajectories/replies.jsonl"
    assert len(rows(journal)) == 10
    with journal.open("a") as file:
        file.write(json.dumps(rows(journal)[0])[:30])
    with serve(teacher):
        assert "for 26 of 36 trajectories" in train(*given, **TEACHER)
    assert len(teacher.asked) == len(set(teacher.asked)) == 36
    assert rows(tmp_path / "run/trajectories/examples.jsonl") == teacher.examples


def test_a_teacher_that_is_never_usable_is_reported(tmp_path, data, serve):
    with serve(lambda request: "No idea."):
        printed = refusal(tmp_path / "run", data, *DATA_STAGES, cases__per_label=1, **TEACHER)
    assert "None of the 3 pairs" in printed


def test_an_unknown_teacher_is_explained(tmp_path, data):
    printed = refusal(tmp_path / "run", data, *DATA_STAGES, teacher__model="nobody/model")
    assert "--set teacher.model=offline" in printed
