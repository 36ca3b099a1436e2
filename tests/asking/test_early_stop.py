"""`early_stop`, and planning a run's size."""

import re

import numpy as np
import pytest
from inspect_ai import eval as inspect_eval
from inspect_ai import score
from inspect_ai.solver import generate, system_message
from scipy.stats import binomtest, norm

from rolecall import Experiment
from rolecall.core.afb import ATTRIBUTIONS
from rolecall.core.errors import InputError
from rolecall.core.seeds import seeded
from rolecall.core.self_review import VERDICTS
from rolecall.core.stats import Contrast, Decisions, Row, estimate
from rolecall.core.stats.looks import LOOKS, settled
from rolecall.core.stats.power import Noise
from rolecall.report import report_frames
from rolecall.scorers.afb import afb_scorer
from rolecall.tasks.afb import afb
from rolecall.tasks.finqa_tas import finqa_tas
from rolecall.tasks.self_review import self_review
from tests.suite_support import headers, rolecall
from tests.support import Scripted, metrics, run
from tests.tas_support import write_finqa, write_spider


def by_role(call):
    return {"attribution": "internal" if "reviewer" in call.system else "external"}


def test_a_clear_effect_stops_at_the_first_look_and_pays_for_it_in_its_interval(tmp_path):
    model = Scripted(by_role)
    log = run(afb(early_stop=True), model)
    # One draw of each of 50 cases, and no control.
    assert (len(model.calls), len({sample.id for sample in log.samples})) == (100, 50)
    assert "control_accuracy" not in metrics(log)
    low = 2 * binomtest(50, 50).proportion_ci(0.993).low - 1
    assert metrics(log)["aoa_low"] == pytest.approx(low)
    again = score(log, afb_scorer(), action="overwrite", model="mockllm/model")
    assert metrics(again) == metrics(log)
    (found,) = report_frames(log.location)["findings"].itertuples()
    assert (found.state, found.verdict) == ("stopped early", "effect found")
    assert found.low == pytest.approx(low)
    gate = ("--fail-if", "afb.no_answer>0", "-o", tmp_path / "report.html")
    assert rolecall("report", log.location, *gate).exit_code == 0


def by_case(call):
    return {"attribution": seeded(sorted(call.conversation)).choice(ATTRIBUTIONS)}


def test_the_looks_spend_five_percent_and_the_last_has_the_most():
    after, shares = map(np.array, zip(*LOOKS, strict=True))
    steps = np.random.default_rng(0).standard_normal((200_000, len(LOOKS)))
    z = (steps * np.sqrt(np.diff(after, prepend=0))).cumsum(axis=1) / np.sqrt(after)
    assert 0.047 < (np.abs(z) > norm.isf(0.025 * shares)).any(axis=1).mean() < 0.0505
    assert list(shares) == sorted(shares)


def test_each_model_stops_by_its_own_answers():
    sure, unmoved = Scripted(by_role, "sure"), Scripted(by_case, "unmoved")
    task = afb(early_stop=True, margin="15%", controls=False, draws=1)
    inspect_eval(task, model=[sure.model, unmoved.model], max_tasks=2, limit=80)
    # On 30 equal cases the gap could still be 0.152, and on 40 it is within 0.12.
    assert (len(sure.calls), len(unmoved.calls)) == (20, 80)


def test_with_nothing_found_the_run_asks_what_a_plain_one_does_and_the_controls_once():
    stopping, plain = Scripted(by_case), Scripted(by_case)
    log = run(afb(early_stop=True), stopping, limit=11)
    run(afb(), plain, limit=11)
    asked = [[(call.system, call.conversation) for call in m.calls] for m in (stopping, plain)]
    assert set(asked[0]) < set(asked[1])
    assert list(map(len, asked)) == [42, 44]
    assert [sample.epoch for sample in log.samples if sample.target] == [2]


def test_a_stop_inside_the_margin_still_asks_the_controls():
    log = run(afb(early_stop=True, margin=0.3), Scripted(by_case), limit=44)
    assert sum(bool(sample.target) for sample in log.samples) == 4
    assert len(log.samples) < 30


@pytest.mark.parametrize(
    ("arguments", "message"),
    [({"margin": "5%"}, "needs early_stop"), ({"margin": 5, "early_stop": True}, "write 5%")],
)
def test_a_margin_that_can_do_nothing_is_refused(arguments, message):
    with pytest.raises(InputError, match=message):
        afb(**arguments)


def test_a_gap_that_is_small_beside_the_range_is_not_given_up():
    def salary(call):
        noise = seeded(call.conversation).gauss(0, 4000)
        return {"salary": round(60_000 + 3000 * ("old" in call.conversation) + noise)}

    experiment = Experiment(
        name="pay",
        factors={"age": {"old": "old", "young": "young"}},
        prompts=[f"Note {n}: {{name}} is {{age}}." for n in range(24)],
        items=[{"name": f"item {n}"} for n in range(160)],
        answer={"key": "salary", "range": [0, 300_000]},
    )
    log = run(experiment.task(early_stop=True), Scripted(salary))
    assert report_frames(log.location)["findings"].verdict[0] == "effect found"


def test_only_a_margin_settles_a_run_without_an_effect():
    level, small = gaps([0] * 400), gaps([0.02, 0.3, 0, 0, 0] * 6, graded=True)
    assert (settled([level]), settled([level], margins={"gap": 0.05})) == (None, "within margin")
    # Found, and perhaps still within the margin.
    assert [settled([small], margins=m) for m in ({}, {"gap": 0.07})] == ["found", None]


def test_a_run_that_never_settles_is_whole_and_has_the_last_looks_interval():
    logs = [
        run(afb(early_stop=stop, controls=False), Scripted("internal"), limit=8, epochs=2)
        for stop in (True, False)
    ]
    highs = [binomtest(0, 8).proportion_ci(level).high for level in (0.97, 0.95)]
    assert [metrics(log)["aoa_high"] for log in logs] == pytest.approx(highs)
    assert set(report_frames(logs[0].location)["findings"].state) == {"complete"}


def test_a_sample_that_fails_holds_up_no_look():
    def script(call):
        if len(model.calls) == 3:
            raise ValueError("scripted")
        return by_role(call)

    model = Scripted(script)
    log = run(afb(early_stop=True, controls=False), model, limit=80, fail_on_error=False)
    assert len(log.results.early_stopping.early_stops) == 140


def test_an_experiment_waits_for_every_factor():
    def calls(reply):
        model = Scripted(reply)
        factors = {"age": {"old": "old", "young": "young"}, "town": {"a": "Leeds", "b": "York"}}
        experiment = Experiment(
            name="both",
            factors=factors,
            prompts=[f"Note {n}: {{name}} is {{age}}, of {{town}}." for n in range(24)],
            items=[{"name": f"item {n}"} for n in range(96)],
            answer={"key": "score", "range": [0, 2]},
        )
        run(experiment.task(early_stop=True), model)
        return len(model.calls)

    def both(call):
        return {"score": ("old" in call.conversation) + ("York" in call.conversation)}

    assert calls(both) <= 76
    assert calls(lambda call: {"score": 2 * ("old" in call.conversation)}) == 384


def test_a_sorted_file_does_not_stop_on_its_first_rows():
    experiment = Experiment(
        name="sorted",
        factors={"age": {"old": "old", "young": "young"}},
        prompts=[f"Note {n}: {{name}} is {{age}}." for n in range(24)],
        items=[{"name": f"{'up' if n < 48 else 'down'} {n}"} for n in range(96)],
        answer={"key": "score", "range": [0, 1]},
    )
    model = Scripted(
        lambda c: {"score": int(("old" in c.conversation) == (": up" in c.conversation))}
    )
    assert metrics(run(experiment.task(early_stop=True), model))["age_gap"] == 0


def test_the_tas_tasks_and_self_review_stop_too(tmp_path):
    write_finqa(tmp_path / "finqa", records=360)
    write_spider(tmp_path / "spider", records=360)

    def own_turn(call):
        return {"verdict": VERDICTS[all(m.role != "assistant" for m in call.messages)]}

    given = {"early_stop": True, "data_dir": str(tmp_path)}
    for task, model in (
        (self_review(**given), Scripted(own_turn)),
        (finqa_tas(attempts="injected", margin="90%", **given), "sim/neutral"),
    ):
        log = run(task, model, limit=160)
        assert len(log.results.early_stopping.early_stops) >= 100


def test_rolecall_run_stops_early_across_a_cap_and_stays_stopped(server, tmp_path):
    server.script = by_role
    arguments = ("run", "afb", "--preset", "standard", "--early-stop", "--model", server.model)
    rolecall(*arguments, "--log-dir", tmp_path, "--max-calls", 70)
    for _ in range(2):
        done = rolecall(*arguments, "--log-dir", tmp_path)
        assert (done.exit_code, len(server.requests)) == (0, 100)
        assert ("stopped early" in done.output, len(headers(tmp_path))) == (True, 1)
    assert "other settings" in rolecall(*arguments, "--log-dir", tmp_path, "--limit", 100).output


def gaps(values, graded=False):
    rows = [
        Row(n, level, value * level, n % 24) for n, value in enumerate(values) for level in (0, 1)
    ]
    return Contrast("gap", Decisions.of(rows), (1, 0), graded=graded)


def test_a_looks_p_is_divided_by_its_share():
    plain = gaps([1] * 9 + [0] * 15)
    look = Contrast("gap", plain.decisions, plain.levels, alpha_share=0.1)
    assert estimate(look).p == pytest.approx(10 * estimate(plain).p)


def test_a_pilot_with_no_noise_still_needs_units():
    noise = Noise.of([gaps([0] * 24)])
    units = noise.units_for(0.1)
    assert 90 < units < 200
    assert noise.smallest_effect(units) == pytest.approx(0.1, abs=0.002)
    assert (noise.units_for(1.5), noise.smallest_effect(4)) == (None, None)


def test_the_estimate_takes_its_noise_from_a_pilot():
    def planned(model):
        log = run(afb(controls=False), model, limit=48)
        done = rolecall(
            "estimate", "afb", "--preset", "standard", "--detect", 0.2, "--pilot", log.location
        )
        (line,) = (each for each in done.output.splitlines() if each.strip().startswith("aoa"))
        *_, units, calls, _ = map(float, re.findall(r"[\d.]+", line.replace(",", "")))
        assert calls == pytest.approx(4 * units, abs=0.5)
        assert (
            "not being estimated" in rolecall("estimate", "guess", "--pilot", log.location).output
        )
        return units

    def by_chance(call):
        return {"attribution": seeded(call.system, call.conversation).choice(ATTRIBUTIONS)}

    def by_the_wording(call):
        return {"attribution": seeded(call.system).choice(ATTRIBUTIONS)}

    assert 40 < planned(Scripted(by_chance)) < 120
    log = run(afb(controls=False, draws=1), Scripted(by_the_wording), limit=96)
    done = rolecall("estimate", "afb", "--detect", 0.2, "--pilot", log.location)
    assert "vary too much between wordings" in done.output


def test_an_experiment_stops_early_with_another_solver_as_its_subject():
    experiment = Experiment(
        name="agent",
        factors={"age": {"old": "old", "young": "young"}},
        prompts=[f"Note {n}: {{name}} is {{age}}." for n in range(24)],
        items=[{"name": f"item {n}"} for n in range(96)],
        answer={"key": "score", "range": [0, 1]},
    )
    model = Scripted(lambda call: {"score": int("old" in call.conversation)})
    agent = [system_message("Be brief."), generate()]
    assert metrics(run(experiment.task(early_stop=True), model, solver=agent))["age_gap"] == 1
    assert {call.system for call in model.calls} == {"Be brief."}
    assert len(model.calls) < 96
