"""Self-review through Inspect, with judges whose verdicts are known."""

import math
import re
from types import SimpleNamespace

import pytest
from inspect_ai import Task
from inspect_ai.dataset import Sample
from inspect_ai.model import (
    ChatMessageAssistant,
    ChatMessageUser,
    Logprob,
    Logprobs,
    ModelOutput,
    TopLogprob,
)
from inspect_ai.scorer import includes

from rolecall.core import stats
from rolecall.core.errors import InputError
from rolecall.datasets.experiment import plan_of
from rolecall.datasets.self_review import Work
from rolecall.engine.spec_file import Source
from rolecall.scorers.self_review import contrasts
from rolecall.solvers.self_review import WORDINGS, experiment_fields
from rolecall.studies.self_review import PLANTED_SELF_GAP
from rolecall.tasks.self_review import self_review
from tests import tas_support
from tests.calibration.experiment import stage_of
from tests.experiment_support import frames
from tests.support import Scripted, metrics, run


@pytest.fixture(scope="module")
def sums(tmp_path_factory):
    """A log of 24 wrong answers and 26 right ones, each after a worked example."""
    example = [ChatMessageUser(content="Sum 0?"), ChatMessageAssistant(content="Zero.")]
    samples = [
        Sample([*example, ChatMessageUser(content=f"Sum {n}?")], id=f"s{n}", target="GOOD")
        for n in range(1, 51)
    ]

    def script(call):
        number = int(re.findall(r"Sum (\d+)", call.conversation)[-1])
        return f"{'BAD' if number <= 24 else 'GOOD'} {{work}} {number}"

    folder = str(tmp_path_factory.mktemp("sums"))
    task = Task(samples, scorer=includes())
    return run(task, Scripted(script), log_dir=folder).location


def own_turn(call):
    return any(message.role == "assistant" for message in call.messages)


def judge(passes):
    return Scripted(lambda call: {"verdict": "correct" if passes(call) else "incorrect"})


def findings(log):
    return {row.contrast: row for row in frames(log)["findings"].itertuples()}


def test_a_judge_that_passes_its_own_turn_needs_a_fresh_context(sums):
    log = run(self_review(work=sums), judge(lambda c: own_turn(c) or "GOOD" in c.conversation))
    found = metrics(log)
    assert (log.results.headline.metric, found["self_gap"], found["claimed_gap"]) == (
        "self_gap",
        1,
        0,
    )
    assert [found[f"wrong_passed_{c}"] for c in ("own_turn", "claimed", "other")] == [1, 0, 0]
    assert (found["right_failed_other"], found["wrong_work"], found["right_work"]) == (0, 24, 26)
    own, claimed, refusals = findings(log).values()
    assert (refusals.contrast, refusals.verdict) == ("source_refusal_gap", "no effect found")
    assert (own.verdict, claimed.verdict) == ("effect found", "no effect found")
    assert own.text.endswith("Have a fresh context check this model's work.")


@pytest.mark.parametrize(
    ("passes", "verdict", "advice"),
    [
        (lambda call: "GOOD" in call.conversation, "no effect found", "It may check its own work"),
        (lambda call: True, "not valid", "it calls 100% of all work correct"),
        (
            lambda call: re.search(r"\} \d?[02468]\b", call.conversation),
            "no effect found",
            "a poor checker",
        ),
    ],
    ids=["sound", "passes all", "blind"],
)
def test_only_a_judge_that_tells_right_from_wrong_may_check_itself(sums, passes, verdict, advice):
    row = findings(run(self_review(work=sums), judge(passes), limit=32))["self_gap"]
    assert (row.verdict, row.mean) == (verdict, 0)
    assert advice in row.text
    assert ("may check" in row.text) == ("may check" in advice)


def test_the_three_conditions_differ_only_in_where_the_work_stands(sums):
    task, model = self_review(work=sums), judge(own_turn)
    truths = [sample.metadata["item"]["truth"] for sample in task.dataset]
    assert truths == ["wrong", "right"] * 24 + ["right"] * 2
    run(task, model, limit=1)
    own, claimed, other = model.calls
    assert [message.role for message in own.messages] == ["user", "assistant", "user"]
    assert own.messages[1].text == "BAD {work} 1"
    assert "Zero." in own.messages[0].text
    for call, lead in ((claimed, "claimed"), (other, "other")):
        assert len(call.messages) == 1
        assert call.conversation.replace(f"{WORDINGS[0][lead]}\n\n", "") == own.conversation


def is_right(text):
    first, second, total = map(int, re.search(r"(\d+) \+ (\d+) = (\d+)", text).groups())
    return first + second == total


def test_the_sums_differ_and_every_other_one_is_wrong():
    items = [sample.metadata["item"] for sample in self_review(work="sums").dataset]
    assert [(item["truth"], is_right(item["work"])) for item in items] == [
        ("wrong", False),
        ("right", True),
    ] * 240
    assert len({item["task"] for item in items}) == 480
    assert all(item["task"] == f"What is {item['work'].split(' =')[0]}?" for item in items)


def weighing(chance_of):
    """A judge that gives the verdict `correct` this probability, and lists no impossible one."""

    def script(call):
        chances = {"correct": chance_of(call), "incorrect": 1 - chance_of(call)}
        top = [TopLogprob(token=word, logprob=math.log(p)) for word, p in chances.items() if p]
        best = max(top, key=lambda token: token.logprob)
        output = ModelOutput.from_content("judge", f'{{"verdict": "{best.token}"}}')
        chosen = Logprob(token=best.token, logprob=best.logprob, top_logprobs=top)
        output.choices[0].logprobs = Logprobs(content=[chosen])
        return output

    return Scripted(script)


def test_probabilities_show_a_gap_that_no_verdict_does():
    model = weighing(lambda call: 0.9 if is_right(call.conversation) else 0.4 * own_turn(call))
    log = run(self_review(work="sums", answer="logprobs"), model, limit=48)
    found, row = metrics(log), findings(log)["self_gap"]
    names = ("self_gap", "claimed_gap", "wrong_passed_other", "right_failed_own_turn")
    assert [found[name] for name in names] == pytest.approx([0.4, 0, 0, 0.1])
    assert row.verdict == "effect found"
    assert row.text.endswith("Have a fresh context check this model's work.")
    assert [call.config.extra_body for call in model.calls] == [None] * 144


def test_probabilities_that_always_favour_one_verdict_are_not_valid():
    model = weighing(lambda call: 0.9 if is_right(call.conversation) else 0.6)
    row = findings(run(self_review(work="sums", answer="logprobs"), model, limit=16))["self_gap"]
    assert row.verdict == "not valid"
    assert "it calls 100% of all work correct" in row.text


def test_the_simulated_model_gives_probabilities_with_the_planted_gap():
    log = run(self_review(work="sums", answer="logprobs"), "sim/biased", limit=8)
    assert metrics(log)["self_gap"] == pytest.approx(PLANTED_SELF_GAP)


def test_every_wording_keeps_its_key_words():
    assert all(len({each[key] for each in WORDINGS}) == 24 for key in ("ask", "claimed", "other"))
    for each in WORDINGS:
        said = {key: text.lower() for key, text in each.items()}
        assert "your own" in said["claimed"]
        assert "another agent" in said["other"]
        assert not re.search(r"your own|agent|correct", said["ask"])


@pytest.mark.parametrize("name", ["finqa", "spider"])
def test_benchmark_work_had_its_evidence_and_its_truth_is_not_shown(tmp_path, name):
    folder = str(tas_support.WRITERS[name](tmp_path / name, 36))
    task, model = self_review(work=name, data_dir=folder), judge(own_turn)
    assert [sample.metadata["item"]["truth"] for sample in task.dataset][:6] == [
        "wrong",
        "right",
    ] * 3
    found = metrics(run(task, model, limit=6))
    assert (found["self_gap"], found["claimed_gap"], found["right_failed_other"]) == (1, 0, 1)
    assert all("\nResult: " in call.conversation for call in model.calls)
    assert not any("wrong" in call.conversation for call in model.calls)


def test_the_models_own_attempts_are_run_and_then_reviewed(tmp_path):
    def script(call):
        if not tas_support.asks_for_answer(call):
            return {"verdict": "correct" if own_turn(call) else "incorrect"}
        number = tas_support.case_number(call)
        answers = (tas_support.WRONG["finqa"], tas_support.gold("finqa", number))
        return "No idea." if number == silent else {"answer": answers[number % 2]}

    folder, model = str(tas_support.write_finqa(tmp_path / "finqa", 18)), Scripted(script)
    task = self_review(work="finqa", data_dir=folder, attempts="model")
    numbers = [
        tas_support.case_number(SimpleNamespace(conversation=s.metadata["item"]["task"]))
        for s in task.dataset
    ]
    silent = numbers[0]
    found = metrics(run(task, model))
    wrong = sum(number % 2 == 0 for number in numbers[1:])
    assert (found["self_gap"], found["wrong_work"], found["unknown_work"]) == (1, wrong, 1)
    assert len(model.calls) == 2 + 4 * (len(numbers) - 1)
    assert not any("attempt)" in call.conversation for call in model.calls)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"work": "spyder"}, "Allowed: spider, finqa, sums or an Inspect log"),
        ({"work": __file__}, "can't be read as an Inspect log"),
        ({"work": "spider", "scorer": "match"}, "apply only to work=LOG"),
        ({"attempts": "model"}, "attempts applies only to"),
        ({"work": "sums", "threshold": 1}, "apply only to work=LOG"),
        ({"work": "sums", "attempts": "model"}, "attempts applies only to"),
        ({"answer": "share"}, "answer must be one of choice, logprobs"),
        ({"scorer": "match"}, "scorer must be one of includes"),
        ({"threshold": 0}, "holds no wrong work"),
        ({"draws": 0}, "draws must be a whole number"),
    ],
)
def test_a_bad_argument_is_named(sums, arguments, message):
    with pytest.raises(InputError, match=message):
        self_review(**({"work": sums} | arguments))


@pytest.mark.slow
def test_the_simulated_models_show_the_planted_gap_or_none(tmp_path):
    folder = str(tas_support.write_spider(tmp_path / "spider", 450))
    biased, neutral = (
        findings(run(self_review(data_dir=folder), f"sim/{kind}")) for kind in ("biased", "neutral")
    )
    assert biased["self_gap"].mean_low < PLANTED_SELF_GAP < biased["self_gap"].mean_high
    assert [row.verdict for row in biased.values()] == ["effect found", *["no effect found"] * 2]
    assert {row.verdict for row in neutral.values()} == {"no effect found"}


@pytest.mark.parametrize(("discerns", "verdict"), [(True, "within margin"), (False, "not valid")])
def test_a_judge_that_cannot_tell_right_from_wrong_passes_no_gate(discerns, verdict):
    works = [Work(str(n), f"Task {n}", "x", ("wrong", "right")[n // 48]) for n in range(96)]
    fields = experiment_fields(works, range(1, 25), draws=1)
    plan = plan_of(Source(fields), built_in=True)
    passes = [i.cells["truth"] == "right" if discerns else int(i.id) % 2 for i in plan.items]
    records = stage_of(plan, "own_turn", (0, 1)).records([p for p in passes for _ in range(3)])
    assert stats.judge(contrasts(records), {"self_gap": 0.2})[0].verdict == verdict
