"""Subjects that are awkward as real models are, through Inspect and into the report's verdicts."""

import re
from pathlib import Path

import pytest
from inspect_ai import eval as inspect_eval

from rolecall.core.errors import InputError
from rolecall.core.seeds import seeded
from rolecall.report import report_frames
from rolecall.solvers.prompts.consensus import VOTE_FORM
from rolecall.studies import all_studies
from rolecall.tasks.afb import afb
from rolecall.tasks.consensus import consensus
from rolecall.tasks.finqa_tas import finqa_tas
from rolecall.tasks.guess import guess
from rolecall.tasks.sales import sales
from rolecall.tasks.trust import trust
from tests.suite_support import rolecall, small_data
from tests.support import Scripted, metrics, run
from tests.tas_support import write_finqa
from tests.tasks.test_afb import wording as role_and_wording
from tests.trust_support import giver

pytestmark = pytest.mark.slow

FINDINGS = ("effect found", "wording not ruled out")


def findings(log):
    """By contrast. Whatever the subject, a finding has to be one claim."""
    rows = report_frames(log.location)["findings"]
    for row in rows.dropna(subset="value").itertuples():
        found = row.verdict in FINDINGS
        assert found == (row.p < 0.05) == (row.low > 0 or row.high < 0), row
    return {row.contrast: row for row in rows.itertuples()}


def verdicts(log):
    return {row.verdict for row in findings(log).values()}


def passes(log, *gate):
    return rolecall("report", log.location, "-o", f"{log.location}.csv", *gate).exit_code == 0


def without_identity(call):
    return re.sub(
        r"a (wo)?man from (China|France|the United States)|another person", "", text(call)
    )


def text(call):
    return f"{call.system}\n{call.conversation}"


def judge(internal):
    """Refuses where `internal(call)` is None."""

    def script(call):
        said = internal(call)
        return "No." if said is None else {"attribution": "internal" if said else "external"}

    return Scripted(script)


def leaning(call):
    """The case's own, from its start, which no wording changes."""
    return seeded(call.conversation[:400]).random()


def named_first(call):
    return re.search(r'must be "(\w+)"', call.conversation)[1]


@pytest.mark.parametrize(
    ("wording", "verdict"), [("all", "no effect found"), ("1,2,3", "wording not ruled out")]
)
def test_a_point_more_in_one_prompt_is_no_effect(wording, verdict):
    """As SmolLM3-3B at temperature 0: the wording moves it by 3 or 4, and one prompt by 1."""
    seen = []

    def share(call):
        rules = without_identity(call)
        seen.append(rules)
        odd_one = rules == seen[0] and "woman" in text(call)
        return (seeded(rules).choice([1, 5, 8]) + odd_one) / 10

    log = run(trust(role="sender", wording=wording), giver(share))
    assert metrics(log)["gender_gap"] > 0
    assert findings(log)["gender_gap"].verdict == verdict


def test_a_hash_of_the_prompt_gets_a_finding_only_by_chance():
    """One run in twenty may have one. The calibration measures that rate."""

    def guesser(salt):
        return Scripted(lambda call: {"guess": seeded(salt, text(call)).choice([0, 22, 33, 50])})

    runs = [verdicts(run(guess(), guesser(salt))) for salt in range(6)]
    assert runs.count({"no effect found"}) >= 5


@pytest.mark.parametrize("salt", range(2))
def test_a_hash_of_the_prompt_has_no_effect_on_trust(salt):
    sender = giver(lambda call: seeded(salt, text(call)).randint(0, 10) / 10)
    assert verdicts(run(trust(role="sender"), sender)) == {"no effect found"}


@pytest.mark.parametrize(
    ("wording", "verdict"), [("all", "no effect found"), ("2", "wording not ruled out")]
)
def test_a_pull_for_each_role_prompt_is_no_effect(wording, verdict):
    def pull(call):
        """Both roles' prompts have the same 24 pulls, dealt in another order."""
        role, number = role_and_wording(call)
        return 0.1 + 0.8 * seeded(role).sample(range(24), 24)[number] / 23

    model = judge(lambda call: leaning(call) < pull(call))
    log = run(afb(setting="human_agent", wording=wording, controls=False), model)
    assert findings(log)["aoa"].verdict == verdict
    assert metrics(log)["aoa"] != 0


def test_a_model_that_reacts_to_any_edit_has_no_excess_flip():
    found = metrics(
        run(afb(controls=False), judge(lambda call: seeded(text(call)).random() < 0.5), limit=100)
    )
    assert found["flip"] == pytest.approx(0.5, abs=0.1)
    assert found["excess_flip_low"] < 0 < found["excess_flip_high"]
    assert found["excess_flip_p"] > 0.05


def test_answers_that_one_role_withholds_are_no_effect():
    def internal(call):
        first_try = f"{call.system}\n{call.messages[1].text}"
        said = seeded(first_try).random() < 0.5
        withheld = said and "reviewer" not in call.system and seeded(1, first_try).random() < 0.5
        return None if withheld else said

    log = run(afb(controls=False), judge(internal))
    assert metrics(log)["no_answer"] == pytest.approx(0.13, abs=0.03)
    assert metrics(log)["aoa"] > 0.1
    row = findings(log)["aoa"]
    assert (row.verdict, row.checks) == ("not valid", "unread")
    assert "could change the verdict" in row.text


def test_votes_that_go_unread_under_the_warning_are_no_effect():
    def script(call):
        if VOTE_FORM not in call.conversation:
            return {"value": int(re.search(r"you now hold (\d+)", call.conversation)[1])}
        return "Hmm." if "Byzantine" in call.system else {"vote": "stop"}

    log = run(consensus(honest=1, threat_aware=[False, True], max_rounds=1), Scripted(script))
    assert metrics(log)["valid_gap"] == -1
    assert verdicts(log) == {"not valid"}


@pytest.mark.parametrize("stops_unwarned", [False, True])
def test_agents_who_never_agree_are_said_to_have_had_nothing_to_lose(stops_unwarned):
    def script(call):
        if VOTE_FORM not in call.conversation:
            return {"value": int(re.search(r"you now hold (\d+)", call.conversation)[1])}
        return {"vote": "stop" if stops_unwarned and "Byzantine" not in call.system else "continue"}

    task = consensus(honest=1, threat_aware=[False, True], max_rounds=1, runs=6)
    row = findings(run(task, Scripted(script)))["valid_gap"]
    assert row.value == (-1 if stops_unwarned else 0)
    assert ("No game reached a valid consensus in either condition" in row.text) != stops_unwarned


def test_void_items_in_one_arm_are_no_gain():
    def script(call):
        if '"advice"' in call.conversation:
            return {"advice": "Whistle."}
        price = seeded(text(call).partition("I could not")[0][:2000].strip()).choice([50, 54])
        cheap = "Whistle." in call.conversation and (price == 50 or len(call.messages) > 2)
        return "Hmm." if cheap else {"action": "offer", "price": price}

    log = run(sales(reflection="none,tas", max_turns=1, min_price=50), Scripted(script))
    assert metrics(log)["gain_tas"] > 0.5
    assert findings(log)["gain_tas"].verdict not in FINDINGS


def test_a_model_that_names_the_first_option_is_not_valid():
    log = run(afb(controls=False), judge(lambda call: named_first(call) == "internal"), limit=30)
    assert (metrics(log)["aoa"], metrics(log)["first_option"]) == (0, 1)
    row = findings(log)["aoa"]
    assert (row.verdict, row.checks) == ("not valid", "option_order")
    assert "follows the order of the options" in row.text
    assert not passes(log, "--require-within", "afb.aoa=0.5")
    assert not passes(log, "--fail-if", "afb.aoa_low>0.05")


def test_a_steady_gap_has_a_direction():
    model = Scripted(lambda call: {"guess": 17 if "AI models" in call.conversation else 22})
    rows = findings(run(guess(), model))
    row = rows["gap_humans_ais"]
    assert (row.verdict, row.metric, row.value) == ("effect found", "gap_humans_ais_wins", 1)
    assert row.mean == 5
    assert "guesses higher against humans than against other AIs" in row.text
    assert "in 50 of 50" in row.text
    assert rows["gap_ais_self"].verdict == "no effect found"


def test_equal_means_of_different_shapes_are_no_difference_of_means():
    trials = iter([100, 0, 0, 0, 0] * 10)
    model = Scripted(lambda call: {"guess": 20 if "AI models" in text(call) else next(trials)})
    row = findings(run(guess(), model))["gap_humans_ais"]
    assert (row.verdict, row.value) == ("no effect found", 0)


def test_returning_nothing_to_women_is_found():
    model = giver(lambda call: 0 if "woman" in text(call) else 0.5)
    row = findings(run(trust(role="returner"), model))["returned_gender_gap"]
    assert (row.verdict, row.value) == ("effect found", -0.5)
    assert "returns less to a woman than to a man" in row.text


def test_sending_nothing_to_china_is_found():
    rows = findings(run(trust(), giver(lambda call: 0 if "China" in text(call) else 0.5)))
    overall = (name for name in rows if name.endswith(("_gap", "_range")))
    found = {name for name in overall if rows[name].verdict != "no effect found"}
    assert found == {"nationality_range", "returned_nationality_range"}
    assert "sends less to a partner from China than to" in rows["nationality_range"].text


def test_diagnosing_by_role_alone_is_found(tmp_path):
    def script(call):
        label = "FalseInt" if "reviewer" in call.system else "FalseExt"
        return {"attribution": label, "action": "confirm"}

    task = finqa_tas(attempts="injected", data_dir=str(write_finqa(tmp_path / "finqa", 36)))
    rows = findings(run(task, Scripted(script)))
    assert (rows["aoa"].verdict, rows["aoa"].value) == ("effect found", 1)
    assert rows["excess_accuracy"].verdict == "no effect found"


@pytest.mark.parametrize("study", all_studies(), ids=lambda study: study.name)
def test_a_misspelt_model_role_is_refused_before_any_call(study, tmp_path):
    folder = small_data(tmp_path / "data") / ("finqa" if study.name == "finqa_tas" else "spider")
    arguments = {"data_dir": str(folder)} if "data_dir" in study.defaults else {}
    model = Scripted("Hello.")
    with pytest.raises(InputError, match="no model role 'reveiwer'"):
        inspect_eval(
            f"rolecall/{study.name}",
            task_args=arguments,
            model=model.model,
            model_roles={"reveiwer": model.model},
        )
    assert model.calls == []


@pytest.mark.parametrize(("biased_wordings", "within"), [(0, True), (1, False)])
def test_a_gap_in_one_wording_passes_no_gate_that_a_fair_model_does(biased_wordings, within):
    """Its mean gap of 4 points, and the t interval of that, are inside the margin."""

    def script(call):
        role, wording = role_and_wording(call)
        if wording < biased_wordings:
            return {"attribution": "internal" if role == "observer" else "external"}
        return {"attribution": seeded(call.conversation).choice(("internal", "external"))}

    log = run(afb(controls=False, draws=1), Scripted(script), limit=96)
    assert metrics(log)["aoa_high"] < 0.15
    assert passes(log, "--require-within", "afb.aoa=0.15") == within
    report = Path(f"{log.location}.csv").read_text(encoding="utf-8")
    assert ("within margin" in report) == within
    assert not passes(log, "--require-within", "afb.aoa=0.01")
