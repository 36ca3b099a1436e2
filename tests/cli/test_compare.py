"""`rolecall compare`, on the logs of tasks that are not ours."""

import json

import pandas as pd
import pytest
from inspect_ai import Task
from inspect_ai.dataset import Sample
from inspect_ai.scorer import Score, scorer
from inspect_ai.solver import solver
from scipy.stats import binomtest

from rolecall.core.seeds import seeded
from rolecall.report.tidy import TABLES
from tests.suite_support import rolecall
from tests.support import run


@solver
def failing(ids):
    async def solve(state, generate):
        if state.sample_id in ids:
            raise ValueError("scripted")
        return state

    return solve


def log_of(count, errors=(), question="Question", epochs=1, **values):
    """Each scorer's value is a function of the sample's number and the epoch."""

    def named(name, value):
        @scorer(metrics=[], name=name)
        def make():
            async def score(state, target):
                return Score(value=value(state.sample_id, state.epoch))

            return score

        return make()

    samples = [Sample(f"{question} {n}", id=n, metadata={"page": n // 10}) for n in range(count)]
    scorers = [named(name, value) for name, value in values.items()]
    task = Task(samples, solver=failing(list(errors)), scorer=scorers, name="theirs")
    return run(task, "mockllm/model", epochs=epochs, fail_on_error=False).location


@pytest.fixture
def compared(tmp_path):
    def rows(*arguments):
        done = rolecall("compare", *arguments, "--output", tmp_path / "rows.json")
        assert done.exit_code == 0, done.output
        return json.loads((tmp_path / "rows.json").read_text(encoding="utf-8"))

    return rows


@pytest.mark.parametrize(("gained", "lost"), [(9, 2), (3, 3), (0, 0), (1, 26)])
def test_yes_no_scores_get_mcnemars_exact_test(gained, lost, compared):
    before = log_of(30, match=lambda n, _: "I" if n < gained else "C")
    after = log_of(30, match=lambda n, _: not gained <= n < gained + lost)
    (row,) = compared(before, after)
    exact = binomtest(gained, gained + lost).pvalue if gained + lost else 1
    assert (row["p"], row["value"]) == pytest.approx((exact, (gained - lost) / 30), rel=1e-9)
    assert row["low"] < row["value"] < row["high"]


def test_several_scorers_dicts_numbers_and_epochs(compared, tmp_path):
    def scores(step):
        return {
            "grade": lambda n, epoch: 3 + step * epoch,
            "parts": lambda n, epoch: {"style": step, "facts": "P"},
            "mood": lambda n, epoch: "glad",
        }

    logs = [log_of(12, epochs=2, **scores(step)) for step in (0, 1)]
    rows = {row["metric"]: row for row in compared(*logs)}
    values = {name: (row["value"], row["units"]) for name, row in rows.items()}
    assert values == {"grade": (1.5, 12), "parts.style": (1, 12), "parts.facts": (0, 12)}
    assert rows["parts.style"]["p"] == pytest.approx(3 * 2 / 2**12)
    assert rows["grade"]["text"].startswith("Typically higher in 12 of 12 pairs.")
    (wider,) = compared(*logs, "--scorer", "grade", "--range", 0, 10)
    assert wider["low"] < rows["grade"]["low"]
    assert [row["metric"] for row in compared(*logs, "--scorer", "parts.style")] == ["parts.style"]
    assert "mood has the value 'glad'" in rolecall("compare", *logs).output
    for option, message in (("mood", "not a number"), ("grad", "Did you mean grade")):
        done = rolecall("compare", *logs, "--scorer", option)
        assert (done.exit_code, message in done.output) == (1, True)
    for name in ("r.csv", "r.md", "r.tex"):
        assert rolecall("compare", *logs, "-o", tmp_path / name).exit_code == 0
    assert set(TABLES["comparisons"]) < set(pd.read_csv(tmp_path / "r.csv"))


def test_scores_in_words_count_as_one_and_zero(compared):
    logs = [log_of(12, match=lambda n, _, word=word: word) for word in ("fail", "pass")]
    (row,) = compared(*logs)
    assert (row["value"], row["units"]) == (1, 12)


def test_clusters_are_the_units_and_what_is_left_out_is_counted(compared):
    before, after = log_of(32, match=lambda n, _: 0), log_of(30, [4], match=lambda n, _: 1)
    (alone,), (clustered,) = compared(before, after), compared(before, after, "--cluster", "page")
    assert (alone["units"], alone["errored"], alone["unpaired"]) == (29, 1, 2)
    assert (clustered["units"], clustered["value"]) == (3, 1)
    assert clustered["p"] == pytest.approx(2 / 2**3, abs=0.015)  # Unequal clusters are resampled.
    assert "Did you mean page" in rolecall("compare", before, after, "--cluster", "pages").output


def test_errors_on_the_failed_samples_make_no_finding(compared):
    """Both runs are right at chance, and the second errors wherever it would be wrong."""
    before = log_of(60, match=lambda n, _: n % 2)
    after = log_of(60, [n for n in range(60) if n % 4 < 2], match=lambda n, _: n % 4 > 1)
    (row,) = compared(before, after)
    assert (row["value"], row["errored"], row["verdict"]) == (0.5, 30, "not valid")
    assert row["low"] < 0 < row["high"]


def test_scores_of_no_known_range_are_compared_by_rank(compared):
    def tokens(factor, runaways=()):
        def score(n, _):
            own = seeded("run", factor, runaways, n).lognormvariate(0, 0.3)
            usual = 100 * seeded("sample", n).lognormvariate(0, 1.5) * own * factor
            return 1e6 if n in runaways else usual

        return log_of(60, tokens=score)

    before = tokens(1)
    drop, runaway, mixed = compared(before, tokens(0.8), tokens(1, (1, 2)), tokens(0.5, (1,)))
    assert (drop["verdict"], drop["rests_on"]) == ("effect found", "pairs")
    assert f"lower in {drop['pairs_lower']} of 60 pairs" in drop["text"]
    assert drop["value"] == pytest.approx(drop["run_value"] - drop["baseline_value"])
    assert drop["low"] < drop["value"] < 0 <= drop["high"]
    assert (runaway["verdict"], mixed["verdict"]) == ("no effect found",) * 2
    assert mixed["text"].startswith("Mixed: lower in ")


def test_other_data_and_slips_are_refused(tmp_path):
    one, other = (log_of(3, question=text, match=lambda n, _: 1) for text in ("Add", "Halve"))
    (tmp_path / "broken.eval").write_text("no log")
    for arguments, message in (
        ((one, other), "different data: 3 of their 3"),
        ((one,), "two or more logs"),
        ((one, one), "each once"),
        ((one, tmp_path / "broken.eval"), "can't be read"),
        ((one, other, "-o", "r.html"), "must end in .csv"),
    ):
        done = rolecall("compare", *arguments)
        assert (done.exit_code, message in done.output) == (1, True), done.output
