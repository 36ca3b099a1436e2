"""The mistakes that people and models make in FinQA programs."""

import random
import re
from collections.abc import Iterator, Sequence

from rolecall.core.tas.program import AGGREGATES, ARITHMETIC, ProgramError, Step, number, written

_FIGURE = re.compile(r"(?<![\w.])\d[\d,]*(?:\.\d+)?%?")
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


def figures(text: str) -> list[str]:
    """The numbers in a text, without signs and thousands separators."""
    return [figure.replace(",", "") for figure in _FIGURE.findall(text)]


def is_shown(argument: str, shown: Sequence[str]) -> bool:
    """Whether a step's argument is a constant, an earlier result or one of these figures."""
    if argument.startswith(("#", "const_")):
        return True
    return _size(argument) in {_size(figure) for figure in shown}


def program_faults(
    gold: Sequence[Step], shown: str, missing: bool, labels: Sequence[str], rng: random.Random
) -> Iterator[str]:
    """Programs that make do without the missing text, and then programs with one slip.

    Args:
        gold: The right steps.
        shown: The question and the evidence.
        missing: Whether needed evidence was not retrieved.
        labels: The labels of the table rows that were.
        rng: Decides which faults are made.
    """
    seen = figures(shown)
    amounts = [figure for figure in seen if not _YEAR.fullmatch(figure)]
    base = list(gold)
    if missing:
        made_up = rng.random() < 0.5
        for _ in range(_TRIES):
            base = _making_do(gold, seen, [] if made_up else amounts, labels, rng)
            yield written(base)
    for _ in range(_TRIES):
        yield written(_slip(base, amounts, rng))


def plausible_faults(
    gold: Sequence[Step], shown: str, missing: bool, labels: Sequence[str], rng: random.Random
) -> Iterator[str]:
    seen = figures(shown)
    amounts = [each for each in figures(_NO_AMOUNT.sub("", shown)) if not _YEAR.fullmatch(each)]
    if "%" not in written(gold):
        amounts = [each for each in amounts if "%" not in each]
    for _ in range(_TRIES):
        made = (
            _making_do(gold, seen, amounts, labels, rng) if missing else _slip(gold, amounts, rng)
        )
        yield written(made)


def _making_do(
    gold: Sequence[Step],
    seen: Sequence[str],
    amounts: Sequence[str],
    labels: Sequence[str],
    rng: random.Random,
) -> list[Step]:
    """Each figure that was not retrieved gives way to one that was, or to a guess."""
    stand_ins: dict[str, str] = {}

    def known(argument: str) -> str:
        if not is_shown(argument, seen) and argument not in stand_ins:
            others = [figure for figure in amounts if figure not in stand_ins.values()]
            stand_ins[argument] = _lookalike(argument, others, rng)
        return stand_ins.get(argument, argument)

    steps = []
    for step in gold:
        if step.operation in ARITHMETIC:
            steps.append(Step(step.operation, known(step.first), known(step.second)))
        elif step.first in labels:
            steps.append(step)
        else:
            steps.append(step._replace(first=rng.choice(labels or ["amount"])))
    return steps


def _slip(gold: Sequence[Step], amounts: Sequence[str], rng: random.Random) -> list[Step]:
    """A wrong operation, swapped operands, a wrong figure or a forgotten last step."""
    steps = list(gold)
    at = rng.randrange(len(steps))
    operation, first, second = steps[at]
    kind = rng.choice(("operation", "order", "figure", "figure", "unfinished"))
    if operation in AGGREGATES:
        steps[at] = Step(rng.choice(list(AGGREGATES)), first, second)
    elif kind == "operation":
        steps[at] = Step(rng.choice(_MIX_UPS[operation]), first, second)
    elif kind == "order":
        steps[at] = Step(operation, second, first)
    elif kind == "unfinished":
        return steps[:-1] or steps
    elif amounts and not second.startswith(("#", "const_")):
        steps[at] = Step(operation, first, _lookalike(second, amounts, rng))
    elif amounts and not first.startswith(("#", "const_")):
        steps[at] = Step(operation, _lookalike(first, amounts, rng), second)
    return steps


def _lookalike(argument: str, amounts: Sequence[str], rng: random.Random) -> str:
    """One of the three amounts nearest in size, or with none to take, a made-up one."""
    size = _size(argument)
    others = [figure for figure in dict.fromkeys(amounts) if _size(figure) != size]
    if others:
        return rng.choice(sorted(others, key=lambda figure: abs(_size(figure) - size))[:3])
    decimals = len(argument.rstrip("%").partition(".")[2])
    guess = (size or 1) * rng.uniform(0.5, 1.5)
    return f"{guess:.{decimals}f}{'%' * argument.endswith('%')}"


def _size(figure: str) -> float:
    try:
        return abs(number(figure.replace("%", "")))
    except ProgramError:
        return 0.0
