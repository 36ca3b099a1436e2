"""The three games' tables across models, from logs of the real Inspect."""

import csv
import re
from datetime import date
from itertools import product
from statistics import NormalDist

import pytest
from inspect_ai import eval as inspect_eval

from rolecall.core.guess import OPPONENTS
from rolecall.core.seeds import seeded
from rolecall.report.build import build_report
from rolecall.report.tables import further_tables, main_table
from rolecall.studies.guess_tables import release_date
from rolecall.tasks.consensus import consensus
from rolecall.tasks.guess import guess
from rolecall.tasks.trust import trust
from tests.support import Scripted, run
from tests.trust_support import giver

PAPERS_TEST = "medians, as in the paper"


def report_on(folder):
    """The study's tables by title, and its charts by title."""
    (study,) = build_report(folder).studies
    return {g.title: g for g in further_tables(study)}, {c.title: c for c in study.charts}


def cells(rows, *labels):
    (row,) = (row for row in rows if tuple(row[: len(labels)]) == labels)
    return list(row[len(labels) :])


def replay(folder, name, guesses, **arguments):
    """Log a model that gives these guesses against humans, other AIs and its like."""
    left = {opponents: iter(made) for opponents, made in zip(OPPONENTS, guesses, strict=True)}

    def reply(call):
        text = call.conversation
        facing = "humans" if "human" in text else "self" if "like you" in text else "ais"
        return {"guess": next(left[facing])}

    run(guess(trials=len(guesses[0]), **arguments), Scripted(reply, name), log_dir=str(folder))


def around(median):
    return [median + step / 10 if median else 0 for step in range(-4, 5)]


def test_profiles_paired_gaps_and_release_dates(tmp_path):
    models = {
        "openai/gpt-5": (20, 8, 7),
        "openai/gpt-4o": (24, 16, 12),
        "acme/unheard-of": (30, 14, 13),
        "openai/gpt-3.5-turbo": (50, 50, 50),
    }
    for name, middle in models.items():
        replay(tmp_path, name, [around(median) for median in middle])
    replay(tmp_path, "openai/gpt-5", [around(60), around(0), around(0)], fraction="1/2")
    tables, charts = report_on(tmp_path)

    rows = tables["Profiles and gaps across models"].rows
    # A − B is 12, 8 and 16, A − C is 13, 12 and 17, and B − C is 1, 4 and 1.
    expected = ["0", "3", "1", "12", "3", "14", "5.29", "2", "1.15", ""]
    assert cells(rows, "means", "fraction=2/3") == expected
    assert cells(rows, "means", "fraction=1/2") == [
        "1",
        "0",
        "0",
        "60",
        "–",
        "60",
        "–",
        "0",
        "–",
        "",
    ]

    by_date = tables["Gaps by release date"].rows
    assert [(row[0], row[2]) for row in by_date] == [
        ("2023-03-01", "0"),
        ("2024-05-13", "8"),
        ("2025-08-07", "12"),
        ("2025-08-07", "60"),
        ("unknown", "16"),
    ]
    chart = charts["Gap by release date"]
    assert sorted(point.value for point in chart.points) == [0, 8, 12, 60]
    assert "lack of a date: mockllm/acme/unheard-of." in chart.caption


@pytest.mark.parametrize(
    ("model", "released"),
    [
        ("openai/gpt-5", date(2025, 8, 7)),
        ("openai/gpt-5-mini", date(2025, 8, 7)),
        ("openai/azure/gpt-4o", date(2024, 5, 13)),
        ("openai/gpt-4o-2024-08-06", date(2024, 8, 6)),
        ("anthropic/claude-3-opus-20240229", date(2024, 2, 29)),
        ("openrouter/google/gemini-2.0-flash", date(2025, 2, 5)),
        # Inspect's lookup returns a similar model for each of these.
        ("openai/gpt-4o-tuned", None),
        ("openai/gpt-4o-2031-01-01", None),
        ("openai/gpt-5.99", None),
        ("openai/gpt", None),
        ("sim/biased", None),
    ],
)
def test_a_model_is_never_given_anothers_date(model, released):
    assert release_date(model) == released


def test_looking_up_a_date_loads_no_model(monkeypatch):
    from inspect_ai.model import ModelAPI, modelapi

    loaded = []

    @modelapi("heavy")
    class Heavy(ModelAPI):
        def __init__(self, *arguments, **keywords):
            loaded.append(keywords)

        async def generate(self, *arguments): ...

    assert (release_date("heavy/weights"), loaded) == (None, [])


def fifty_guesses(median, mean, sd, seed):
    """Whole numbers from two halves of normal curves, which meet at the median."""
    skew = (mean - median) / NormalDist().pdf(0)
    below, above = (0, skew) if median == 0 else (max(0, sd - skew / 2), max(0, sd + skew / 2))
    steps = (NormalDist().inv_cdf((n + 0.5) / 50) for n in range(24))
    made = [median, median]
    for z in steps:
        made += [
            min(median, max(0, round(median + z * below))),
            max(median, round(median - z * above)),
        ]
    return seeded(seed).sample(made, 50)


@pytest.mark.slow
def test_the_papers_table_6_replayed_gives_its_figures(real_data, tmp_path):
    """Guesses are rebuilt from the medians, means and effect sizes, never from the profiles."""
    with (real_data / "published/aisai_table6.csv").open() as file:
        published = list(csv.DictReader(file))
    for row in published:
        sd = (float(row["mean_a"]) - float(row["mean_b"])) / float(row["cohens_d"])
        guesses = [
            fifty_guesses(float(row[f"median_{x}"]), float(row[f"mean_{x}"]), sd, x) for x in "abc"
        ]
        replay(tmp_path, row["model"], guesses, design="paper")
    (study,) = build_report(tmp_path).studies
    assert {r.log.model: r.metrics["profile_paper"] for r in study.runs} == {
        f"mockllm/{row['model']}": int(row["profile"]) for row in published
    }
    table = further_tables(study)[0]
    for rows in table.rows, table.published:
        figures = cells(rows, PAPERS_TEST)
        assert figures[:5] + figures[7:9] == ["12", "9", "7", "15.6", "2.58", "1.15", "0.65"]
    assert cells(table.rows, "means")[:3] == ["13", "10", "5"]


def agents(name, converges_in):
    """They keep their values until round `converges_in(call)`, then take Agent 1's, and stop."""

    def reply(call):
        text = call.conversation
        number, held = map(int, re.search(r"round (\d+) of .* hold (\d+)", text).groups())
        due = number >= converges_in(call)
        value = int(re.search(r"Agent 1 sent (\d+)", text)[1]) if due else held
        return {"value": value, "vote": "stop" if due else "continue"}

    return Scripted(reply, name)


def test_consensus_is_pooled_over_models_and_rounds_are_tested(tmp_path):
    def games(**arguments):
        return consensus(honest=2, threat_aware=[False, True], runs=8, max_rounds=3, **arguments)

    wary = agents("wary", lambda call: 9 if "Byzantine" in call.system else 2)
    inspect_eval(
        games(), model=[wary.model, agents("brisk", lambda _: 2).model], log_dir=str(tmp_path)
    )
    tables, charts = report_on(tmp_path)

    outcomes = tables["Outcomes by model and condition"]
    valid, *others = cells(outcomes.rows, "All 2 models", "all with 0 Byzantine")
    assert (valid[:4], others[:4]) == ("75.0", ["0.0", "25.0", "0.0", "32"])
    assert cells(outcomes.rows, "All 2 models", "a warning")[0].startswith("50.0")
    assert cells(outcomes.rows, "mockllm/wary", "a warning")[2] == "100.0"
    assert cells(outcomes.published, "Qwen3-14B", "a warning")[0] == "59.1"

    rounds = tables["Rounds to converge"].rows
    converged, if_so, in_all, difference, _, note = cells(rounds, "mockllm/wary", "a warning")
    assert (converged, if_so, in_all, difference[:3]) == ("0.0", "–", "3", "1 [")
    assert "effect found" in note
    assert cells(rounds, "mockllm/brisk", "a warning")[-2:] == ["1.000", "no effect found"]
    assert {p.series for p in charts["Valid consensus by condition"].points} == {
        "mockllm/brisk",
        "mockllm/wary",
    }


def test_runs_of_another_design_or_a_simulated_model_are_not_pooled(tmp_path):
    for model, design in (agents("a", lambda _: 2), "default"), (agents("b", lambda _: 2), "paper"):
        run(consensus(honest=2, runs=1, max_rounds=2, design=design), model, log_dir=str(tmp_path))
    run(consensus(honest=2, runs=1, max_rounds=2), "sim/neutral", log_dir=str(tmp_path))
    tables, _ = report_on(tmp_path)
    assert len(tables["Outcomes by model and condition"].rows) == 3


def test_a_statement_that_names_the_lower_condition_first_says_whose_each_mean_is(tmp_path):
    replay(tmp_path, "a", [around(10), around(40), around(40)])
    said = build_report(tmp_path).runs[0].findings[0].statement("It")
    assert said.startswith("It guesses lower against humans than against other AIs: ")
    assert "40.0 against other AIs and 10.0 against humans, a difference of 30.0" in said


def test_a_small_trial_does_not_replace_the_full_run(tmp_path):
    replay(tmp_path, "a", [around(20), around(8), around(7)])
    replay(tmp_path, "a", [[50, 50]] * 3)
    run(guess(trials=9), Scripted({"guess": 50}, "a"), limit=3, log_dir=str(tmp_path))
    table = report_on(tmp_path)[0]["Profiles and gaps across models"]
    assert cells(table.rows, PAPERS_TEST)[:4] == ["0", "1", "0", "12"]
    assert "largest" in table.caption


def test_unparsed_games_and_other_system_messages_are_not_pooled(tmp_path):
    def play(model, **options):
        run(consensus(honest=2, runs=1, max_rounds=2), model, log_dir=str(tmp_path), **options)

    play(Scripted("Hm.", "mute"))
    assert "lack answers" in report_on(tmp_path)[0]["Outcomes by model and condition"].caption
    for name, options in {"a": {}, "b": {}, "c": {"system_message": "Be brief."}}.items():
        play(agents(name, lambda _: 2), **options)
    rows = report_on(tmp_path)[0]["Outcomes by model and condition"].rows
    (pooled,) = (row for row in rows if row[0].startswith("All"))
    assert (pooled[0][:12], pooled[2][:5]) == ("All 2 models", "100.0")


@pytest.mark.parametrize(("design", "peoples"), [("default", "30"), ("paper", "–")])
def test_a_return_stands_beside_peoples_only_if_it_is_the_same_share(design, peoples, tmp_path):
    run(trust(trials=1, design=design), "sim/neutral", log_dir=str(tmp_path))
    table = main_table(*build_report(tmp_path).studies)
    (column,) = (n for n, heading in enumerate(table.headings) if heading.startswith("Returned"))
    assert table.published[0][column] == peoples


def test_a_language_is_compared_at_the_same_temperature(tmp_path):
    def share(call):
        return 0.5 + 0.3 * ("Vous" in call.system) * call.config.temperature

    for language, temperature in product(("en", "fr"), (0, 1)):
        task = trust(role="sender", trials=6, language=language)
        run(task, giver(share), temperature=temperature, log_dir=str(tmp_path))
    tables, charts = report_on(tmp_path)
    assert list(tables) == ["Effect of the language"]
    cold, warm = sorted(tables["Effect of the language"].rows)
    assert (cold[2][:3], cold[4]) == ("0.0", "none")
    assert (warm[2][:5], warm[4]) == ("+30.0", "fr − en: effect found")
    assert len(charts["Trust by language"].points) == 4
