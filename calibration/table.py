"""A study's results as Markdown, with a shape's null and its effect on one line."""

from collections import defaultdict
from collections.abc import Sequence

from calibration.simulation import WITH_EFFECT, Result

_COLUMNS = ("Data", "False findings", "Covers 0", "True effect", "Covers it", "Width", "Power")


def table(results: Sequence[Result]) -> str:
    lines: dict[str, dict[str, str]] = defaultdict(dict)
    for result in results:
        lines[result.shape] |= {"Data": result.shape, **_cells(result)}
    rows = [[line.get(column, "") for column in _COLUMNS] for line in lines.values()]
    return "\n".join(f"| {' | '.join(row)} |" for row in (_COLUMNS, ["---"] * len(_COLUMNS), *rows))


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
