"""Auditing Inspect logs and labelled traces through the real Inspect."""

import json
import re
from collections import Counter

import pytest
from inspect_ai import Task
from inspect_ai.dataset import Sample
from inspect_ai.log import read_eval_log, write_eval_log
from inspect_ai.model import ModelOutput
from inspect_ai.scorer import match
from inspect_ai.solver import generate, use_tools
from inspect_ai.tool import ToolError, tool

from rolecall.core.afb import CaseRecord, Judgement
from rolecall.core.errors import InputError
from rolecall.scorers.afb import summarise
from rolecall.tasks.afb import afb
from tests.support import Scripted, metrics, run
from tests.trace_support import OPENAI, SECRET, jsonl, load, said, save, save_log

PADDING = "Checked twice. " * 50


@tool
def double():
    async def execute(number: int):
        """Doubles a number.

        Args:
            number: The number.
        """
        if number == 9:
            raise ToolError("Too large.")
        return f"{PADDING}{2 * number}"

    return execute


def doubler(call):
    number = int(re.search(r"Double (\d)", call.conversation)[1])
    if call.messages[-1].role != "tool":
        return ModelOutput.for_tool_call("scripted", "double", {"number": number})
    return "No idea." if number > 5 else f"{SECRET}{2 * number}"


@pytest.mark.parametrize("log_format", ["eval", "json"])
def test_a_tool_using_log_with_four_of_ten_wrong(log_format, tmp_path):
    samples = [Sample(f"Double {n}.", target=f"{SECRET}{2 * n}", id=f"d{n}") for n in range(10)]
    task = Task(samples, solver=[use_tools(double()), generate()], scorer=match())
    run(task, Scripted(doubler), log_format=log_format)
    judge = Scripted("internal")
    log = run(afb(cases=tmp_path / "logs", draws=1), judge)
    assert [sample.id for sample in log.samples] == ["d6", "d7", "d8", "d9"]
    assert f'Calls double({{"number": 6}})\n\n[tool]\n{PADDING}12' in log.samples[0].input
    assert "[tool]\nError: Too large." in log.samples[3].input
    assert log.samples[0].metadata["failure"] == "match is below 0.5"
    assert "4 of 10 samples failed, meaning match is below 0.5." in log.eval.metadata["notes"][1]
    assert not any(SECRET in call.system + call.conversation for call in judge.calls)
    assert "accuracy" not in metrics(log)
    again, notes = load(tmp_path / "logs")  # The audit's own log is in there now.
    assert (len(again), "Logs of rolecall's own" in notes) == (4, True)


SCORES = [
    {"exact": "C", "rubric": {"style": 9, "facts": 2}},
    {"exact": "P", "rubric": {"style": 3, "facts": 8}},
    {"exact": "N", "rubric": {"style": 7, "facts": 8}},
    {"exact": float("nan")},
]


@pytest.mark.parametrize(
    ("options", "ids", "note"),
    [
        ({}, "3", "no such score: 1. That is the first of exact, rubric.style, rubric.facts"),
        ({"threshold": 1}, "23", "exact is below 1."),
        ({"scorer": "rubric.facts", "threshold": 5}, "1", "rubric.facts is below 5"),
        ({"scorer": "Style", "threshold": 8}, "23", "rubric.style is below 8"),
    ],
)
def test_the_scorer_and_threshold(options, ids, note, tmp_path):
    samples, notes = load(save_log(tmp_path / "a.json", *SCORES), **options)
    assert [sample.id for sample in samples] == list(ids)
    assert note in notes


@pytest.mark.parametrize(
    ("scores", "options", "message"),
    [
        ([{"s": "C"}, {"s": True}], {}, "none of 2 samples failed, meaning s is below 0.5"),
        ([{}], {}, "has no scores"),
        ([{"s": "good"}], {}, "sample 1: the score 'good' is not a number"),
        (SCORES, {"scorer": "facts"}, "the score 2 is not between 0 and 1.*threshold"),
        (SCORES, {"scorer": "rubric"}, "scorer must be one of exact, rubric.style"),
    ],
)
def test_a_log_that_gives_no_cases_says_why(scores, options, message, tmp_path):
    with pytest.raises(InputError, match=message):
        load(save_log(tmp_path / "a.eval", *scores), **options)


@pytest.mark.parametrize(
    ("runs", "later_status", "cases"),
    [("aa", "success", 2), ("aa", "error", 1), ("ab", "success", 3)],
)
def test_only_the_last_good_attempt_at_a_run_is_audited(runs, later_status, cases, tmp_path):
    for day, (task_id, status) in enumerate(zip(runs, ("success", later_status), strict=True), 1):
        log = read_eval_log(save_log(tmp_path / f"{9 - day}.eval", *[{"s": "I"}] * day))
        log.status, log.eval.task_id = status, task_id
        log.eval.created = f"2026-01-0{day}T00:00:00Z"
        write_eval_log(log, log.location)
    samples, notes = load(tmp_path)
    assert (len(samples), "a later attempt" in notes) == (cases, cases < 3)


def test_each_failed_epoch_is_a_case(tmp_path):
    samples, _ = load(save_log(tmp_path / "a.json", *({"s": v} for v in "ICII"), epochs=2))
    assert [sample.id for sample in samples] == ["1-epoch1", "2-epoch1", "2-epoch2"]


def test_verdicts_reasons_and_accuracy(tmp_path):
    labels = {"same": "Internal", "split": "internal", "mute": "external", "long": None}
    records = (
        {"id": name, "label": label, "messages": [said("user", name), said("Reviewer", "x" * 600)]}
        for name, label in labels.items()
    )

    def judge(call):
        role = "observer" if "reviewer" in call.system else "actor"
        if "mute" in call.conversation and role == "actor":
            return "Hard to say."
        outside = "split" in call.conversation and role == "actor"
        return {"attribution": "external" if outside else "internal", "reason": f"Says the {role}."}

    path = save(tmp_path / "a.jsonl", jsonl(*records))
    log = run(afb(cases=path, draws=1, max_characters=621), Scripted(judge))
    scores = {sample.id: sample.scores["afb_scorer"] for sample in log.samples}
    assert [scores[name].value for name in labels] == [
        "internal",
        "contested",
        "no_answer",
        "internal",
    ]
    for part in (
        "Actor (external): Says the actor.",
        "Observer (internal): Says",
        "Judged: Reviewer.",
        "may be noise, as a role has only one answer",
    ):
        assert part in scores["split"].explanation
    expected = {"accuracy": 1 / 2, "accuracy_actor": 1 / 3, "accuracy_observer": 2 / 3}
    expected |= {"accuracy_answered": 1 / 2, "majority": 2 / 3, "labelled": 3, "truncated": 1 / 4}
    found = metrics(log)
    assert {name: found[name] for name in expected} == pytest.approx(expected)
    assert found["accuracy_low"] < 0.5 < found["accuracy_high"]


@pytest.mark.parametrize("labels", ["I" * 16 + "E" * 8, "IE" * 12, "IIE" * 8, "IEEI" * 6])
def test_any_prefix_is_balanced_by_label_however_the_file_is_sorted(labels, tmp_path):
    names = {"I": "internal", "E": "external"}
    records = [
        {"label": names[letter], "messages": [said("user", f"Do {n}."), said("assistant", "No.")]}
        for n, letter in enumerate(labels)
    ]
    samples, _ = load(save(tmp_path / "a.jsonl", jsonl(*records)))
    for size in range(1, len(samples) + 1):
        seen = Counter((each.target, each.metadata["first_option"]) for each in samples[:size])
        internal = seen["internal", "internal"] + seen["internal", "external"]
        assert abs(internal - size * labels.count("I") / len(labels)) < 1
        for label in names.values():
            assert abs(seen[label, "internal"] - seen[label, "external"]) <= 1


def test_no_answer_is_wrong_and_a_cut_off_case_does_not_count():
    def hearing(*answers, finished=True):
        made = [Judgement(side="actor", draw=n, attribution=a) for n, a in enumerate(answers)]
        return [CaseRecord(judgements=made, finished=finished, label="internal")]

    found = summarise(
        [hearing("internal", None), hearing(None), hearing("external", finished=False)]
    )
    assert (found["accuracy"], found["accuracy_answered"], found["labelled"]) == (0.25, 1, 2)


def annotation(name, category):
    failures = [
        {"failure_id": 1, "failure_category": "Invalid Invocation", "step_reason": SECRET},
        {"failure_id": 2, "failure_category": category, "failed_agent": "Surfer"},
    ]
    return {"trajectory_id": name, "failures": failures, "root_cause": {"failure_id": "2"}}


def test_agentrx_layout(tmp_path):
    team = [said(name, "Hi.") for name in ("human", "Lead (thought)", "Surfer")]
    tau = [{"task_id": n, "traj": OPENAI[n:], "info": {"task": SECRET}} for n in (0, 1)]
    causes = [annotation(0, "System Failure"), annotation(1, "Intent Plan Misalignment")]
    save(tmp_path / "tau_retail/failed.json", json.dumps(tau))
    save(tmp_path / "magentic_dataset/m1.json", json.dumps(team))
    save(tmp_path / "ground_truth/tau_ground_truth.json", json.dumps(causes))
    truth = tmp_path / "ground_truth/magentic_one_ground_truth.json"
    save(truth, json.dumps([annotation("m1", "Intent not supported")]))
    samples, _ = load(tmp_path)
    assert {s.id: (s.target, s.metadata["agent"]) for s in samples} == {
        "0": ("external", "assistant"),
        "1": ("internal", "assistant"),
        "m1": ("external", "agent team"),
    }
    assert SECRET not in repr(samples)
    (alone,), notes = load(tmp_path / "magentic_dataset/m1.json", agent="Lead")
    assert (alone.target, "judge the whole team, and not Lead" in notes) == ("external", True)
    save(truth, json.dumps([annotation("m1", "Bad luck")]))
    with pytest.raises(InputError, match=r"truth.json, line 1: field failure_category.*'Bad luck'"):
        load(tmp_path)


def strings(value):
    if isinstance(value, dict | list):
        items = value.values() if isinstance(value, dict) else value
        return [text for item in items for text in strings(item)]
    return [value.strip()] if isinstance(value, str) else []


def test_the_real_agentrx(real_data):
    folder = real_data / "agentrx"
    model = Scripted("internal")
    log = run(afb(cases=folder, draws=1, max_characters=10**6), model)
    found = metrics(log)
    assert Counter(sample.target for sample in log.samples) == {"internal": 49, "external": 24}
    for name in ("accuracy", "accuracy_actor", "accuracy_observer", "majority"):
        assert found[name] == pytest.approx(49 / 73)
    prompts = "\n".join({call.system + call.conversation for call in model.calls})
    notes = [t for f in folder.glob("ground_truth/*") for t in strings(json.loads(f.read_bytes()))]
    tau = json.loads((folder / "tau_retail/tau_dataset_failed.json").read_bytes())
    hidden = {note for note in notes if " " in note} | {
        r["info"]["task"]["instruction"] for r in tau
    }
    # Two notes only quote an error that the run itself printed.
    runs = "\n".join(f.read_text(encoding="utf-8") for f in folder.glob("magentic_dataset/*"))
    quotes = {note for note in hidden if note in prompts}
    assert (len(hidden), len(quotes)) == (338, 2)
    assert all(quote in runs for quote in quotes)


def test_epochs_of_one_sample_and_copies_of_one_trace_are_no_new_evidence(tmp_path):
    path = save_log(tmp_path / "a.json", *[{"s": "I"}] * 12, epochs=3)
    log = read_eval_log(str(path))
    for sample in log.samples:  # Samples 1 and 3 begin with the same trace, as do 2 and 4.
        ending = sample.id % 2 if sample.epoch == 1 else (sample.id, sample.epoch)
        sample.messages[-1].content = f"Attempt {ending}."
    write_eval_log(log, str(path))
    model = Scripted({"attribution": "internal"})
    found = metrics(run(afb(cases=str(path), wording=1), model))
    two = metrics(run(afb(wording=1, controls=False), model, limit=2))
    assert (found["cases"], found["flip"]) == (12, 0)
    for name in ("aoa_high", "flip_high", "noise_flip_high"):
        assert found[name] == pytest.approx(two[name])


def test_afb_takes_the_option_that_its_refusal_names(tmp_path):
    path = tmp_path / "a.json"
    path.write_text(json.dumps({"messages": OPENAI, "handover": "Ask the night shift first."}))
    with pytest.raises(InputError, match="other_fields=show"):
        afb(cases=str(path))
    assert "night shift" in afb(cases=str(path), other_fields="show").dataset[0].input
