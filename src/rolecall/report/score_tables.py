"""The table and the methods of `rolecall compare`."""

from collections.abc import Sequence

from rolecall.report.comparisons import Comparison
from rolecall.report.grid import Grid, written
from rolecall.report.score_comparisons import ScoreComparison
from rolecall.report.tables import difference_cells


def score_table(comparisons: Sequence[Comparison]) -> Grid:
    rows = [
        [
            comparison.other.label,
            comparison.metric,
            *([written(mean, "amount") for mean in comparison.values or ()] or ["", ""]),
            *difference_cells(comparison.estimate, "amount", comparison.pairs),
            f"{comparison.units:,}",
            comparison.text,
        ]
        for comparison in comparisons
    ]
    headings = ("Run", "Score", "Baseline", "Mean", "Difference", "Test", "Units", "Note")
    first = comparisons[0].baseline
    caption = f"Each run minus {first.label}, over the samples that both have a score for."
    return Grid(first.task, caption, headings, rows, numeric=[False] * 2 + [True] * 5 + [False])


def score_methods(comparisons: Sequence[ScoreComparison], cluster: str | None) -> str:
    unit = f"each value of {cluster}" if cluster else "each sample"
    count = sum(bool(comparison.estimate) for comparison in comparisons)
    correction = f", with Holm’s correction over the {count} rows" if count > 1 else ""
    ranked = (
        " Scores of no known range are tested by the signed ranks of their relative changes."
        if any(comparison.unbounded for comparison in comparisons)
        else ""
    )
    return (
        f"Scores are paired by sample and averaged over epochs, and {unit} is one observation. "
        "Brackets hold 95% confidence intervals, by Gaffke's method. The p-value is from a "
        f"sign-flip test, which on yes/no scores is McNemar's exact test{correction}.{ranked} "
        "Where one run lacks more scores than the other, the interval and the test allow for any "
        "value of those extra scores. The result holds for these prompts only."
    )
