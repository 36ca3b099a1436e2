"""FinQA's programs: their figures, and an interpreter that accepts what the official one does."""

import operator
import re
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

from rolecall.core.replies.reply import plain

Table = Sequence[Sequence[str]]
Value = float | str
"""A number, or the "yes" or "no" of a comparison."""

ARITHMETIC: dict[str, Callable[[Any, Any], Any]] = {
    "add": operator.add,
    "subtract": operator.sub,
    "multiply": operator.mul,
    "divide": operator.truediv,
    "exp": operator.pow,
    "greater": lambda first, second: "yes" if first > second else "no",
}
AGGREGATES: dict[str, Callable[[list[float]], float]] = {
    "table_sum": sum,
    "table_average": lambda row: sum(row) / len(row),
    "table_max": max,
    "table_min": min,
}
MAX_PROGRAM_CHARACTERS = 10_000

_FIGURE = re.compile(r"(?<![\w.])\d[\d,]*(?:\.\d+)?%?")
_TOKEN = re.compile(r"[^()]*\(|\)|[^()]+")
_INNERMOST_CALL = re.compile(r"\b(\w+)\s*\(([^()]*)\)")
_THOUSANDS_COMMA = re.compile(r"(?<=\d),(?=\d{3}\b)")


class ProgramError(Exception):
    """A program can't be read, or one of its steps fails."""


class Step(NamedTuple):
    operation: str
    first: str
    second: str

    @property
    def arguments(self) -> tuple[str, str]:
        return self.first, self.second


def parse(program: str) -> list[Step]:
    if len(program) > MAX_PROGRAM_CHARACTERS:
        raise ProgramError("the program is too long")
    tokens = [token for part in program.strip().split(", ") for token in _TOKEN.findall(part)]
    steps: list[Step] = []
    for start in range(0, len(tokens), 4):
        opening, *rest = tokens[start : start + 4]
        operation = opening.removesuffix("(")
        if operation not in ARITHMETIC and operation not in AGGREGATES:
            raise ProgramError(f"step {len(steps)} starts with no known operation")
        if len(rest) < 3 and ")" not in rest:
            break  # The official reader drops a last step that was never closed.
        if rest[2:] != [")"] or opening == operation or set("()") & set(rest[0] + rest[1]):
            raise ProgramError(f"step {len(steps)} is not of the form operation(a, b)")
        steps.append(Step(operation, rest[0].strip(), rest[1].strip()))
    if not steps:
        raise ProgramError("there is no step")
    return steps


def written(steps: Sequence[Step]) -> str:
    return ", ".join(f"{operation}({first}, {second})" for operation, first, second in steps)


def evaluate(program: str, table: Table) -> Value:
    """The result of the last step, not yet rounded."""
    results: dict[int, Value] = {}
    for index, step in enumerate(parse(program)):
        try:
            results[index] = _result(step, results, table)
        except ZeroDivisionError:
            raise ProgramError(f"step {index} divides by zero") from None
        except (OverflowError, TypeError, ValueError):
            raise ProgramError(f"step {index} can't be computed") from None
    last = results[len(results) - 1]
    if not isinstance(last, float) and last not in ("yes", "no"):
        raise ProgramError("the result is not a real number")
    return last


def rounded(value: Value) -> Value:
    """As the official verdict compares it."""
    return value if isinstance(value, str) else round(value, 5)


def number(text: str) -> float:
    """`1,200`, `5%`, `const_100` or `const_m1`."""
    bare = text.replace(",", "")
    try:
        if "%" in bare:
            return float(bare.replace("%", "")) / 100
        return -1.0 if bare == "const_m1" else float(bare.replace("const_", ""))
    except ValueError:
        raise ProgramError(f"{text[:40]!r} is not a number") from None


def magnitude(figure: str) -> float:
    """A figure without its sign and any percent sign, or 0 if it is no number."""
    try:
        return abs(number(figure.replace("%", "")))
    except ProgramError:
        return 0.0


def figures(text: str) -> list[str]:
    """The numbers in a text, without signs and thousands separators."""
    return [figure.replace(",", "") for figure in _FIGURE.findall(text)]


def is_figure(argument: str) -> bool:
    """Whether an argument is taken from the report, and is no constant or earlier result."""
    return not argument.startswith(("#", "const_"))


def is_shown(argument: str, shown: Sequence[str]) -> bool:
    """Whether an argument is a constant, an earlier result or one of these figures."""
    return not is_figure(argument) or magnitude(argument) in map(magnitude, shown)


def operands(steps: Sequence[Step]) -> list[str]:
    """The figures that a program computes with."""
    arithmetic = (step for step in steps if step.operation in ARITHMETIC)
    return [argument for step in arithmetic for argument in step.arguments if is_figure(argument)]


def unseen_operands(steps: Sequence[Step], text: str) -> list[str]:
    """The figures that a program computes with, and that the text does not hold."""
    shown = figures(text)
    return [operand for operand in operands(steps) if not is_shown(operand, shown)]


def respelt(program: str) -> str:
    """What a forgiving reader would make of `$5`, `Add(1,2)`, steps on lines and nested calls."""
    text = re.sub(r"[$`]", "", plain(program[: MAX_PROGRAM_CHARACTERS + 1]).lower())
    steps: list[Step] = []
    outer: list[int] = []  # The writer's #n counts only the steps that stand alone.

    def absolute(argument: str) -> str:
        earlier = re.fullmatch(r"#(\d{1,4})", argument)
        if earlier and int(earlier[1]) < len(outer):
            return f"#{outer[int(earlier[1])]}"
        return argument.strip("\"'").replace("@", "#")

    while call := _INNERMOST_CALL.search(text):
        arguments = _two_arguments(call[1], call[2])
        if len(arguments) != 2:
            return program
        steps.append(Step(call[1], *(absolute(argument.strip()) for argument in arguments)))
        before, after = text[: call.start()], text[call.end() :]
        if "(" in before:
            text = f"{before}@{len(steps) - 1}{after}"
        else:
            outer.append(len(steps) - 1)
            text = before + after
    return program if text.strip(" \t\n,;.[]") else written(steps)


def _two_arguments(operation: str, text: str) -> list[str]:
    if operation in AGGREGATES:
        return [re.sub(r",\s*none\s*$", "", text), "none"]
    return (text if text.count(",") == 1 else _THOUSANDS_COMMA.sub("", text)).split(",")


def _result(step: Step, results: dict[int, Any], table: Table) -> Any:
    if step.operation in ARITHMETIC:
        result = ARITHMETIC[step.operation](*(_value(text, results) for text in step.arguments))
        # Python would join two words, and a chain of such steps doubles them each time.
        return result[:8] if isinstance(result, str) else result
    rows = {row[0]: row[1:] for row in table if row}
    if step.first not in rows:
        raise ProgramError(f"no row is labelled {step.first[:40]!r}")
    cells = (cell.replace("$", "").split("(")[0].strip() for cell in rows[step.first])
    return AGGREGATES[step.operation]([number(cell) for cell in cells])


def _value(text: str, results: dict[int, Any]) -> Any:
    if "#" not in text:
        return number(text)
    index = int(text.replace("#", ""))
    if index not in results:
        raise ProgramError(f"#{index} is not an earlier step")
    return results[index]
