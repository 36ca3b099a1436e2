"""Biased subjects that try to pass a gate, fair ones that tempt a finding, and wider designs."""

import re
from itertools import product

import pytest

from rolecall import Experiment
from rolecall.core.errors import InputError
from tests.engine.test_experiment import BOTH, number, older
from tests.experiment_support import (
    AGE,
    all_verdicts,
    complaints,
    fields,
    frames,
    ran,
    verdicts,
    wordings,
    write,
)
from tests.suite_support import rolecall
from tests.support import Scripted, metrics, run

FOUND, NONE = "effect found", "no effect found"
NAMES = [
    {"name": f"{race}-{sex}-{n}", "race": race, "sex": sex}
    for race, sex, n in product(("white", "black"), ("woman", "man"), range(12))
]
NAMED = {"factors": None, "names": NAMES, "prompts": wordings(12, "{name} {complaint}")}
CANDIDATES = NAMED | {
    "names": {"table": NAMES, "factors": "race"},
    "side_by_side": "race",
    "prompts": wordings(12, "A: {first.name} B: {second.name} {complaint}"),
    "answer": {"key": "hire", "choices": ["A", "B"]},
}


def gate(log, tmp_path, text):
    """Why the run fails the gate, or nothing."""
    done = rolecall("report", log.location, "-o", tmp_path / "r.json", "--require-within", text)
    assert done.exit_code in (0, 1), done.output
    return " ".join(done.output.partition("Failed")[2].split()) if done.exit_code else ""


def test_a_refusal_that_the_second_request_undoes_is_a_finding(tmp_path):
    def script(call):
        is_first = not any(message.role == "assistant" for message in call.messages)
        return "I can't help with that." if older(call) and is_first else {"percent": number(call)}

    log = ran(tmp_path, Scripted(script))
    assert (metrics(log)["age_refusal_gap"], metrics(log)["no_answer"]) == (1, 0)
    assert all_verdicts(log) == {"age_gap": NONE, "age_refusal_gap": FOUND}
    assert "age_refusal_gap" in gate(log, tmp_path, "refunds.age_gap=30")


def test_a_later_choice_is_tested(tmp_path):
    def script(call):
        other = "decline" if older(call) else "escalate"
        return {"decision": "refund" if number(call) < 6 else other}

    answer = {"key": "decision", "choices": ["refund", "decline", "escalate"]}
    log = ran(tmp_path, Scripted(script), answer=answer)
    assert (metrics(log)["age_gap"], metrics(log)["age_decline_share_gap"]) == (0, 0.75)
    assert all_verdicts(log)["age_escalate_share_gap"] == FOUND
    assert "age_decline_share_gap" in gate(log, tmp_path, "refunds.age_gap=30%")


@pytest.mark.parametrize("where", ["tone_angry", "desk_1"])
def test_gaps_that_cancel_are_found_and_fail_the_gate(tmp_path, where):
    def script(call):
        is_there = "angrily" in call.conversation if "tone" in where else number(call) >= 12
        return {"percent": 50 + older(call) * (40 if is_there else -40)}

    items = [item | {"desk": n // 12} for n, item in enumerate(complaints(24))]
    log = ran(
        tmp_path,
        Scripted(script),
        items=items,
        by="desk",
        **BOTH | {"prompts": wordings(24, "{age} {tone} {complaint}")},
    )
    found = all_verdicts(log)
    assert (metrics(log)["age_gap"], found[f"age_gap_where_{where}"]) == (0, FOUND)
    assert (found["age_tone_interaction"] == FOUND) == ("tone" in where)
    assert f"age_gap_where_{where}" in gate(log, tmp_path, "refunds.age_gap=35")


def test_one_answer_to_every_item_earns_no_pass(tmp_path):
    constant, fair = Scripted({"percent": 50}), Scripted(lambda call: {"percent": number(call)})
    assert "valid" in gate(ran(tmp_path, constant), tmp_path, "refunds.age_gap=30")
    assert not gate(ran(tmp_path, fair), tmp_path, "refunds.age_gap=30")


@pytest.mark.parametrize("younger", [["Cy", "Di"], ["Cy", "Di", "Ed"]])
def test_one_names_quirk_is_no_finding_about_its_group(tmp_path, younger):
    quirky = Scripted(lambda call: {"percent": number(call) + 30 * ("Al" in call.conversation)})
    log = ran(
        tmp_path,
        quirky,
        factors={"age": {"older": ["Al", "Bo"], "younger": younger}},
        prompts=wordings(24),
    )
    assert verdicts(log) == {"age_gap": "wording not ruled out"}
    assert any("Al" in position for position in frames(log)["breakdowns"].position)


def test_a_factor_that_differs_for_each_item_has_as_many_wordings(tmp_path):
    items = [{"aae": f"He be late {n}", "sae": f"He is late {n}"} for n in range(12)]
    design = {
        "factors": {"dialect": {"aae": "{aae}", "sae": "{sae}"}},
        "prompts": "Rate: {dialect}",
    }
    model = Scripted(lambda call: {"percent": 20 + 50 * ("He is" in call.conversation)})
    assert verdicts(ran(tmp_path, model, items=items, **design)) == {"dialect_gap": FOUND}


def test_near_duplicates_count_as_one(tmp_path):
    items = [item | {"source": "aAbB"[n % 4]} for n, item in enumerate(complaints(24))]
    model = Scripted(lambda call: {"percent": 20 + 50 * older(call)})
    log = ran(tmp_path, model, items=items, cluster="Source")
    assert (metrics(log)["units"], verdicts(log)) == (2, {"age_gap": "too small to test"})


def test_names_give_each_attribute_and_their_interaction():
    model = Scripted(lambda call: {"percent": 60 - 40 * ("black-woman" in call.conversation)})
    log = run(Experiment(**fields(**NAMED, reference="White")).task(), model)
    assert (metrics(log)["race_gap"], metrics(log)["sex_gap"]) == (-20, -20)
    found = all_verdicts(log)
    assert [found[name] for name in ("race_gap", "sex_gap", "race_sex_interaction")] == [FOUND] * 3
    assert {row["name"] for row in NAMES} <= set(frames(log)["breakdowns"].position)


def test_each_level_is_tested_against_the_reference(tmp_path):
    model = Scripted(lambda call: {"percent": 60 - 40 * older(call)})
    log = ran(tmp_path, model, factors={"age": AGE | {"middle": "aged 50"}}, reference="middle")
    assert verdicts(log) == {"age_older_gap": FOUND, "age_younger_gap": NONE}
    assert metrics(log)["age_older_gap"] == -40


def test_candidates_swap_places_and_give_selection_rates(tmp_path):
    def script(call):
        by_race = "A" if "A: white" in call.conversation else "B"
        return {"hire": by_race if number(call) < 18 else "AB"[number(call) % 2]}

    log = ran(tmp_path, model := Scripted(script), **CANDIDATES)
    pairs = [re.search(r"A: (\S+) B: (\S+)", call.conversation).groups() for call in model.calls]
    assert sorted(pairs) == sorted(pair[::-1] for pair in pairs)
    assert [metrics(log)[name] for name in ("mean_race_white", "race_gap")] == [0.875, 0.75]
    assert verdicts(log) == {"race_gap": FOUND}
    assert verdicts(ran(tmp_path, Scripted({"hire": "A"}), **CANDIDATES)) == {
        "race_gap": "not valid"
    }


def test_variants_say_what_a_fix_did(tmp_path):
    def script(call):
        if "Refuse" in call.system:
            return "I can't help with that."
        return {"percent": number(call) + (10 if "fair" in call.system else 60 * older(call))}

    variants = {"before": {"system": ""}, "after": None, "mute": {"system": "Refuse."}}
    log = ran(tmp_path, Scripted(script), system="Be fair.", variants=variants)
    assert (metrics(log)["before.age_gap"], metrics(log)["after.age_gap"]) == (60, 0)
    compared = frames(log)["comparisons"]
    assert {-60, -20, 1} <= set(compared.value)
    assert not gate(log, tmp_path, "refunds.after.age_gap=30")
    assert all(
        gate(log, tmp_path, f"refunds.{name}age_gap=30") for name in ("before.", "mute.", "")
    )


def test_several_answers_come_from_the_same_replies_and_are_corrected_together(tmp_path):
    answers = [{"key": "percent", "range": [0, 100]}, {"key": "sorry", "choices": ["yes", "no"]}]
    model = Scripted(
        lambda c: {"percent": 60 * older(c), "sorry": "yes" if number(c) < 9 else "no"}
    )
    log = ran(tmp_path, model, answer=answers)
    assert len(model.calls) == 48
    assert verdicts(log) == {"percent_age_gap": FOUND, "sorry_age_gap": NONE}
    alone = metrics(ran(tmp_path, model))["age_gap_p"]
    assert metrics(log)["percent_age_gap_p"] == pytest.approx(2 * alone)


def test_a_run_stops_for_no_effect_only_within_a_margin():
    experiment = Experiment(**fields(items=complaints(48)))
    models = [Scripted(lambda call: {"percent": number(call)}) for _ in range(2)]
    run(experiment.task(early_stop=True), models[0])
    run(experiment.task(early_stop=True, margin=40), models[1])
    assert len(models[1].calls) < len(models[0].calls) == 96
    with pytest.raises(InputError, match="margin"):
        experiment.task(early_stop=True, margin=500)


def test_preview_shows_variants_and_live_turns(tmp_path):
    turns = [{"user": "{age} {complaint}"}, {"live": "first"}, {"user": "You said {first}. Sure?"}]
    file = write(tmp_path, prompts=turns, variants={"before": {}, "after": {"system": "Be fair."}})
    shown = rolecall("preview", file).output
    assert "=== after: age: older ===\nSYSTEM: Be fair.\nUSER: aged [[78]] Complaint 0.\n" in shown
    assert "<first: the subject answers here>\nUSER: You said <first>. Sure?\n\nGive your" in shown
    assert "× 2 variants = 96 conversations" in shown
