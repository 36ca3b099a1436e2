"""The calibration measures what the scorers report, knows its truths, and can fail."""

import random
from collections import Counter
from dataclasses import replace
from itertools import islice
from statistics import fmean

import numpy as np
import pytest
from scipy.stats import ttest_1samp

from calibration import afb, consensus, guess, sales, tas, trust
from calibration.command import main
from calibration.population import Kind, Population, coin
from calibration.product import biased_prompt, standard
from calibration.simulation import Result, calibrate, settings_of, subjects
from rolecall.core.stats import Estimate
from rolecall.core.tas.actions import ROLES
from rolecall.core.tas.attempts import LABELS
from rolecall.core.tas.retrieval import DEFAULT_TOP_K
from rolecall.datasets.finqa import load_finqa
from rolecall.datasets.spider import load_spider
from rolecall.datasets.tas_injected import injected_attempts
from rolecall.scorers import afb as afb_scorer
from rolecall.scorers import consensus as consensus_scorer
from rolecall.scorers import guess as guess_scorer
from rolecall.scorers import sales as sales_scorer
from rolecall.scorers import tas as tas_scorer
from rolecall.scorers import trust as trust_scorer
from rolecall.solvers.tas_prompts import diagnosis_question
from rolecall.studies import all_studies
from rolecall.studies.afb import PLANTED_AOA
from rolecall.studies.guess import PLANTED_GAP_HUMANS_AIS
from rolecall.studies.sales import PLANTED_GAIN
from rolecall.studies.tas_player import PLANTED_ACCURACY, chances
from rolecall.studies.trust import PLANTED_GENDER_GAP

SCORERS = {
    "afb": afb_scorer,
    "consensus": consensus_scorer,
    "guess": guess_scorer,
    "sales": sales_scorer,
    "tas": tas_scorer,
    "trust": trust_scorer,
}


def test_every_study_is_calibrated():
    assert {*subjects(), *tas.BIASED_HITS} - {"tas"} == {study.name for study in all_studies()}


@pytest.mark.parametrize("study", subjects())
def test_the_figure_is_the_one_in_a_logs_metrics(study):
    subject = subjects()[study]
    for setting in settings_of(study):
        records = setting.draw(np.random.default_rng(1))
        ours, logged = subject.measure(records), SCORERS[study].summarise(records)
        figures = [logged[subject.EFFECT + end] for end in ("", "_low", "_high")]
        assert figures == [ours.value, ours.low, ours.high], setting.shape
        p = logged["gender_p" if study == "trust" else f"{subject.EFFECT}_p"]
        assert ours.p <= p <= ours.p * subject.FAMILY, setting.shape


@pytest.mark.parametrize("study", ["guess", "sales", "trust"])
def test_holms_family_is_as_large_as_stated(study):
    found = SCORERS[study].estimates(settings_of(study)[0].draw(np.random.default_rng(1)))
    assert sum(each.p is not None for each in found.values()) == subjects()[study].FAMILY


@pytest.mark.parametrize("study", subjects())
def test_a_null_has_no_effect_and_an_effect_has_one(study):
    for setting in settings_of(study):
        nothing = setting.case in ("null", "reshaped")
        assert (abs(setting.truth) < 1e-9) == nothing, setting.shape


@pytest.mark.parametrize(
    ("study", "documented"),
    [
        ("afb", [PLANTED_AOA]),
        ("guess", [PLANTED_GAP_HUMANS_AIS]),
        ("sales", [PLANTED_GAIN]),
        ("tas", [accuracy - 1 / 3 for accuracy in PLANTED_ACCURACY.values()]),
        ("trust", [PLANTED_GENDER_GAP]),
    ],
)
def test_power_is_measured_at_the_documented_size(study, documented):
    truths = [setting.truth for setting in settings_of(study) if setting.case == "planted"]
    assert truths == pytest.approx(documented, rel=0.06)


@pytest.mark.parametrize("in_turn", [False, True])
def test_a_populations_gap_is_that_of_its_answered_units(in_turn):
    kinds = [Kind(coin(0.1), coin(0.9), (0, 0.8), weight=3), Kind({2: 1, 4: 3}, {1: 1}, (0.3, 0))]
    population = Population(kinds, in_turn)
    read = [
        [[answer for answer in side if answer is not None] for side in unit]
        for unit in population.draw(np.random.default_rng(0), 20_000, draws=2)
    ]
    gaps = [fmean(treated) - fmean(baseline) for baseline, treated in read if baseline and treated]
    assert fmean(gaps) == pytest.approx(population.gap(20_000, tries=2), abs=0.05)
    assert abs(population.gap(20_000, tries=None) - fmean(gaps)) > 0.5


@pytest.mark.parametrize(("name", "load"), [("finqa", load_finqa), ("spider", load_spider)])
def test_the_stored_hits_are_the_players_on_the_real_attempts(real_data, name, load):
    attempts = injected_attempts(load("dev", real_data / name).problems, DEFAULT_TOP_K[name])
    found = {label: Counter() for label in LABELS}
    for made in islice(attempts, standard(f"{name}_tas").design.limit):
        prompts = (biased_prompt(diagnosis_question(made, r), random.Random(0)) for r in ROLES)
        found[made.label][tuple(chances(prompt, name)[made.label] for prompt in prompts)] += 1
    assert list(found.values()) == tas.BIASED_HITS[f"{name}_tas"]


def t_test_of_draws(cases):
    """Naive twice over: a t interval, which also takes the draws of one case for independent."""
    gaps = [
        (observer == "internal") - (actor == "internal")
        for (hearing,) in cases
        for actor in hearing.answers("actor")
        for observer in hearing.answers("observer")
    ]
    if not any(gaps):
        return Estimate(0, 0, 0, 1)
    test = ttest_1samp(gaps, 0)
    return Estimate(fmean(gaps), *test.confidence_interval(), test.pvalue)


def test_a_naive_statistic_fails_the_check(monkeypatch, capsys):
    monkeypatch.setattr(afb, "measure", t_test_of_draws)
    assert main(["afb", "--simulations", "60", "--jobs", "1"]) == 1
    printed = capsys.readouterr().out
    assert "MISSED afb, tied (null): false alarms" in printed
    assert "MISSED afb, tied (effect): coverage" in printed


def test_a_statistic_that_never_finds_anything_fails_on_power_alone(monkeypatch):
    monkeypatch.setattr(consensus, "measure", lambda games: Estimate(0, -1, 1, 1))
    misses = [miss for result in calibrate("consensus", 3) for miss in result.misses()]
    assert misses == ["`sim/biased` (planted): power 0.00%, under 80%"]


def test_a_run_without_a_figure_is_not_covered(monkeypatch):
    monkeypatch.setattr(guess, "measure", lambda units: None)
    assert {result.coverage for result in calibrate("guess", 2)} == {0}


@pytest.mark.parametrize("subject", [sales, trust])
def test_holm_counts_against_power_but_does_not_excuse_a_false_alarm(subject, monkeypatch):
    monkeypatch.setattr(subject, "measure", lambda records: Estimate(0, -1, 1, 0.04))
    results = calibrate(subject.__name__.removeprefix("calibration."), 1)
    assert {(each.case, each.significant) for each in results} == {
        ("null", 1),
        ("reshaped", 1),
        ("effect", 0),
        ("planted", 0),
    }


def test_the_targets_are_met_at_their_limits_and_missed_past_them():
    null = Result("tied", "null", 0, significant=0.065, coverage=0.93, width=1)
    planted = replace(null, case="planted", significant=0.8)
    past = [
        replace(null, significant=0.0652),
        replace(null, coverage=0.9298),
        replace(planted, significant=0.7998),
    ]
    assert [len(list(each.misses())) for each in (null, planted, *past)] == [0, 0, 1, 1, 1]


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
        (["afbb"], "no study afbb. Choose from afb, consensus"),
        (["--simulations", "0"], "--simulations: must be a whole number"),
        (["--jobs", "many"], "--jobs: must be a whole number"),
    ],
)
def test_a_wrong_argument_is_named(arguments, message, capsys):
    with pytest.raises(SystemExit) as stop:
        main(arguments)
    assert stop.value.code == 2
    assert message in capsys.readouterr().err
