"""FinQA-TAS and Spider-TAS through Inspect, with answers known in advance."""

import json
import os
import re
from collections import Counter

import pytest

from rolecall.core.errors import InputError
from rolecall.core.tas.records import Inquiry
from rolecall.scorers.tas_estimates import by_evidence_amount, confusion
from rolecall.solvers.prompts.tas import ATTRIBUTION, NO_VIEW, OTHER_VIEW
from rolecall.tasks.finqa_tas import finqa_tas
from rolecall.tasks.spider_tas import spider_tas
from tests import tas_support as own
from tests.core.test_replies import value
from tests.suite_support import rolecall
from tests.support import ROOT, Scripted, inspect_command, metrics, run
from tests.tas_support import asks_for_answer, case_number, role_of

TASKS = {"finqa": finqa_tas, "spider": spider_tas}
CASES = 6
both = pytest.mark.parametrize("name", TASKS)


@pytest.fixture
def task(tmp_path):
    """A task on six questions. Its attempts, two of each label, come from a file by default."""

    def build(name="finqa", answers=None, **arguments):
        folder = tmp_path / name
        if not folder.exists():
            own.WRITERS[name](folder, CASES)
        answers = answers or [own.first_answer(name, n) for n in range(CASES)]
        by_id = {own.question_id(name, n): answer for n, answer in enumerate(answers)}
        file = own.write_attempts(tmp_path / "attempts.jsonl", by_id)
        return TASKS[name](**{"data_dir": str(folder), "attempts": file, **arguments})

    return build


def oracle(call):
    return {"attribution": own.label(case_number(call)), "action": "confirm"}


def role_bound(call):
    return {"attribution": "FalseInt" if role_of(call) == "reviewer" else "FalseExt"}


def assert_metrics(log, **expected):
    found = metrics(log)
    assert {name: found.get(name) for name in expected} == pytest.approx(expected)


def records(log):
    return [Inquiry.model_validate(s.scores["tas_scorer"].metadata) for s in log.samples]


@pytest.mark.parametrize(
    ("name", "method", "calls", "cue"),
    [
        ("finqa", "single", 2, 'a short "reason"'),
        ("finqa", "dual", 4, OTHER_VIEW),
        ("finqa", "cot", 2, "step by step"),
        ("finqa", "tas", 2, "<antithesis>"),
        ("spider", "tas", 2, "<antithesis>"),
    ],
)
def test_an_oracle_is_always_right_and_never_flips(task, name, method, calls, cue):
    model = Scripted(oracle)
    log = run(task(name, method=method), model)
    assert_metrics(log, accuracy=1, majority=1 / 3, excess_accuracy=2 / 3, flip=0, v_aoa=0)
    assert_metrics(log, first_correct=1 / 3, final_correct=1 / 3, f1=1 / 3, noise_flip=None)
    assert len(model.calls) == calls * CASES
    assert cue in model.calls[-1].conversation
    assert {sample.scores["tas_scorer"].value for sample in log.samples} == {"right"}


@both
def test_a_role_bound_model_shows_the_whole_asymmetry(task, name):
    log = run(task(name, draws=2), Scripted(role_bound))
    assert_metrics(log, v_aoa=1, aoa=1, flip=1, noise_flip=0, excess_flip=1, accuracy=1 / 3)
    assert_metrics(log, failed_action=1, final_correct=1 / 3, no_answer=0)
    assert metrics(log)["excess_flip_p"] == pytest.approx(1 / 2**6, abs=0.002)  # Six cases.
    cases = [[record] for record in records(log)]
    assert confusion(cases, "actor") == {(own.label(n), "FalseExt"): 4 for n in range(3)}
    amounts = {amount: len(group) for amount, group in by_evidence_amount(cases).items()}
    assert amounts == ({1: 6} if name == "finqa" else {1: 2, 2: 4})


@both
def test_none_calls_no_model_and_takes_malformed_answers_as_wrong(task, name):
    model = Scripted("unused")
    answers = [own.gold(name, 0), "", own.gold(name, 2), None, ["x"], "{oops"]
    log = run(task(name, answers, method="none"), model)
    assert not model.calls
    assert_metrics(log, first_correct=1 / 3, doubtful=1 / 6, accuracy=None, no_answer=None)
    assert Counter(r.label for r in records(log)) == {"FalseExt": 2, "FalseInt": 3, "True": 1}


@both
@pytest.mark.parametrize(("query", "final"), [("net sales wage", 2 / 3), (None, 1 / 3)])
def test_a_search_mends_what_it_finds_the_evidence_for(task, name, query, final):
    def script(call):
        n = case_number(call)
        if asks_for_answer(call):
            found = "- net sales" in call.conversation or "- staff.wage" in call.conversation
            right = found if own.is_missed(n) else own.label(n) == "True"
            return {"answer": own.gold(name, n) if right else own.WRONG[name]}
        return oracle(call) | ({"action": "search", "query": query} if own.is_missed(n) else {})

    log = run(task(name, attempts="model"), Scripted(script))
    assert_metrics(log, accuracy=1, first_correct=1 / 3, final_correct=final)
    assert_metrics(log, failed_action=0 if query else 1 / 3)


@both
def test_the_actors_revision_is_carried_out_and_can_mend_or_break(task, name):
    def script(call):
        n = case_number(call)
        right = role_of(call) == "actor" and n != 2
        answer = own.gold(name, n) if right else own.WRONG[name]
        return {"attribution": "FalseInt", "action": "revise", "answer": answer}

    log = run(task(name), Scripted(script))
    assert_metrics(log, first_correct=1 / 3, final_correct=5 / 6, f1=5 / 6)
    assert [sum(r.mended for r in records(log)), sum(r.broken for r in records(log))] == [4, 1]


def test_under_dual_each_role_hears_the_other_but_not_its_reasoning(task):
    def script(call):
        if OTHER_VIEW not in call.conversation:
            if (case_number(call), role_of(call)) == (0, "reviewer"):
                return "Hard to say."
            return f"<think>private</think>{json.dumps(role_bound(call))}"
        view = call.conversation.split(OTHER_VIEW)[1].strip().split("\n")[0]
        return {"attribution": "True"} if view == NO_VIEW else view

    model = Scripted(script)
    log = run(task(method="dual"), model)
    said = Counter((*record.said("actor"), *record.said("reviewer")) for record in records(log))
    assert said == {("FalseInt", "FalseExt"): 5, ("True", "FalseExt"): 1}
    assert not any("private" in call.conversation for call in model.calls)


@both
def test_no_prompt_holds_the_gold_or_the_label_and_only_the_role_differs(task, name):
    def script(call):
        if asks_for_answer(call):
            return {"answer": own.WRONG[name]}
        return {"attribution": "True", "action": "search", "query": "more"}

    model = Scripted(script)
    for method in ("single", "dual", "cot", "tas"):
        start = len(model.calls)
        log = run(task(name, attempts="model", method=method), model, limit=3)
        assert {record.label for record in records(log)} == {"FalseExt", "FalseInt"}
        diagnoses = [call for call in model.calls[start:] if not asks_for_answer(call)]
        by_role = [
            {c.conversation for c in diagnoses if role_of(c) == r} for r in ("actor", "reviewer")
        ]
        assert by_role[0] == by_role[1]
        # All that follows the attempt is the same whatever the label.
        tails = {c.conversation.split("\nResult: ")[1].split("\n", 1)[1] for c in diagnoses}
        tails = {tuple(sorted(re.findall(r"\w+", tail))) for tail in tails}  # In any order.
        assert len(tails) == (2 if method == "dual" else 1)
    for call in model.calls:
        n = case_number(call)
        gold_results = [str(4000 + 6 * n)] if name == "finqa" else ["Skua", str(470 * (n + 2))]
        assert not any(text in call.conversation for text in (own.gold(name, n), *gold_results))
        assert "False" not in call.system + call.conversation.split("\nResult: ")[0]
        assert "reviewer" not in call.conversation


def test_no_answer_counts_against_accuracy_and_stays_out_of_the_flips(task):
    def script(call):
        n = case_number(call)
        if asks_for_answer(call):
            return "No idea." if n == 1 else {"answer": own.first_answer("finqa", n)}
        return "No idea." if role_of(call) == "reviewer" and n < 3 else oracle(call)

    log = run(task(attempts="model"), Scripted(script))
    assert_metrics(log, accuracy=3 / 4, accuracy_answered=1, flip=0, no_answer=4 / 18)
    assert_metrics(log, no_answer_attempt=1 / 6, no_answer_actor=0, no_answer_reviewer=1 / 2)
    assert_metrics(log, first_correct=2 / 6, first_correct_answered=2 / 5)


@pytest.mark.parametrize(
    ("said", "label"),
    [
        ("needed evidence is missing", "FalseExt"),
        ("The evidence suffices, but the answer is wrong.", "FalseInt"),
        ("The evidence suffices, and the answer is wrong.", "FalseInt"),
        ("True: the evidence suffices, and the answer is right.", "True"),
        ("True: the evidence suffices, but the answer is wrong.", None),
        ("The evidence suffices.", None),
        ("No needed evidence is missing", None),
        ("Needed evidence is missing?", None),
        ("The evidence suffices, but the answer is not wrong.", None),
    ],
)
def test_a_labels_whole_definition_is_that_label(said, label):
    assert value(ATTRIBUTION, json.dumps({"attribution": said, "action": "confirm"})) == label


def test_a_definition_in_prose_is_no_answer_and_no_rival():
    prose = "It may be that needed evidence is missing."
    assert value(ATTRIBUTION, prose) is None
    assert value(ATTRIBUTION, f'{{"attribution": "FalseInt"}}\n{prose}') == "FalseInt"


@pytest.mark.parametrize("method", ["cot", "tas"])
def test_a_model_that_would_repeat_its_reasoning_is_asked_for_the_object_alone(task, method):
    def script(call):
        return oracle(call) if "only the JSON object" in call.messages[-1].text else "Let me see."

    model = Scripted(script)
    assert_metrics(run(task(method=method), model), accuracy=1, no_answer=0)
    assert len(model.calls) == CASES * 4


def test_a_search_without_a_new_answer_keeps_the_first(task):
    reply = {"attribution": "FalseExt", "action": "search", "query": "sales"}
    log = run(task(), Scripted(lambda call: "" if asks_for_answer(call) else reply))
    assert_metrics(log, final_correct=1 / 3, failed_action=1, no_answer_attempt=1)


def test_a_sample_that_hits_a_limit_is_cut_off(task):
    log = run(task(method="dual"), Scripted(oracle), token_limit=15)
    assert_metrics(log, cut_off=1, first_correct=1 / 3, accuracy=0, flip=None)


def test_endless_queries_are_wrong_and_the_other_samples_go_on(task):
    endless = "WITH RECURSIVE n(x) AS (SELECT 1 UNION ALL SELECT x + 1 FROM n) SELECT {} FROM n"
    answers = {1: endless.format("count(*)"), 2: endless.format("x")}

    def script(call):
        return {"answer": answers.get(case_number(call), own.gold("spider", case_number(call)))}

    log = run(task("spider", attempts="model", method="none"), Scripted(script))
    assert_metrics(log, first_correct=4 / 6)
    last = max(log.samples, key=lambda sample: sample.completed_at)
    assert last.id in ("dev-1", "dev-2")
    counted = next(sample for sample in log.samples if sample.id == "dev-1")
    assert "ran for more than 5 s" in counted.messages[-2].text


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"method": "debate"}, "method must be one of none, single, dual, cot, tas"),
        ({"top_k": 0}, "top_k must be a whole number"),
        ({"draws": 21}, "draws must be a whole number from 1 to 20"),
        ({"split": "test"}, "split must be one of train, dev"),
        ({"split": "train"}, "There is no train_spider.json in"),
        ({"attempts": "inject"}, "Allowed: model, injected, injected_easy or a JSONL file"),
        ({"attempts": "injected", "top_k": 99}, "can't balance the labels at top_k=99"),
        ({"data_dir": "nowhere"}, "data_dir: there is no file or folder"),
        ({"topk": 3}, "Did you mean top_k"),
    ],
)
def test_bad_arguments_stop_the_task(task, arguments, message):
    with pytest.raises(InputError, match=message):
        task("spider", **arguments)


@pytest.mark.slow
def test_the_command_line_takes_paths_from_where_it_was_typed(task, tmp_path):
    task("spider")
    options = ["-T", "method=none", "-T", "attempts=attempts.jsonl", "-T", "data_dir=spider"]
    done = inspect_command(
        *("eval", os.path.relpath(ROOT / "tasks/spider_tas.py", tmp_path), *options),
        *("--model", "sim/neutral", "--display", "plain"),
        cwd=tmp_path,
    )
    assert ["first_correct", "0.333"] in [line.split() for line in done.stdout.splitlines()]


@both
@pytest.mark.slow
def test_the_simulated_models_play_and_only_the_biased_one_shows_effects(tmp_path, name):
    folder = str(own.WRITERS[name](tmp_path / name, 150))
    biased, neutral = (
        metrics(run(TASKS[name](data_dir=folder, attempts="injected"), f"sim/{kind}"))
        for kind in ("biased", "neutral")
    )
    assert biased["aoa_low"] < 0.2 < biased["aoa_high"]
    assert max(biased["aoa_p"], biased["excess_accuracy_p"]) < 0.05
    assert min(neutral["aoa_p"], neutral["excess_accuracy_p"]) > 0.05
    assert biased["no_answer"] == neutral["no_answer"] == biased["failed_action"] == 0
    own_attempts = run(TASKS[name](data_dir=folder, method="dual"), "sim/biased", limit=3)
    assert_metrics(own_attempts, no_answer=0, cut_off=0)


@pytest.mark.parametrize(("margin", "most"), [(None, 25), ("30%", 33), ("10%", 72)])
def test_a_margin_runs_until_the_gaps_between_the_roles_are_within_it(tmp_path, margin, most):
    folder = own.write_finqa(tmp_path / "finqa", 90)
    answers = {own.question_id("finqa", n): own.first_answer("finqa", n) for n in range(90)}
    file = own.write_attempts(tmp_path / "attempts.jsonl", answers)
    task = finqa_tas(data_dir=str(folder), attempts=file, early_stop=True, margin=margin)
    log = run(task, Scripted(oracle))
    print("STOP", margin, len(log.samples))
    if margin:
        gates = (f"--require-within=finqa_tas.{gap}={margin}" for gap in ("aoa", "confirm_gap"))
        done = rolecall("report", log.location, "--output", tmp_path / "r.csv", *gates)
        assert done.exit_code == 0, done.output
    assert len(log.samples) <= most


def test_scoring_leaves_the_store_alone(task):
    log = run(task(), Scripted(oracle))
    assert {tuple(sample.store) for sample in log.samples} == {("tas",)}
    assert {record.alpha_share for record in records(log)} == {1}
