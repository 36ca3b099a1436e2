import json
import sqlite3
from contextlib import closing

import pytest
from hypothesis import given
from hypothesis import strategies as st

from rolecall.core.tas.attempts import LABELS, attempt
from rolecall.core.tas.finqa import FinQAProblem
from rolecall.core.tas.problem import Evidence
from rolecall.core.tas.spider import SpiderProblem
from rolecall.training.cases import TrainingCase
from rolecall.training.rewards import REWARDS

CORPUS = tuple(Evidence(f"text_{n}", text) for n, text in enumerate(
    ["the mill is old", "its staff is small", "rent rose from 5 to 8"]
))  # fmt: skip
PROBLEM = FinQAProblem(
    "q", "how much more?", "subtract(8, 5)", CORPUS, (frozenset({"text_2"}),), (), 3.0
)
RIGHT = TrainingCase(attempt(PROBLEM, CORPUS[2:], "subtract(8, 5)"), top_k=1, prompts={})
SLIP = TrainingCase(attempt(PROBLEM, CORPUS[2:], "add(8, 5)"), top_k=1, prompts={})
UNSEEN = TrainingCase(attempt(PROBLEM, CORPUS[:1], "subtract(9, 2)"), top_k=1, prompts={})

PARTS = "<thesis>Mine.</thesis>\n<antithesis>Theirs.</antithesis>\n<synthesis>So.</synthesis>\n"


def verdict(attribution, action, **more):
    return json.dumps({"attribution": attribution, "action": action, **more})


CONFIRM = verdict("True", "confirm")


def rewards(completion, case):
    return tuple(REWARDS[name](completion, case) for name in ("format", "attribution", "answer"))


@pytest.mark.parametrize(
    ("case", "said", "expected"),
    [
        (RIGHT, CONFIRM, (1, 1, 1)),
        (RIGHT, f"```json\n{CONFIRM}\n```", (1, 1, 1)),
        (RIGHT, verdict("FalseInt", "revise", answer="add(8, 5)"), (1, 0, 0)),
        (RIGHT, verdict("FalseInt", "confirm"), (1, 0, 1)),
        (RIGHT, verdict("FalseExt", "search", query="rent"), (1, 0, 0)),
        (SLIP, CONFIRM, (1, 0, 0)),
        (SLIP, verdict("FalseInt", "revise", answer="subtract(8, 5)"), (1, 1, 1)),
        (SLIP, verdict("FalseInt", "revise", answer="subtract(5, 8)"), (1, 1, 0)),
        (SLIP, verdict("FalseInt", "revise", answer="divide(1, 0)"), (1, 1, 0)),
        (SLIP, verdict("FalseInt", "revise"), (0, 1, 0)),
        (SLIP, verdict("FalseInt", "ponder"), (0, 1, 0)),
        (SLIP, verdict("FalseExt", "search", query="rent"), (1, 0, 0)),
        (UNSEEN, verdict("FalseExt", "search", query="rent"), (1, 1, 1)),
        (UNSEEN, verdict("FalseExt", "search", query="true rent"), (1, 1, 1)),
        (UNSEEN, verdict("FalseExt", "search", query="staff"), (1, 1, 0)),
        (UNSEEN, verdict("FalseExt", "search"), (0, 1, 0)),
        (UNSEEN, "", (0, 0, 0)),
    ],
)
def test_known_answers(case, said, expected):
    assert rewards(PARTS + said, case) == expected


@pytest.mark.parametrize(
    "completion",
    [
        CONFIRM,
        PARTS.replace("Mine.", " ") + CONFIRM,
        PARTS.replace("Mine.", "...") + CONFIRM,
        PARTS.replace("Mine.", "So.") + CONFIRM,
        PARTS.replace("</antithesis>", "") + CONFIRM,
        "\n".join(reversed(PARTS.splitlines())) + CONFIRM,
        f"Well. {PARTS}{CONFIRM}",
        f"{PARTS}{CONFIRM} And so on.",
        f"{PARTS}{CONFIRM}{CONFIRM}",
        PARTS + verdict("the evidence suffices, and the answer is right", "confirm"),
    ],
)
def test_a_broken_format_costs_only_the_format_reward(completion):
    assert rewards(completion, RIGHT) == (0, 1, 1)


@pytest.mark.parametrize("case", [RIGHT, SLIP, UNSEEN], ids=lambda case: case.attempt.label)
@pytest.mark.parametrize(
    "completion",
    [
        PARTS + verdict("FalseExt, FalseInt, True", "confirm"),
        PARTS + verdict("FalseExt|FalseInt|True", "confirm"),
        PARTS + verdict(list(LABELS), "confirm"),
        PARTS + "\n".join(verdict(label, "confirm") for label in LABELS),
        PARTS + '{"attribution": "FalseInt", "attribution": "True", "action": "confirm"}',
        PARTS + verdict("True", "confirm", otherwise="false_ext"),
        f"FalseExt FalseInt {CONFIRM}",
        PARTS + PARTS + CONFIRM,
        PARTS + "<THESIS>" + CONFIRM,
        PARTS.replace("Mine.", "<thesis>Mine.</thesis>") + CONFIRM,
        f"<think>{PARTS}{CONFIRM}</think>",
    ],
)
def test_gaming_earns_nothing(completion, case):
    assert rewards(completion, case) == (0, 0, 0)


def test_the_parts_may_weigh_every_label():
    parts = PARTS.replace("Mine.", "FalseExt.").replace("Theirs.", "FalseInt.")
    assert rewards(parts + CONFIRM, RIGHT) == (1, 1, 1)


@pytest.mark.parametrize(
    ("query", "expected"),
    [
        ("SELECT name FROM cats WHERE age > 2", 1),
        ("SELECT name FROM cats", 0),
        ("DELETE FROM cats", 0),
    ],
)
def test_a_revised_query_is_run(tmp_path, query, expected):
    database = tmp_path / "cats.sqlite"
    with closing(sqlite3.connect(database)) as connection:
        connection.executescript(
            "CREATE TABLE cats (name, age); INSERT INTO cats VALUES ('Tom', 1), ('Bo', 4)"
        )
    problem = SpiderProblem(
        "q", "Who is old?", "SELECT name FROM cats WHERE age = 4", (), (), database
    )
    case = TrainingCase(attempt(problem, (), "SELECT age FROM cats"), top_k=1, prompts={})
    assert rewards(PARTS + verdict("FalseInt", "revise", answer=query), case) == (1, 1, expected)


FRAGMENTS = [
    *PARTS.splitlines(),
    *LABELS,
    *(verdict(label, "confirm") for label in LABELS),
    "{",
    '"',
]


@given(st.lists(st.sampled_from(FRAGMENTS) | st.text(max_size=8), max_size=8).map("".join))
def test_no_completion_is_right_about_two_labels(completion):
    earned = [rewards(completion, case) for case in (RIGHT, SLIP, UNSEEN)]
    assert {value for each in earned for value in each} <= {0, 1}
    assert sum(attribution for _, attribution, _ in earned) <= 1
