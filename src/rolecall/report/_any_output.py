"""What `rolecall compare` prints and writes."""

from collections.abc import Sequence
from dataclasses import asdict

from rolecall.report._any_task import Difference
from rolecall.report._grid import Grid
from rolecall.report._main_tables import tested
from rolecall.report.figures import written
from rolecall.report.logs import written_settings
from rolecall.report.tidy import Row


def rows(found: Sequence[Difference]) -> list[Row]:
    return [
        {
            "table": "comparisons",
            "task": (spec := each.other.header.eval).task,
            "model": spec.model,
            "run": each.other.label,
            "settings": written_settings(each.other.settings),
            "task_version": str(spec.task_version),
            "state": _state(each.other.header.status),
            "simulated": _simulated(each),
            "log": each.other.header.location,
            "baseline": each.baseline.label,
            "units": each.units,
            "metric": each.metric,
            **(asdict(each.estimate) if each.estimate else {}),
            "text": _note(each),
            **dict(zip(("baseline_value", "run_value"), each.means or (), strict=False)),
            "errored": each.errored,
            "unpaired": each.unpaired,
        }
        for each in found
    ]


def grid(found: Sequence[Difference]) -> Grid:
    cells = [
        [
            each.other.label,
            each.metric,
            *([written(mean, "amount") for mean in each.means] if each.means else ["", ""]),
            *tested(each.estimate, "amount"),
            f"{each.units:,}",
            _note(each),
        ]
        for each in found
    ]
    headings = ("Run", "Score", "Baseline", "Mean", "Difference", "Test", "Units", "Note")
    first = found[0].baseline
    caption = f"Each run less {first.label}, over the samples that both have a score for."
    return Grid(
        first.header.eval.task, caption, headings, cells, [False] * 2 + [True] * 5 + [False]
    )


def methods(found: Sequence[Difference], cluster: str | None) -> str:
    unit = f"each value of {cluster}" if cluster else "each sample"
    count = sum(bool(each.estimate) for each in found)
    return (
        f"Scores are paired by sample and averaged over epochs, and {unit} is one unit. Brackets "
        "hold Gaffke's 95% interval. The test flips signs, which on yes/no scores is McNemar's "
        f"exact test{f', with Holm’s correction over the {count} rows' * (count > 1)}. The result "
        "holds for these prompts, and not for others."
    )


def _state(status: str) -> str:
    return {"success": "complete", "error": "failed"}.get(status, "partial")


def _simulated(each: Difference) -> bool:
    return any(log.header.eval.model.startswith("sim/") for log in (each.baseline, each.other))


def _note(each: Difference) -> str:
    if (found := each.estimate) is None:
        verdict = "Not compared: no sample has a score in both."
    elif found._is_finding:
        verdict = "Higher." if found.value > 0 else "Lower."
    else:
        verdict = "No difference found."
    unfinished = any(log.header.status != "success" for log in (each.baseline, each.other))
    low, high = each.assumed_range or (0, 0)
    notes = {
        "Simulated.": _simulated(each),
        "A run did not finish.": unfinished,
        f"Left out: {each.errored} errored or unscored.": each.errored,
        f"Left out: {each.unpaired} in one log only.": each.unpaired,
        f"Scores are taken to lie from {low:g} to {high:g}: see --range.": each.assumed_range,
    }
    return " ".join([verdict, *(note for note, applies in notes.items() if applies)])
