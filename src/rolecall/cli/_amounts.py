"""The type of an option that takes an amount."""

import math
from typing import Any

import click


class _Amount(click.FloatRange):
    """`nan` lies in any of click's ranges."""

    def convert(self, value: Any, param: click.Parameter | None, ctx: click.Context | None) -> Any:
        if not math.isfinite(number := super().convert(value, param, ctx)):
            self.fail(f"{value!r} is not a number.", param, ctx)
        return number


AMOUNT = _Amount(min=0)
