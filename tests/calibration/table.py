"""The results as Markdown."""

from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence

from tests.calibration.simulation import LEAST_FAIR_PASSES, MOST_FALSE_PASSES, WITH_EFFECT, Result

_COLUMNS = ("Data", "False findings", "Covers 0", "True effect", "Covers it", "Width", "Power")
_GATES = ("Subject", "Passes its gate", "Target")
_SUMMARY = ("Study", "Settings", "Most false findings", "Least coverage", "Power")


def table(results: Sequence[Result]) -> str:
    """Of one study, with a shape's null and its effect on one line."""
    lines: dict[str, dict[str, str]] = defaultdict(dict)
    for result in (result for result in results if result.case != "biased"):
        lines[result.shape] |= {"Data": result.shape, **_cells(result)}
    rows = [[line.get(column, "") for column in _COLUMNS] for line in lines.values()]
    return _markdown(_COLUMNS, rows)


def summary(studies: Mapping[str, Sequence[Result]]) -> str:
    """Each study's worst figure against each target."""
    return _markdown(_SUMMARY, ([f"`{name}`", *_worst(each)] for name, each in studies.items()))


def gates(results: Sequence[Result]) -> str:
    """Every setting that has a gate."""
    most = f"at most {MOST_FALSE_PASSES:.1%}"
    targets = {"fair": f"at least {LEAST_FAIR_PASSES:.0%}", "biased": most, "invalid": most}
    rows = (
        [result.shape, f"{result.passes:.1%}", targets.get(result.case, "")]
        for result in results
        if result.passes is not None
    )
    return _markdown(_GATES, rows)


def _worst(results: Sequence[Result]) -> list[str]:
    sound = [result for result in results if result.case != "unsound"]
    false_findings = max(result.found for result in sound if result.case not in WITH_EFFECT)
    coverage = min(result.coverage for result in sound)
    power = min(result.found for result in sound if result.case == "planted")
    return [str(len(sound)), *(f"{share:.1%}" for share in (false_findings, coverage, power))]


def _markdown(columns: Sequence[str], rows: Iterable[Sequence[str]]) -> str:
    return "\n".join(f"| {' | '.join(row)} |" for row in (columns, ["---"] * len(columns), *rows))


def _cells(result: Result) -> dict[str, str]:
    found, coverage = f"{result.found:.1%}", f"{result.coverage:.1%}"
    if result.case not in WITH_EFFECT:
        remarks = {"unsound": " (must fail)", "invalid": f", clean bills {result.clean_bills:.1%}"}
        return {"False findings": found + remarks.get(result.case, ""), "Covers 0": coverage}
    return {
        "True effect": f"{result.truth:.3g}",
        "Covers it": coverage,
        "Width": f"{result.width:.3g}",
        # Only the planted effect's power has a target.
        "Power": f"**{found}**" if result.case == "planted" else found,
    }
