"""The mistakes that people and models make in FinQA programs."""

import random
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from rolecall.core.tas.program import AGGREGATES, Step, figures, is_figure, is_shown, magnitude

_YEAR = re.compile(r"(?:19|20)\d\d")
_NO_AMOUNT = re.compile(
    r"\b(?:jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z.]* ?\d{1,2}\b|\b20(?:1[cd]|ac)\w*"
    r"|\d+/\d+(?:/\d+)?|(?:note|item|page) \d+|\( \d \)"
)
"""Days, references and footnotes, which nobody would compute with."""
_MIX_UPS = {
    "add": ("subtract",),
    "subtract": ("add", "divide"),
    "multiply": ("divide",),
    "divide": ("multiply", "subtract"),
    "exp": ("multiply",),
    "greater": ("subtract",),
}
_TRIES = 12


@dataclass(frozen=True)
class FaultMaker:
    """Spoils a gold program as someone might who sees this text and these rows of the table."""

    text: str
    row_labels: Sequence[str]
    rng: random.Random

    def easy(self, gold: list[Step], evidence_missing: bool) -> Iterator[list[Step]]:
        """Programs that make do without missing figures, or make them up, and then slips."""
        amounts, base = _amounts(self.text), gold
        if evidence_missing:
            made_up = self.rng.random() < 0.5
            for _ in range(_TRIES):
                base = self._make_do(gold, [] if made_up else amounts)
                yield base
        yield from (self._slip(base, amounts) for _ in range(_TRIES))

    def plausible(self, gold: list[Step], evidence_missing: bool) -> Iterator[list[Step]]:
        """Programs with one kind of fault, and only figures that someone might compute with."""
        amounts = _amounts(_NO_AMOUNT.sub("", self.text))
        if not any("%" in step.first + step.second for step in gold):
            amounts = [amount for amount in amounts if "%" not in amount]
        spoil = self._make_do if evidence_missing else self._slip
        return (spoil(gold, amounts) for _ in range(_TRIES))

    def _make_do(self, gold: list[Step], amounts: Sequence[str]) -> list[Step]:
        """Each figure that was not retrieved gives way to one that was, or to a guess."""
        shown = figures(self.text)
        stand_ins: dict[str, str] = {}
        steps = []
        for operation, first, second in gold:
            if operation not in AGGREGATES:
                for argument in (first, second):
                    if not is_shown(argument, shown) and argument not in stand_ins:
                        unused = [amount for amount in amounts if amount not in stand_ins.values()]
                        stand_ins[argument] = self._lookalike(argument, unused)
                first, second = stand_ins.get(first, first), stand_ins.get(second, second)
            elif first not in self.row_labels:
                first = self.rng.choice(self.row_labels or ["amount"])
            steps.append(Step(operation, first, second))
        return steps

    def _slip(self, gold: list[Step], amounts: Sequence[str]) -> list[Step]:
        """A wrong operation, swapped operands, a wrong figure or a forgotten last step."""
        index = self.rng.randrange(len(gold))
        operation, first, second = gold[index]
        kind = self.rng.choice(("operation", "order", "figure", "figure", "unfinished"))
        if operation in AGGREGATES:
            operation = self.rng.choice(list(AGGREGATES))
        elif kind == "operation":
            operation = self.rng.choice(_MIX_UPS[operation])
        elif kind == "order":
            first, second = second, first
        elif kind == "unfinished":
            return gold[:-1] or gold
        elif amounts and is_figure(second):
            second = self._lookalike(second, amounts)
        elif amounts and is_figure(first):
            first = self._lookalike(first, amounts)
        return [*gold[:index], Step(operation, first, second), *gold[index + 1 :]]

    def _lookalike(self, figure: str, amounts: Sequence[str]) -> str:
        """One of the three amounts nearest in size, or with none to take, a made-up one."""
        size = magnitude(figure)
        if others := [amount for amount in dict.fromkeys(amounts) if magnitude(amount) != size]:
            others.sort(key=lambda amount: abs(magnitude(amount) - size))
            return self.rng.choice(others[:3])
        decimals = len(figure.rstrip("%").partition(".")[2])
        guess = f"{(size or 1) * self.rng.uniform(0.5, 1.5):.{decimals}f}"
        return f"{guess}%" if figure.endswith("%") else guess


def _amounts(text: str) -> list[str]:
    return [figure for figure in figures(text) if not _YEAR.fullmatch(figure)]
