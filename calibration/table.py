"""A study's results as Markdown, with a shape's null and its effect on one line."""

from collections import defaultdict
from collections.abc import Sequence

from calibration.simulation import Result

_COLUMNS = ("Data", "False alarms", "Covers 0", "True effect", "Covers it", "Width", "Power")


def table(results: Sequence[Result]) -> str:
    lines: dict[str, dict[str, str]] = defaultdict(dict)
    for result in results:
        lines[result.shape] |= {"Data": result.shape, **_cells(result)}
    rows = [[line.get(column, "") for column in _COLUMNS] for line in lines.values()]
    return "\n".join(f"| {' | '.join(row)} |" for row in (_COLUMNS, ["---"] * len(_COLUMNS), *rows))


def _cells(result: Result) -> dict[str, str]:
    significant, coverage = f"{result.significant:.1%}", f"{result.coverage:.1%}"
    if result.case == "null":
        return {"False alarms": significant, "Covers 0": coverage}
    if result.case == "reshaped":  # The conditions do differ, which is all that the test claims.
        return {"False alarms": f"({significant})", "Covers 0": coverage}
    return {
        "True effect": f"{result.truth:.3g}",
        "Covers it": coverage,
        "Width": f"{result.width:.3g}",
        # Only the planted effect's power has a target.
        "Power": f"**{significant}**" if result.case == "planted" else significant,
    }
