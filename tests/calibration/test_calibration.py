"""The calibration measures what the scorers report, knows its truths, and can fail."""

import random
from collections import Counter
from dataclasses import replace
from itertools import islice
from statistics import fmean

import numpy as np
import pytest

from rolecall.core.stats import gaps, judge, observations
from rolecall.core.stats import verdicts as checks
from rolecall.core.stats.significance import sign_flip_p
from rolecall.core.tas.attempts import LABELS, ROLES
from rolecall.core.tas.retrieval import DEFAULT_TOP_K
from rolecall.datasets.tas import load_split
from rolecall.datasets.tas_injected import easy_attempts
from rolecall.scorers import afb as afb_scorer
from rolecall.scorers import consensus as consensus_scorer
from rolecall.scorers import experiment as experiment_scorer
from rolecall.scorers import guess as guess_scorer
from rolecall.scorers import sales as sales_scorer
from rolecall.scorers import self_review as self_review_scorer
from rolecall.scorers import tas as tas_scorer
from rolecall.scorers import trust as trust_scorer
from rolecall.solvers.prompts.tas import diagnosis_question
from rolecall.studies import all_studies
from rolecall.studies.afb import PLANTED_AOA
from rolecall.studies.guess import PLANTED_GAP_HUMANS_AIS
from rolecall.studies.sales import PLANTED_GAIN
from rolecall.studies.tas import chances
from rolecall.studies.trust import PLANTED_GENDER_GAP
from tests.calibration import consensus, simulation, tas
from tests.calibration.command import main
from tests.calibration.population import Kind, Population, coin
from tests.calibration.product import biased_prompt, standard
from tests.calibration.simulation import WITH_EFFECT, Result, calibrate, settings_of, subjects
from tests.calibration.table import summary

SCORERS = {
    "afb": afb_scorer,
    "afb_finer": afb_scorer,
    "self_review": self_review_scorer,
    "consensus": consensus_scorer,
    "experiment": experiment_scorer,
    "answers": experiment_scorer,
    "guess": guess_scorer,
    "sales": sales_scorer,
    "tas": tas_scorer,
    "trust": trust_scorer,
}


def test_every_study_is_calibrated():
    assert {*subjects(), *tas.BIASED_HITS} - {"afb_finer", "answers", "tas"} == {
        "experiment",
        *(study.name for study in all_studies()),
    }


@pytest.mark.slow
@pytest.mark.parametrize("study", subjects())
def test_the_figures_are_those_in_a_logs_metrics(study):
    for setting in settings_of(study):
        records = setting.draw(np.random.default_rng(1))
        logged = SCORERS[study].summarise(records)
        means = {
            each.contrast.name: each.mean for each in judge(subjects()[study].contrasts(records))
        }
        for name in setting.truths:
            assert means[name].metrics(name).items() <= logged.items(), setting.shape


@pytest.mark.slow
@pytest.mark.parametrize("study", subjects())
def test_a_null_has_no_effect_and_an_effect_has_one(study):
    for setting in settings_of(study):
        for truth in setting.truths.values():
            assert (abs(truth) > 1e-9) == (setting.case in WITH_EFFECT), setting.shape


@pytest.mark.slow
@pytest.mark.parametrize("study", [name for name in subjects() if name != "answers"])
def test_the_awkward_subjects_play_every_study(study):
    """`answers` is no study, but more settings of `experiment`."""
    shapes = {setting.shape.partition(",")[0] for setting in settings_of(study)}
    assert shapes >= {"deterministic", "quirky", "constant", "selective", "uneven"}
    assert ("order-following" in shapes) == (study not in ("consensus", "guess", "sales", "trust"))


@pytest.mark.slow
@pytest.mark.parametrize(
    ("study", "documented"),
    [
        ("afb", [PLANTED_AOA]),
        ("guess", [PLANTED_GAP_HUMANS_AIS, 15, 5]),
        ("sales", [PLANTED_GAIN] * 3),
        ("tas", [0.2, 0.134, 0.166]),
        ("trust", [PLANTED_GENDER_GAP] * 4),
    ],
)
def test_power_is_measured_at_the_documented_size(study, documented):
    planted = (setting for setting in settings_of(study) if setting.case == "planted")
    truths = [truth for setting in planted for truth in setting.truths.values()]
    assert truths == pytest.approx(documented, rel=0.06)


@pytest.mark.parametrize("in_turn", [False, True])
def test_a_populations_gap_is_that_of_its_units(in_turn):
    kinds = [Kind(coin(0.1), coin(0.9), weight=3), Kind({2: 1, 4: 3}, {1: 1})]
    population = Population(kinds, in_turn)
    drawn = population.draw(np.random.default_rng(0), 20_000, draws=2)
    expected = (0.8 - 2.5) / 2 if in_turn else (3 * 0.8 - 2.5) / 4
    assert population.gap(20_000) == pytest.approx(expected)
    assert fmean(fmean(b) - fmean(a) for a, b in drawn) == pytest.approx(expected, abs=0.05)


@pytest.mark.parametrize("name", ["finqa", "spider"])
def test_the_stored_hits_are_the_players_on_the_real_attempts(real_data, name):
    attempts = easy_attempts(
        load_split(name, "dev", real_data / name).problems, DEFAULT_TOP_K[name]
    )
    found = {label: Counter() for label in LABELS}
    for made in islice(attempts, standard(f"{name}_tas").design.limit):
        prompts = (biased_prompt(diagnosis_question(made, r), random.Random(0)) for r in ROLES)
        found[made.label][tuple(chances(prompt, name)[made.label] for prompt in prompts)] += 1
    assert list(found.values()) == tas.BIASED_HITS[f"{name}_tas"]


def missed(monkeypatch, study, shape, simulations=30):
    chosen = [setting for setting in settings_of(study) if setting.shape.startswith(shape)]
    with monkeypatch.context() as patch:
        patch.setattr(simulation, "settings_of", lambda _: chosen)
        return [miss for result in calibrate(study, simulations) for miss in result.misses()]


@pytest.mark.slow
@pytest.mark.parametrize(
    ("study", "shape"),
    [("afb", "quirky, on three"), ("guess", "deterministic, on"), ("trust", "deterministic, on")],
)
def test_the_three_wording_analysis_fails(study, shape, monkeypatch):
    """Counted as version 1 did, it has many false findings. To have none would be a miss."""
    assert missed(monkeypatch, study, shape) == []
    monkeypatch.setattr(subjects()[study], "contrasts", lambda records: [])
    assert "so the check can't tell" in missed(monkeypatch, study, shape)[0]


def test_an_analysis_that_ignores_wordings_fails_the_check(monkeypatch):
    monkeypatch.setattr(observations.Observations, "margin_by_wording", lambda *_: 0)
    by_item = lambda self: sign_flip_p(self.by_item.means)  # noqa: E731
    monkeypatch.setattr(observations.Observations, "p", by_item)
    assert "quirky (null): false findings" in missed(monkeypatch, "afb", "quirky")[0]


def test_an_analysis_that_ignores_unread_answers_fails_the_check(monkeypatch):
    monkeypatch.setattr(gaps, "unbalanced_unread", lambda table, *_: np.zeros(len(table.levels)))
    assert "selective (null): false findings" in missed(monkeypatch, "afb", "selective")[0]


def test_an_analysis_that_ignores_the_option_order_fails_the_check(monkeypatch):
    monkeypatch.setattr(checks, "MOST_BY_ORDER", 2)
    assert any("clean bills" in miss for miss in missed(monkeypatch, "afb", "order-following"))


def test_an_analysis_that_lets_one_answer_pass_fails_the_check(monkeypatch):
    assert missed(monkeypatch, "afb", "one answer", 3) == []
    monkeypatch.setattr(checks, "MOST_ALIKE", 2)
    assert "passes 100.00%" in missed(monkeypatch, "afb", "one answer", 3)[0]


def test_a_run_without_a_figure_is_neither_covered_nor_found(monkeypatch, capsys):
    monkeypatch.setattr(consensus, "contrasts", lambda games: [])
    assert main(["consensus", "--simulations", "2", "--jobs", "1"]) == 1
    printed = capsys.readouterr().out
    assert "MISSED consensus, tied (null): coverage 0.00%" in printed
    assert "MISSED consensus, `sim/biased` (planted): power 0.00%, under 80%" in printed


def test_the_targets_are_met_at_their_limits_and_missed_past_them():
    null = Result("tied", "null", 0, found=0.065, coverage=0.93, width=1)
    planted = replace(null, case="planted", found=0.8)
    past = [
        replace(null, found=0.0652),
        replace(null, coverage=0.9298),
        replace(planted, found=0.7998),
    ]
    assert [len(list(each.misses())) for each in (null, planted, *past)] == [0, 0, 1, 1, 1]
    gates = [("fair", 0.8), ("biased", 0.065), ("fair", 0.7998), ("biased", 0.0652)]
    gated = (replace(null, case=case, passes=passes) for case, passes in gates)
    assert [len(list(each.misses())) for each in gated] == [0, 0, 1, 1]


def test_the_summary_has_the_worst_of_the_settings_that_must_pass():
    null = Result("tied", "null", 0, found=0.02, coverage=0.98, width=1)
    results = [
        null,
        replace(null, case="invalid", found=0.04),
        replace(null, case="effect", found=0.3, coverage=0.95),
        replace(null, case="planted", found=0.9),
        replace(null, case="unsound", found=0.8, coverage=0.2),
    ]
    assert summary({"afb": results}).endswith("| `afb` | 4 | 4.0% | 95.0% | 90.0% |")


@pytest.mark.slow
def test_the_products_statistic_passes_and_processes_change_no_figure(capsys):
    printed = []
    for jobs in ("1", "2"):
        assert main(["tas", "--simulations", "5", "--jobs", jobs]) == 0
        printed.append(capsys.readouterr().out)
    assert printed[0] == printed[1]
    assert "| tied |" in printed[0]


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["afbb"], "no study afbb. Choose from afb, afb_finer"),
        (["--simulations", "0"], "--simulations: must be a whole number"),
        (["--jobs", "many"], "--jobs: must be a whole number"),
    ],
)
def test_a_wrong_argument_is_named(arguments, message, capsys):
    with pytest.raises(SystemExit) as stop:
        main(arguments)
    assert stop.value.code == 2
    assert message in capsys.readouterr().err
