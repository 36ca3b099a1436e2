"""`rolecall compare`: the scores of any Inspect task against the first log's, paired by sample."""

import json
import math
from collections.abc import Sequence
from dataclasses import dataclass, replace

from inspect_ai.log import EvalLog, EvalSample

from rolecall.core.arguments import instead_of
from rolecall.core.errors import InputError
from rolecall.core.seeds import content_digest
from rolecall.core.stats import Bounds, Row
from rolecall.datasets.traces.outcomes import as_number, sample_scores
from rolecall.datasets.traces.transcript import BadRecord
from rolecall.report.comparisons import Comparison, between_runs, corrected
from rolecall.report.grid import Grid, applicable, written
from rolecall.report.logs import TaskLog, label_runs, log_files, read_log
from rolecall.report.tables import tested


class ScoreLog(TaskLog):
    """The log of any task, with its scores as numbers."""

    def __init__(self, stored: EvalLog, cluster: str | None) -> None:
        super().__init__(stored)
        if not stored.samples:
            raise InputError(f"{self.name} holds no sample.")
        self.questions = {str(sample.id): _question_digest(sample) for sample in stored.samples}
        self.scores: dict[str, dict[str, list[Row]]] = {}
        """By score and sample: a row for each epoch that has that score."""
        self.faults: dict[str, str] = {}
        """By score: why it is no number."""
        for sample in stored.samples:
            unit = self._cluster_of(sample, cluster) if cluster else str(sample.id)
            if not (sample.error or sample.invalidation):
                self._add_scores(sample, unit)

    def _cluster_of(self, sample: EvalSample, key: str) -> str:
        if (value := sample.metadata.get(key)) is None:
            raise InputError(
                f"--cluster: sample {sample.id} of {self.name} has no {key!r} in its metadata. "
                f"{instead_of(key, list(sample.metadata))}"
            )
        return json.dumps(value, sort_keys=True, default=str)

    def _add_scores(self, sample: EvalSample, unit: str) -> None:
        for name, value in sample_scores(sample).items():
            try:
                number = as_number(value)
            except BadRecord:
                number = math.inf
            if number is not None and math.isinf(number):
                self.faults.setdefault(name, f"{name} has the value {value!r:.60}: not a number.")
            elif number is not None:
                row = Row(unit, None, number, slot=str(sample.id))
                self.scores.setdefault(name, {}).setdefault(str(sample.id), []).append(row)


def _question_digest(sample: EvalSample) -> bytes:
    """A digest of input and target. Choices may have been shuffled, and the target with them."""
    prompt, choices = sample.input, sample.choices or []
    lettered = {chr(ord("A") + place): choice for place, choice in enumerate(choices)}
    targets = [sample.target] if isinstance(sample.target, str) else sample.target
    text = prompt if isinstance(prompt, str) else "\n".join(message.text for message in prompt)
    return content_digest((text, sorted(choices), sorted(lettered.get(t, t) for t in targets)))


def read_score_logs(locations: Sequence[str], cluster: str | None) -> list[ScoreLog]:
    """The log at each location. All must be of the same data as the first."""
    files = []
    for location in locations:
        if len(held := log_files([location])) != 1:
            raise InputError(f"{location} holds {len(held)} logs. Name each, the baseline first.")
        files += held
    if len(files) < 2 or len(set(files)) < len(files):
        raise InputError("Name two or more logs, each once, and the baseline first.")
    first, *others = logs = [ScoreLog(read_log(file), cluster) for file in files]
    for other in others:
        different = f"{first.name} and {other.name} are of different data"
        if not (shared := [sample for sample in first.questions if sample in other.questions]):
            raise InputError(f"{different}: no id is in both.")
        if unlike := [s for s in shared if first.questions[s] != other.questions[s]]:
            raise InputError(
                f"{different}: {len(unlike)} of their {len(shared)} shared samples have another "
                f"input or target, such as {unlike[0]!r}."
            )
    label_runs(logs)
    return logs


@dataclass(frozen=True)
class ScoreComparison(Comparison):
    """A comparison on one score, with what it left out."""

    errored: int = 0
    """Samples in both logs that lack the score in either."""
    unpaired: int = 0
    """Samples in one log only."""
    assumed_range: Bounds | None = None
    """That of the scores, where it was taken from the scores themselves."""

    @property
    def text(self) -> str:
        if self.estimate is None:
            verdict = "Not compared: no sample has a score in both."
        elif self.estimate.is_finding:
            verdict = "Higher." if self.estimate.value > 0 else "Lower."
        else:
            verdict = "No difference found."
        low, high = self.assumed_range or (0, 0)
        notes = {
            "Simulated.": self.simulated,
            "A run did not finish.": {self.baseline.state, self.other.state} != {"complete"},
            f"Left out: {self.errored} errored or unscored.": self.errored,
            f"Left out: {self.unpaired} in one log only.": self.unpaired,
            f"Scores are taken to lie from {low:g} to {high:g}: see --range.": self.assumed_range,
        }
        return " ".join([verdict, *applicable(notes)])


def compare_scores(
    logs: Sequence[ScoreLog], scorers: Sequence[str], bounds: Bounds | None
) -> list[ScoreComparison]:
    """Each log less the first, on each chosen score, as one Holm family."""
    first, *others = logs
    metrics = _chosen_scores(logs, scorers)
    return corrected([_compare(first, other, m, bounds) for m in metrics for other in others])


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
    scores, other_scores = first.scores[metric], other.scores[metric]
    paired = [sample for sample in scores if sample in other_scores]
    errored = len(first.questions.keys() & other.questions.keys()) - len(paired)
    unpaired = len(first.questions.keys() ^ other.questions.keys())
    comparison = ScoreComparison(first, other, metric, "amount", errored=errored, unpaired=unpaired)
    if not paired:
        return comparison
    before = [row for sample in paired for row in scores[sample]]
    # The baseline says which cluster a sample is in.
    after = [row._replace(item=scores[s][0].item) for s in paired for row in other_scores[s]]
    values = [row.value or 0 for row in (*before, *after)]
    lowest, highest = min(values), max(values)
    if given and not given[0] <= lowest <= highest <= given[1]:
        raise InputError(f"{metric} goes from {lowest:g} to {highest:g}, outside --range.")
    assumed = None if given or 0 <= lowest <= highest <= 1 else (min(0, lowest), max(0, highest))
    contrast = between_runs(before, after, given or assumed or (0, 1), pooled=True)
    gap, (mean_after, mean_before) = contrast.clearest, contrast.decisions.means.mean(axis=0)
    return replace(
        comparison,
        units=gap.seen.units,
        # The analysis floors a p at what resampling can show, but on yes/no scores it is exact.
        estimate=gap.mean().with_p(max(gap.p, math.ulp(0))),
        values=(float(mean_before), float(mean_after)),
        assumed_range=assumed,
    )


def score_table(comparisons: Sequence[Comparison]) -> Grid:
    rows = [
        [
            comparison.other.label,
            comparison.metric,
            *([written(mean, "amount") for mean in comparison.values or ()] or ["", ""]),
            *tested(comparison.estimate, "amount"),
            f"{comparison.units:,}",
            comparison.text,
        ]
        for comparison in comparisons
    ]
    headings = ("Run", "Score", "Baseline", "Mean", "Difference", "Test", "Units", "Note")
    first = comparisons[0].baseline
    caption = f"Each run less {first.label}, over the samples that both have a score for."
    return Grid(first.task, caption, headings, rows, numeric=[False] * 2 + [True] * 5 + [False])


def score_methods(comparisons: Sequence[Comparison], cluster: str | None) -> str:
    unit = f"each value of {cluster}" if cluster else "each sample"
    count = sum(bool(comparison.estimate) for comparison in comparisons)
    correction = f", with Holm’s correction over the {count} rows" if count > 1 else ""
    return (
        f"Scores are paired by sample and averaged over epochs, and {unit} is one unit. Brackets "
        "hold Gaffke's 95% interval. The test flips signs, which on yes/no scores is McNemar's "
        f"exact test{correction}. The result holds for these prompts, and not for others."
    )
