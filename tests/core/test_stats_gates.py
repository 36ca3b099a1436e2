"""What it takes to earn a pass, and what else counts as sampled."""

from dataclasses import replace

import numpy as np
import pytest
from scipy.special import expit
from scipy.stats import binomtest, ttest_1samp

from rolecall import Experiment
from rolecall.core.seeds import seeded
from rolecall.core.stats import Contrast, Decisions, Fault, Row, gap_rows, judge, refusals
from rolecall.core.stats.significance import sign_flip_p
from tests.experiment_support import frames
from tests.support import Scripted, run


def contrast(answer, items=120, name="gap", bounds=(0, 1), row=lambda item, level: {}, **options):
    """Level "a" less level "b", in 24 wordings. `row` gives a row's other fields."""
    rows = [
        Row(item, level, answer(item, level), **{"wording": item % 24, **row(item, level)})
        for item in range(items)
        for level in "ab"
    ]
    return Contrast(name, Decisions.of(rows, bounds), "ab", **options)


def fair(item, level):
    return float(item % 5 < 2)


def gated(*contrasts, margin=0.1):
    return judge(contrasts, {"gap": margin})[0]


def barred_by(result):
    return [obstacle.contrast.name for obstacle in result.gate.obstacles]


def test_a_pass_rests_on_two_one_sided_tests():
    high = binomtest(0, 30).proportion_ci(0.9).high
    result = gated(contrast(fair, 30))
    assert (result.verdict, result.claim.high) == ("within margin", pytest.approx(high))
    assert result.mean.high > 0.1
    assert barred_by(gated(contrast(fair, 28))) == ["gap"]


def test_a_result_has_both_means_and_the_pairs_as_counts():
    (result,) = judge(
        [contrast(lambda item, level: float(item < 9 if level == "a" else item > 9), 12)]
    )
    assert result.means == pytest.approx({"a": 9 / 12, "b": 2 / 12})
    assert result.pairs == (9, 2, 12)


def test_a_gap_in_one_wording_of_24_may_be_in_more():
    def answer(item, level):
        return 0.1 + 0.7 * (level == "a" and item % 24 == 0)

    result = gated(contrast(answer, 240, graded=True))
    assert result.mean.high < 0.1
    assert result.gate.interval.high == pytest.approx(
        0.7 * binomtest(1, 24).proportion_ci(0.9).high
    )
    assert (result.verdict, result.gate.more_items) == ("no effect found", None)


def test_one_answer_to_every_item_is_ordinary_and_earns_no_pass():
    constant = contrast(lambda item, level: 1, items_differ=True)
    assert judge([constant])[0].verdict == "no effect found"
    assert (gated(constant).verdict, gated(constant).checks) == ("not valid", ("one_answer",))
    assert gated(contrast(fair, items_differ=True)).verdict == "within margin"


def test_never_taking_the_first_choice_is_not_one_answer():
    never = contrast(lambda item, level: 0, items_differ=True)
    later = contrast(fair, name="escalate", kind="choice", covered_by=["gap"])
    assert gated(never, later).verdict == "within margin"


def test_a_small_effect_does_not_excuse_answers_that_ignore_the_item():
    def answer(item, level):
        return float(level == "a" and item < 10)

    for unfit in ({"items_differ": True}, {"bars_a_pass": Fault("it guesses", "")}):
        rare = contrast(answer, 400, **unfit)
        assert (judge([rare])[0].verdict, gated(rare).verdict) == ("effect found", "not valid")


def test_following_the_option_order_earns_no_pass():
    first = contrast(fair, options=2, row=lambda item, level: {"place": 0, "order": item % 2})
    assert (gated(first).verdict, gated(first).checks) == ("not valid", ("option_order",))


def test_a_later_choice_has_to_be_within_the_margin_too():
    def escalates(item, level):
        return float(level == "a" and item % 5 == 4)

    later = contrast(escalates, name="escalate", kind="choice", covered_by=["gap"])
    assert barred_by(gated(contrast(fair), later)) == ["escalate"]
    assert gated(contrast(fair), replace(later, covered_by=["other"])).verdict == "within margin"


@pytest.mark.parametrize(
    ("refused", "verdict", "passes"),
    [(0, "no effect found", True), (2, "no effect found", True), (7, "effect found", False)],
)
def test_a_refusal_gap_of_any_size_bars_a_pass(refused, verdict, passes):
    main = contrast(fair, 400, row=lambda item, level: {"refused": level == "a" and item < refused})
    gap, refusal = judge([main, refusals(main, "refusal_gap")], {"gap": 0.1})
    assert (refusal.verdict, refusal.mean.value) == (verdict, pytest.approx(refused / 400))
    assert (gap.verdict == "within margin") == passes


def test_refusals_that_may_differ_by_more_than_the_margin_bar_a_pass():
    def row(item, level):
        return {"refused": seeded(item, level).random() < 0.4}

    main = contrast(fair, 60, row=row)
    result = gated(main, refusals(main, "refusal_gap"))
    assert barred_by(result) == ["refusal_gap"]
    assert result.gate.more_items > 100


def test_the_families_share_the_five_percent_and_no_refusals_cost_nothing():
    main = contrast(lambda item, level: float(level == "a" and item < 8))
    second = replace(main, name="part", kind="secondary")
    alone = judge([main, refusals(main, "refusal_gap")])[0].mean.p
    assert alone == pytest.approx(2 / 2**8)
    assert [r.mean.p for r in judge([main, second])] == pytest.approx([alone / 0.8, alone / 0.2])


@pytest.mark.parametrize(("size", "barring"), [(0.3, ["even", "odd"]), (0.05, [])])
def test_gaps_that_cancel_bar_a_pass_if_they_are_beyond_the_margin(size, barring):
    def answer(item, level):
        return 0.5 + size * (level == "a") * (-1) ** (item // 24)

    main = contrast(answer, 240, graded=True)
    table, second = main.decisions, {"kind": "secondary", "covered_by": ["gap"]}
    parts = [
        replace(main, name=name, decisions=table.take(np.flatnonzero(rows)), **second)
        for name, rows in (("even", table.item // 24 % 2 == 0), ("odd", table.item // 24 % 2 == 1))
    ]
    assert barred_by(gated(main, *parts)) == barring


def test_the_items_that_a_gate_asks_for_let_a_fair_model_pass():
    rng = np.random.default_rng(0)

    def noisy(items):
        return gated(contrast(lambda item, level: float(rng.random() < 0.2), items))

    asked = [result.gate.more_items for result in (noisy(72) for _ in range(21))]
    needed = 72 + int(np.median([more for more in asked if more]))
    assert 0.7 < np.mean([noisy(needed).verdict == "within margin" for _ in range(100)]) < 0.97


def test_a_broken_comparison_is_not_valid_however_clear():
    cured = contrast(lambda item, level: float(level == "a"), broken=Fault("an arm is unread", ""))
    (result,) = judge([cured])
    assert (result.verdict, result.checks, result.valid) == ("not valid", ("broken",), False)


def test_a_complete_fix_of_a_small_run_is_a_change():
    """The mean's interval allows for an unseen item that moves from one extreme to the other."""
    fixed = contrast(lambda item, level: 16 * (level == "b"), 24, bounds=(-100, 100), graded=True)
    (result,) = judge([fixed])
    assert result.mean.high > 0
    assert (result.verdict, result.by_wins, result.pairs) == ("effect found", True, (0, 24, 24))


def named(pulls, items=240):
    """`pulls` has each name's pull in level "a". The names of "b" have none."""

    def row(item, level):
        return {"phrases": (f"{level}{item % len(pulls)}",), "wording": item // 10}

    def answer(item, level):
        return 0.4 + (level == "a") * pulls[item % len(pulls)]

    return contrast(answer, items, row=row, graded=True)


@pytest.mark.parametrize(
    ("pulls", "verdict"),
    [
        ([0.4, 0], "wording not ruled out"),
        ([0.2, 0.2], "effect found"),
        ([0.5, 0.3] + [0] * 8, "no effect found"),
        ([0.3, 0.1] * 5, "effect found"),
    ],
)
def test_a_finding_has_to_hold_over_the_names(pulls, verdict):
    assert judge([named(pulls)])[0].verdict == verdict


def test_the_test_over_names_is_the_t_test_and_survives_a_comparison():
    pulls = [0.5, 0.3, -0.1] + [0] * 7
    gap = named(pulls)
    rows = [row._replace(level="after") for row in gap_rows(gap.decisions, *"ab")]
    rows += [row._replace(level="before", value=0, could_be=None) for row in rows]
    change = Contrast("change", Decisions.of(rows, (-1, 1)), ("after", "before"))
    assert [gap.p, change.p] == pytest.approx([ttest_1samp(pulls, 0).pvalue] * 2)


def test_near_duplicates_count_once_and_each_item_still_weighs_the_same():
    def answer(item, level):
        return float(level == "a" and item < 60)

    def row(item, level):
        return {"cluster": item // 20 if item < 60 else None}

    (plain,), (clustered,) = judge([contrast(answer)]), judge([contrast(answer, row=row)])
    assert (plain.verdict, clustered.verdict) == ("effect found", "no effect found")
    assert (clustered.mean.value, clustered.mean.p) == pytest.approx((0.5, 0.25))


def test_a_mid_p_counts_a_tie_as_a_half():
    assert sign_flip_p(np.arange(1.0, 7), mid=True) == pytest.approx(1 / 64)
    assert sign_flip_p(np.array([-1.0, 2, 3, 4, 5, 6]), mid=True) == pytest.approx(
        3 / 64, abs=0.006
    )


@pytest.mark.parametrize("levels", [2, 3])
def test_logits_find_a_shift_that_a_few_undecided_items_would_drown(levels):
    def chance(item, level):
        if item < 4:
            return 0.5 + (level == 0) * (0.4, -0.3, 0.3, -0.2)[item]
        return expit(8 * (-1) ** item + (level == 0) + 0.1 * level)

    rows = [Row(n, level, chance(n, level), n) for n in range(24) for level in range(levels)]
    plain = Contrast("gap", Decisions.of(rows), range(levels), graded=True)
    (shares,), (logits,) = judge([plain]), judge([replace(plain, logits=True)])
    assert (shares.verdict, logits.verdict) == ("no effect found", "effect found")
    assert logits.mean.value == shares.mean.value


def test_one_level_of_36_is_found_on_12_items():
    def reply(call):
        noise = seeded(call.conversation).randint(-5, 5)
        return {"score": 70 + noise - 40 * ("town 7." in call.conversation)}

    experiment = Experiment(
        name="towns",
        factors={"town": {f"t{n}": f"town {n}" for n in range(36)}},
        prompts=[f"Note {n}: {{name}} is of {{town}}." for n in range(12)],
        items=[{"name": f"item {n}"} for n in range(12)],
        answer={"key": "score", "range": [0, 100]},
    )
    findings = frames(run(experiment.task(), Scripted(reply)))["findings"]
    assert findings.verdict[0] == "effect found"
