"""The scores of any Inspect task against those of a baseline log, paired by sample."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from statistics import fmean

from rolecall.core.arguments import instead_of
from rolecall.core.errors import InputError
from rolecall.core.stats import Bounds, Contrast, Estimate, Row, Verdict
from rolecall.core.stats.significance import LEAST_P, holm
from rolecall.report.comparisons import Comparison, between_runs, judged
from rolecall.report.grid import applicable, tally
from rolecall.report.score_logs import ScoreLog, Scores


@dataclass(frozen=True)
class ScoreComparison(Comparison):
    """A comparison on one score, with what it left out."""

    errored: int = 0
    """Samples in both logs that lack the score in either."""
    unpaired: int = 0
    """Samples in one log only."""
    unbounded: Contrast | None = None
    """Scores of no known range, as they are. `difference` then holds their signed ranks."""
    exact_p: float = 1
    """The analysis floors a p at what resampling can show, but on yes/no scores it is exact."""

    @property
    def found(self) -> bool:
        return super().found and not self._mixed

    @property
    def verdict(self) -> Verdict:
        """There is one prompt for each sample, so the result is about those prompts."""
        if super().found:
            return "no effect found" if self._mixed else "effect found"
        return super().verdict

    @property
    def estimate(self) -> Estimate | None:
        tested = super().estimate
        if tested and tested.p == LEAST_P:
            tested = tested.with_p(max(self.exact_p, math.ulp(0)))
        if not (tested and self.unbounded):
            return tested
        # One score beyond those seen could reverse the mean, so its interval can't leave out 0.
        seen = self.unbounded.clearest.mean()
        return Estimate(seen.value, min(seen.low, 0), max(seen.high, 0), tested.p)

    @property
    def pairs(self) -> str:
        return tally(self.result) if self.result and self.unbounded else super().pairs

    @property
    def values(self) -> tuple[float, float] | None:
        if not self.unbounded:
            return super().values
        gap = self.unbounded.clearest
        return gap.baseline, gap.baseline + gap.seen.average

    @property
    def _mixed(self) -> bool:
        """Whether the mean moved one way, and the typical pair the other."""
        if not (self.unbounded and self.difference):
            return False
        return self.unbounded.clearest.seen.average * self.difference.clearest.seen.average <= 0

    @property
    def text(self) -> str:
        if not (self.estimate and self.result):
            verdict = "Not compared: no sample has a score in both."
        elif self.verdict == "not valid":
            verdict = "Not valid, because the samples that lack a score could change the verdict."
        elif self.found:
            direction = "Higher" if self.estimate.value > 0 else "Lower"
            verdict = f"Typically {self.pairs}." if self.pairs else f"{direction}."
        elif self.result.found:
            verdict = f"Mixed: {self.pairs}, but the mean moved the other way."
        else:
            verdict = "No difference found."
        notes = {
            "Simulated.": self.simulated,
            "A run did not finish.": {self.baseline.state, self.other.state} != {"complete"},
            f"Samples that errored or have no score: {self.errored}.": self.errored,
            f"Samples in only one log, and left out: {self.unpaired}.": self.unpaired,
            "To test the mean, give the possible scores with --range.": self.unbounded,
        }
        return " ".join([verdict, *applicable(notes)])


def compare_scores(
    logs: Sequence[ScoreLog], scorers: Sequence[str], bounds: Bounds | None
) -> list[ScoreComparison]:
    """Each log less the first, on each chosen score, as one Holm family."""
    first, *others = logs
    metrics = _chosen_scores(logs, scorers)
    family = judged([_compare(first, other, m, bounds) for m in metrics for other in others])
    exact = holm({n: c.result.contrast.p for n, c in enumerate(family) if c.result and c.units})
    return [replace(c, exact_p=exact.get(n, 1)) for n, c in enumerate(family)]


def _chosen_scores(logs: Sequence[ScoreLog], scorers: Sequence[str]) -> list[str]:
    """A scorer whose values are dicts has a score for each key, named `scorer.key`."""
    faults = {name: f"In {log.name}, {why}" for log in logs for name, why in log.faults.items()}
    shared = [m for m in logs[0].scores if all(m in log.scores for log in logs) and m not in faults]
    chosen: list[str] = []
    for name in scorers:
        known = (*shared, *faults)
        named = [m for m in known if name in (m, *m.split(".", 1)) or m.startswith(f"{name}.")]
        if not named:
            raise InputError(f"--scorer {name} is not in every log. {instead_of(name, shared)}")
        if not set(named) & set(shared):
            raise InputError(f"--scorer {name} can't be compared. {faults[named[0]]}")
        chosen += [metric for metric in named if metric in shared]
    if not shared:
        why = next(iter(faults.values()), "No scorer is in every log.")
        raise InputError(f"There is no score to compare. {why}")
    return list(dict.fromkeys(chosen)) or shared


def _compare(
    first: ScoreLog, other: ScoreLog, metric: str, given: Bounds | None
) -> ScoreComparison:
    shared = [sample for sample in first.questions if sample in other.questions]
    # The baseline says which cluster a sample is in.
    before, after = (
        [row for s in shared for row in log.rows(metric, s, first.units[s])]
        for log in (first, other)
    )
    paired = [
        sample
        for sample in shared
        if sample in first.scores[metric] and sample in other.scores[metric]
    ]
    unpaired = len(first.questions.keys() ^ other.questions.keys())
    errored = len(shared) - len(paired)
    comparison = ScoreComparison(first, other, metric, "amount", errored=errored, unpaired=unpaired)
    if not paired:
        return comparison
    values = {row.value for row in (*before, *after) if row.value is not None}
    lowest, highest = min(values), max(values)
    if given and not given[0] <= lowest <= highest <= given[1]:
        raise InputError(f"{metric} goes from {lowest:g} to {highest:g}, outside --range.")
    if given or 0 <= lowest <= highest <= 1:
        graded = len(values) > 2
        difference = between_runs(before, after, given or (0, 1), pooled=True, graded=graded)
        return replace(comparison, difference=difference)
    ranks = _signed_ranks(first.scores[metric], other.scores[metric], paired)
    ranked = _ranked(before, -1, ranks), _ranked(after, 1, ranks)
    return replace(
        comparison,
        difference=between_runs(*ranked, (0, 1), pooled=True),
        unbounded=between_runs(before, after, (min(0, lowest), max(0, highest)), pooled=True),
    )


def _signed_ranks(before: Scores, after: Scores, paired: Sequence[str]) -> dict[str, float]:
    """Each sample's relative change, as a rank from −1 to 1. No score can outweigh the rest."""
    from scipy.stats import rankdata  # Slow to import.

    means = {s: (fmean(before[s].values()), fmean(after[s].values())) for s in paired}
    changes = {
        s: (new - old) / (abs(new) + abs(old)) for s, (old, new) in means.items() if new != old
    }
    ranks = rankdata(list(map(abs, changes.values()))) / max(1, len(changes))
    return {s: math.copysign(rank, changes[s]) for s, rank in zip(changes, ranks, strict=True)}


def _ranked(rows: Sequence[Row], side: int, ranks: dict[str, float]) -> Iterator[Row]:
    """With values such that the run less the baseline is the rank, or if one is missing, any."""
    for row in rows:
        value = (1 + side * ranks.get(str(row.slot), 0)) / 2
        if row.value is None:
            yield row._replace(could_be=(-value, 2 - value))
        else:
            yield row._replace(value=value)
