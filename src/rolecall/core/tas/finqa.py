"""A FinQA question: a page of a financial report, and a program that computes the answer."""

import random
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass

from rolecall.core.tas.finqa_doubts import all_shown, doubt_of_gold
from rolecall.core.tas.problem import Doubt, Evidence, Execution, Problem
from rolecall.core.tas.program import (
    ProgramError,
    Value,
    evaluate,
    parse,
    respelt,
    rounded,
    written,
)
from rolecall.core.tas.program_faults import plausible_faults, program_faults


@dataclass(frozen=True)
class FinQAProblem(Problem):
    benchmark = "finqa"

    table: tuple[tuple[str, ...], ...]
    gold_value: Value

    def check(self, answer: str) -> Execution:
        try:
            value = rounded(evaluate(answer, self.table))
        except ProgramError as error:
            return Execution(False, f"error: {error}", ran=False, doubt=self._doubt(answer))
        result = str(value).removesuffix(".0")
        if value == self.gold_value:
            return Execution(True, result, f1=1.0)
        return Execution(False, result, doubt=self._doubt(answer))

    def restated_gold(self) -> str:
        return written(parse(self.gold))

    def faults(self, evidence: Sequence[Evidence], rng: random.Random) -> Iterator[str]:
        shown, labels = self._shown(evidence)
        return program_faults(parse(self.gold), shown, bool(self.missing(evidence)), labels, rng)

    def plausible_faults(self, evidence: Sequence[Evidence], rng: random.Random) -> Iterator[str]:
        shown, labels = self._shown(evidence)
        return plausible_faults(parse(self.gold), shown, bool(self.missing(evidence)), labels, rng)

    def doubt_given(self, evidence: Sequence[Evidence]) -> Doubt | None:
        gold, (shown, labels) = parse(self.gold), self._shown(evidence)
        suffices = all_shown(gold, shown, labels)
        if self.missing(evidence):
            return "evidence_sufficed" if suffices else None
        return doubt_of_gold(gold, self.question, shown) if suffices else "figure_not_shown"

    def _shown(self, evidence: Sequence[Evidence]) -> tuple[str, list[str]]:
        """All the text, and the labels of the table's rows in it."""
        ids = {piece.id for piece in evidence}
        labels = [row[0] for n, row in enumerate(self.table) if n and f"table_{n}" in ids]
        return " ".join([self.question, *(piece.text for piece in evidence)]), labels

    def _doubt(self, wrong: str) -> Doubt | None:
        for program in (wrong, respelt(wrong)):
            with suppress(ProgramError):
                value = evaluate(program, self.table)
                if rounded(value) == self.gold_value:
                    return "spelling"
                if self._off_by_100(value):
                    return "factor_of_100"
        return None

    def _off_by_100(self, value: Value) -> bool:
        if isinstance(value, str) or not self.gold_value:
            return False
        return self.gold_value in (rounded(value * 100), rounded(value / 100))
