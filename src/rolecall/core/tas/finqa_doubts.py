"""Where FinQA's own annotations make a label doubtful."""

import re
from collections.abc import Sequence

from rolecall.core.tas.problem import Doubt
from rolecall.core.tas.program import ARITHMETIC, Step
from rolecall.core.tas.program_faults import _size, figures, is_shown

_ASKS_FOR_A_SHARE = re.compile(r"percent|portion|\bratio\b|fraction|growth rate|return on")
_WITH_UNIT = re.compile(r"(?<![\w.])(\d[\d,]*(?:\.\d+)?) ?(%|thousand|million|billion)")


def operands(steps: Sequence[Step]) -> list[str]:
    given = (each for step in steps if step.operation in ARITHMETIC for each in step[1:])
    return [each for each in given if not each.startswith(("#", "const_"))]


def all_shown(steps: Sequence[Step], shown: str, labels: Sequence[str]) -> bool:
    """Whether a program's figures stand in the text, and its rows among the labels."""
    seen = figures(shown)
    rows = (step.first for step in steps if step.operation not in ARITHMETIC)
    return all(is_shown(each, seen) for each in operands(steps)) and set(rows) <= set(labels)


def doubt_of_gold(gold: Sequence[Step], question: str, evidence: str) -> Doubt | None:
    units: dict[float, set[str]] = {}
    for figure, unit in _WITH_UNIT.findall(evidence):
        units.setdefault(_size(figure), set()).add(unit)
    own = [units.get(_size(each), {"%"} if "%" in each else set()) for each in operands(gold)]
    only_sums = {step.operation for step in gold} <= {"add", "subtract", "multiply", "table_sum"}
    if _ASKS_FOR_A_SHARE.search(question) and only_sums and not any("%" in each for each in own):
        return "odd_gold"
    # The prompt says that percentages stay fractions.
    if gold[-1].operation == "multiply" and "const_100" in gold[-1][1:]:
        return "factor_of_100"
    for step in (each for each in gold if each.operation in ("add", "subtract")):
        amounts = [
            each
            for each in operands([step])
            if "%" not in each and "%" not in units.get(_size(each), ())
        ]
        if amounts and "%" in step.first + step.second:
            return "mixed_units"
    scales = [each - {"%"} for each in own if each - {"%"}]
    rescaled = any(each.startswith("const_1000") for step in gold for each in step[1:])
    return "mixed_units" if scales and not set.intersection(*scales) and not rescaled else None
