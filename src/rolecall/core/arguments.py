"""Checks for task arguments, in every form that `-T name=value` delivers them.

Inspect turns `a=4,8` into `["4", "8"]`, `a=[4,8]` into numbers and `a=no` into False.
"""

import difflib
import inspect
import math
import re
from collections.abc import Callable, Collection, Mapping, Sequence
from numbers import Real
from typing import Any, TypeVar

from rolecall.core.errors import InputError

T = TypeVar("T")
Option = TypeVar("Option", bound=str)


def slug(label: str) -> str:
    """A label without its letter case and spelling of spaces: `Human-Agent` is `human_agent`."""
    return re.sub(r"[\s_-]+", "_", label.strip().casefold())


def one_of(name: str, value: object, options: Collection[Option]) -> Option:
    """One of the options, in any letter case."""
    # `-T a=None` reaches us as None, and some parameters have an option of that name.
    given = slug(str(value))
    for option in options:
        if slug(option) == given:
            return option
    raise InputError(f"{name} must be one of {', '.join(options)}; got {value!r}.")


def whole_number(name: str, value: object, minimum: int = 1, maximum: int | None = None) -> int:
    number = _as_number(value)
    top = math.inf if maximum is None else maximum
    if number is None or not number.is_integer() or not minimum <= number <= top:
        allowed = f"of at least {minimum}" if maximum is None else f"from {minimum} to {maximum}"
        raise InputError(f"{name} must be a whole number {allowed}; got {value!r}.")
    return int(number)


def finite_number(name: str, value: object) -> float:
    number = _as_number(value)
    if number is None or not math.isfinite(number):
        raise InputError(f"{name} must be a number; got {value!r}.")
    return number


def flag(name: str, value: object) -> bool:
    word = str(value).strip().casefold()
    if word in ("true", "yes", "on", "1"):
        return True
    if word in ("false", "no", "off", "0"):
        return False
    raise InputError(f"{name} must be true or false; got {value!r}.")


def each(name: str, value: object, check: Callable[[str, object], T]) -> list[T]:
    """One value or a list of them, each checked, without repeats."""
    if isinstance(value, str):
        value = value.split(",")
    values = value if isinstance(value, list | tuple) else [value]
    if not values:
        raise InputError(f"{name} must hold at least one value; got an empty list.")
    return list(dict.fromkeys(check(name, item) for item in values))


def some_of(name: str, value: object, options: Collection[Option]) -> list[Option]:
    """One option or a list of them."""
    return each(name, value, lambda name, item: one_of(name, item, options))


def refuse_unknown(task: Callable[..., Any], unknown: Mapping[str, object]) -> None:
    """Stop on a misspelt parameter. Inspect would only warn, and run the default experiment."""
    if not unknown:
        return
    parameters = inspect.signature(task).parameters.values()
    known = [p.name for p in parameters if p.kind is not p.VAR_KEYWORD]
    name = next(iter(unknown))
    raise InputError(f"There is no parameter {name!r}. {instead_of(name, known)}")


def instead_of(name: str, known: Sequence[str]) -> str:
    """What to say after an unknown name."""
    near = difflib.get_close_matches(name.casefold(), known, 1)
    allowed = f"Allowed: {', '.join(known) or 'none'}."
    return f"Did you mean {near[0]}? {allowed}" if near else allowed


def _as_number(value: object) -> float | None:
    if isinstance(value, bool) or not isinstance(value, Real | str):
        return None
    try:
        return float(value)
    except (ValueError, OverflowError):
        return None
