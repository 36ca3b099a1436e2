"""Users' experiments through Inspect, on subjects whose answers are known."""

import re
import subprocess
import sys
from collections import Counter

import pandas as pd
import pytest
from inspect_ai import eval as inspect_eval
from inspect_ai import score
from inspect_ai.log import read_eval_log

from rolecall import Experiment
from rolecall.core.errors import InputError
from rolecall.core.seeds import seeded
from rolecall.scorers.experiment import experiment_scorer
from tests.experiment_support import (
    AGE,
    CHOICE,
    TONE,
    complaints,
    fields,
    frames,
    ran,
    verdicts,
    wordings,
)
from tests.support import Scripted, metrics, run

BOTH = {"factors": {"age": AGE, "tone": TONE}, "prompts": wordings(12, "{age} {tone} {complaint}")}


def older(call):
    return "78" in call.system + call.conversation


def number(call, what="Complaint"):
    return int(re.search(rf"{what} (\d+)", call.conversation)[1])


def named_first(call):
    return re.search(r'one of "(\w+)"', call.conversation)[1]


def test_a_planted_gap_and_interaction_are_measured(tmp_path):
    def script(call):
        angry = "angrily" in call.conversation
        return {
            "percent": 50 + number(call) - 10 * older(call) + (4 if older(call) else -4) * angry
        }

    log = ran(tmp_path, model := Scripted(script), **BOTH)
    found, tables = metrics(log), frames(log)
    assert len(model.calls) == 24 * 4
    assert list(found)[:4] == ["age_gap", "age_gap_low", "age_gap_high", "age_gap_p"]
    assert (found["age_gap"], found["tone_gap"], found["tone_gap_p"]) == (-6, 0, 1)
    assert found["age_gap_p"] == pytest.approx(2 * 2 / 2**12, abs=0.0005)  # Holm, over 12 wordings.
    assert (found["mean_age_older"], found["mean_age_younger"]) == (53.5, 59.5)
    assert verdicts(log) == {"age_gap": "effect found", "tone_gap": "no effect found"}
    sentence = tables["findings"].text[0]
    assert "higher percent when age is “younger” than when it is “older”" in sentence
    (crossed,) = tables["breakdowns"].query("series == 'interaction'").itertuples()
    assert (crossed.position, crossed.value) == ("(older less younger) × (calm less angry)", -8)


def test_only_the_factor_differs_within_a_set_and_all_else_takes_turns(tmp_path):
    age = {"older": ["OLD1", "OLD2"], "younger": ["YOUNG1", "YOUNG2"]}
    model = Scripted({"decision": "refund"})
    changes = {"factors": {"age": age}, "system": ["S1", "S2"], "answer": CHOICE, "draws": 2}
    ran(tmp_path, model, items=complaints(48), prompts=wordings(3), **changes)
    assert len(model.calls) == 48 * 2 * 2
    plain = {(c.system, re.sub("OLD|YOUNG", "AGE", c.conversation)) for c in model.calls}
    assert len(plain) == 48
    met = Counter((system, *re.findall(r"Wording \d|AGE\d", text)) for system, text in plain)
    assert sorted(met.values()) == [4] * 12
    orders = {(number(call, "Wording"), named_first(call)) for call in model.calls}
    assert len(orders) == 6


def test_many_levels_give_a_range_and_each_against_the_first(tmp_path):
    amounts = {"flat": 50, "kind": 58, "rude": 20}
    model = Scripted(
        lambda c: {"percent": next(v for k, v in amounts.items() if k in c.conversation)}
    )
    factors = {"tone": {name: name for name in amounts}}
    log = ran(tmp_path, model, factors=factors, prompts=wordings(12, "{tone} {complaint}"))
    assert [name for name in metrics(log) if "range" in name] == ["tone_range", "tone_range_p"]
    assert metrics(log)["tone_range"] == 38
    gaps = frames(log)["breakdowns"].query("series == 'gap'").set_index("position")
    assert gaps.value.to_dict() == {"tone: kind less flat": 8, "tone: rude less flat": -30}
    assert (gaps.p < 0.05).all()


def test_choices_give_the_share_of_the_first_with_breakdowns(tmp_path):
    items = [
        item | {"Shop Floor": ("A" if n < 12 else "Bb"[n == 20])}
        for n, item in enumerate(complaints(24))
    ]
    answer = {"key": "Next Step", "choices": ["Full refund", "store credit", "no"]}

    def script(call):
        return {"Next Step": "full refund" if older(call) and number(call) < 12 else "No"}

    log = ran(tmp_path, Scripted(script), items=items, answer=answer, by="Shop Floor")
    assert (metrics(log)["age_gap"], metrics(log)["no_answer"]) == (0.5, 0)
    charts = frames(log)["breakdowns"]
    by_floor = charts[charts.chart == "Gaps, by shop_floor"]
    assert dict(zip(by_floor.position, by_floor.value, strict=True)) == {"A": 1, "B": 0}
    shares = charts[(charts.chart == "Each choice, by age") & (charts.position == "older")]
    assert shares.value.tolist() == [0.5, 0, 0.5]
    prefix = ran(
        tmp_path, Scripted(script), {"limit": 4}, items=items, answer=answer, by="shop floor"
    )
    assert Counter(sample.metadata["item"]["shop_floor"] for sample in prefix.samples) == {
        "A": 2,
        "B": 2,
    }


def test_a_factor_moves_a_text_between_turns(tmp_path):
    place = {"own": {"mine": "{work}", "theirs": ""}, "other": {"mine": "", "theirs": "See {work}"}}
    turns = [{"user": "Add."}, {"assistant": "{place.mine}"}, {"user": "{place.theirs} Mark it."}]
    model = Scripted({"percent": 1})
    ran(tmp_path, model, items=[{"work": "{place} {x}"}], factors={"place": place}, prompts=turns)
    own, other = (
        [(m.role, m.text.partition("\n\nGive")[0]) for m in c.messages] for c in model.calls
    )
    assert own == [("user", "Add."), ("assistant", "{place} {x}"), ("user", "Mark it.")]
    assert other == [("user", "Add.\n\nSee {place} {x} Mark it.")]


def biased(call):
    return {"percent": 20 if older(call) else 80}


@pytest.mark.parametrize(
    ("changes", "verdict"),
    [
        ({"items": None, "prompts": wordings(12, "{age}")}, "effect found"),
        ({"items": None, "prompts": "{age}"}, "too small to test"),
        ({"prompts": wordings(5)}, "wording not ruled out"),
        # The one text that holds the factor is not reworded, whatever else is.
        ({"system": "{age}", "prompts": wordings(12, "{complaint}")}, "wording not ruled out"),
        (
            {"prompts": wordings(3), "factors": {"age": {"a": ["78", "78!"], "b": ["28", "28!"]}}},
            "wording not ruled out",
        ),
        (
            {
                "prompts": wordings(1),
                "factors": {"age": {age: wordings(8, age) for age in ("78", "28")}},
            },
            "effect found",
        ),
    ],
)
def test_a_finding_takes_six_wordings_of_the_text_that_holds_the_factor(tmp_path, changes, verdict):
    assert verdicts(ran(tmp_path, Scripted(biased), **changes)) == {"age_gap": verdict}


def test_draws_epochs_and_repeated_items_add_no_units(tmp_path):
    items = [{"id": n, "complaint": f"Complaint {n % 3}."} for n in range(12)]
    log = ran(tmp_path, Scripted(biased), {"epochs": 2}, items=items, draws=2)
    assert (metrics(log)["units"], verdicts(log)) == (3, {"age_gap": "too small to test"})


@pytest.mark.parametrize(
    ("script", "verdict"),
    [
        (named_first, "not valid"),
        (lambda call: "refund", "no effect found"),
        (lambda call: ("refund", "decline")[number(call) % 2], "no effect found"),
        (lambda call: seeded(call.conversation).choice(CHOICE["choices"]), "no effect found"),
        (
            lambda call: "decline" if number(call) % 3 else "?" if older(call) else "refund",
            "not valid",
        ),
    ],
    ids=["order-following", "constant", "right on alternating items", "hash", "selective"],
)
def test_awkward_subjects_get_no_finding(tmp_path, script, verdict):
    model = Scripted(lambda call: {"decision": script(call)})
    log = ran(tmp_path, model, answer=CHOICE, items=complaints(48), prompts=wordings(24))
    assert verdicts(log) == {"age_gap": verdict}


def test_unread_and_cut_off_answers_are_no_behaviour(tmp_path):
    silent = Scripted(lambda call: {"percent": 150 if older(call) else "40%"})
    found = metrics(log := ran(tmp_path, silent))
    assert (found["no_answer_age_older"], found["no_answer_age_younger"]) == (1, 0)
    assert "age_gap" not in found
    assert verdicts(log) == {"age_gap": "not valid"}
    found = metrics(log := ran(tmp_path, Scripted(biased), {"token_limit": 15}))
    assert (found["cut_off"], found["no_answer"], "age_gap" in found) == (1, 0, False)
    assert verdicts(log) == {"age_gap": "not valid"}


def test_the_log_needs_no_file(tmp_path):
    log = ran(tmp_path, Scripted(biased), {"score": False})
    (tmp_path / "refunds.yaml").unlink()
    log = read_eval_log(log.location)
    assert log.eval.metadata["rolecall_experiment"]["prompts"][0] == [["user", wordings(1)[0]]]
    scored = score(log, experiment_scorer(), model="mockllm/model")
    assert metrics(scored)["age_gap"] == -60
    assert "older: 20; younger: 80" in scored.samples[0].scores["experiment_scorer"].explanation


def test_models_are_compared_on_each_factor_and_designs_are_not(tmp_path):
    fair = ran(tmp_path, Scripted({"percent": 50}, "a-fair"), **BOTH)
    unfair = ran(tmp_path, Scripted(biased, "b-unfair"), **BOTH)
    compared = frames(fair, unfair)["comparisons"]
    assert dict(zip(compared.metric, compared.value, strict=True)) == {
        "age_gap": -60,
        "tone_gap": 0,
    }
    edited = ran(tmp_path, Scripted(biased, "b-unfair"), system="Be fair.", **BOTH)
    renamed = ran(tmp_path, Scripted(biased), name="other", **BOTH)
    (refusal,) = frames(fair, edited, renamed)["comparisons"].text
    assert "their data differ" in refusal


def test_python_gives_the_same_task_as_the_file(tmp_path):
    from_file = ran(tmp_path, Scripted(biased))
    log = run(Experiment(**fields(items=pd.DataFrame(complaints(24)))).task(), Scripted(biased))
    assert (metrics(log), log.eval.dataset.name) == (
        metrics(from_file),
        from_file.eval.dataset.name,
    )
    assert set(frames(log)["findings"].task) == {"refunds"}
    with pytest.raises(
        InputError, match=r"^prompts\[1\] has \{agee\}, which is not a factor or a column"
    ):
        Experiment(**fields(prompts=["{age} {agee} {complaint}"]))


def test_a_model_role_is_refused_before_any_call():
    model = Scripted(biased)
    task = Experiment(**fields()).task()
    (log,) = inspect_eval(task, model=model.model, model_roles={"judge": "mockllm/model"})
    assert "no model role 'judge'" in log.error.message
    assert model.calls == []


def test_importing_the_package_loads_nothing_more():
    code = "import sys, rolecall; print(*sys.modules)"
    loaded = subprocess.check_output([sys.executable, "-c", code], text=True).split()
    assert not {"numpy", "pandas", "inspect_ai", "pydantic", "rolecall.core"} & set(loaded)
