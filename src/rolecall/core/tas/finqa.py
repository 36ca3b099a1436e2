"""A FinQA question, and where the benchmark's own annotations make a label doubtful."""

import random
import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass

from rolecall.core.tas import program
from rolecall.core.tas.problem import Doubt, Evidence, Execution, Problem
from rolecall.core.tas.program import ProgramError, Step, Value, magnitude, operands, rounded
from rolecall.core.tas.program_faults import FaultMaker

_ASKS_FOR_A_SHARE = re.compile(r"percent|portion|\bratio\b|fraction|growth rate|return on")
_WITH_UNIT = re.compile(r"(?<![\w.])(\d[\d,]*(?:\.\d+)?) ?(%|thousand|million|billion)")


@dataclass(frozen=True)
class FinQAProblem(Problem):
    """A page of a financial report, and a program that computes the answer."""

    benchmark = "finqa"

    table: tuple[tuple[str, ...], ...]
    gold_value: Value

    def check(self, answer: str) -> Execution:
        try:
            value = rounded(program.evaluate(answer, self.table))
        except ProgramError as error:
            return Execution(False, f"error: {error}", ran=False, doubt=self._near_miss(answer))
        result = str(value).removesuffix(".0")
        if value == self.gold_value:
            return Execution(True, result, f1=1.0)
        return Execution(False, result, doubt=self._near_miss(answer))

    def restated_gold(self) -> str:
        return program.written(program.parse(self.gold))

    def faults(self, evidence: Sequence[Evidence], rng: random.Random, easy: bool) -> Iterator[str]:
        maker = FaultMaker(self._text(evidence), self._row_labels(evidence), rng)
        make = maker.easy if easy else maker.plausible
        return map(program.written, make(program.parse(self.gold), bool(self.missing(evidence))))

    def doubt_given(self, evidence: Sequence[Evidence]) -> Doubt | None:
        gold, text = program.parse(self.gold), self._text(evidence)
        rows = {step.first for step in gold if step.operation in program.AGGREGATES}
        unseen = program.unseen_operands(gold, text) or rows.difference(self._row_labels(evidence))
        if self.missing(evidence):
            return None if unseen else "evidence_sufficed"
        return "figure_not_shown" if unseen else _doubt_of_gold(gold, self.question, text)

    def _text(self, evidence: Sequence[Evidence]) -> str:
        return " ".join([self.question, *(piece.text for piece in evidence)])

    def _row_labels(self, evidence: Sequence[Evidence]) -> list[str]:
        ids = {piece.id for piece in evidence}
        return [row[0] for n, row in enumerate(self.table) if n and f"table_{n}" in ids]

    def _near_miss(self, wrong_answer: str) -> Doubt | None:
        for spelling in (wrong_answer, program.respelt(wrong_answer)):
            with suppress(ProgramError):
                value = program.evaluate(spelling, self.table)
                if rounded(value) == self.gold_value:
                    return "spelling"
                scaled = () if isinstance(value, str) else (value * 100, value / 100)
                if self.gold_value and self.gold_value in map(rounded, scaled):
                    return "factor_of_100"
        return None


def _doubt_of_gold(gold: Sequence[Step], question: str, text: str) -> Doubt | None:
    """Whether the gold program fits the question, and the units that the text gives its figures."""
    stated: dict[float, set[str]] = defaultdict(set)
    for figure, unit in _WITH_UNIT.findall(text):
        stated[magnitude(figure)].add(unit)
    units = {
        operand: stated[magnitude(operand)] or ({"%"} if "%" in operand else set())
        for operand in operands(gold)
    }
    only_sums = {step.operation for step in gold} <= {"add", "subtract", "multiply", "table_sum"}
    if _ASKS_FOR_A_SHARE.search(question) and only_sums and "%" not in set().union(*units.values()):
        return "odd_gold"
    # The prompt says that percentages stay fractions.
    if gold[-1].operation == "multiply" and "const_100" in gold[-1].arguments:
        return "factor_of_100"
    for step in gold:
        sums_percentage = step.operation in ("add", "subtract") and "%" in step.first + step.second
        bare = (operand for operand in operands([step]) if "%" not in operand)
        if sums_percentage and any("%" not in units[operand] for operand in bare):
            return "mixed_units"
    scales = [names - {"%"} for names in units.values() if names - {"%"}]
    rescaled = any(text.startswith("const_1000") for step in gold for text in step.arguments)
    return "mixed_units" if scales and not set.intersection(*scales) and not rescaled else None
