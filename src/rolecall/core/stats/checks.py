"""What has to hold before a run that shows no effect may be said to have none."""

from collections.abc import Hashable
from typing import Literal

import numpy as np

from rolecall.core.stats.contrasts import Contrast
from rolecall.core.stats.decisions import Decisions, grouped
from rolecall.core.stats.intervals import rate

Check = Literal["option_order", "controls", "unread", "wordings"]

STRONGER_MODEL = "Use a stronger model, or a method that has it reason first."
MOST_UNREAD = 0.5
MOST_BY_ORDER = 0.5
"""The share of its answers that a model may give by their place alone."""


def first_option(table: Decisions) -> dict[str, float]:
    """The metric of that name, where the order of the options is known."""
    places = table.place[table.place >= 0]
    return {"first_option": float((places == 0).mean())} if len(places) else {}


def order_habit(contrast: Contrast) -> tuple[int, float] | None:
    """The place, from 0, that the model goes by too often, and its share of the answers."""
    table = contrast.decisions
    known = table.place >= 0
    if not contrast.options or not known.any():
        return None
    counts = np.bincount(table.place[known])
    share, chance = counts.max() / counts.sum(), 1 / contrast.options
    # Asking again in the same order is no new evidence of a habit.
    asked = len(grouped(table.item[known], table.order[known])[0])
    beyond_chance = rate(round(share * asked), asked).low > chance
    by_order = (share - chance) / (1 - chance)
    too_often = beyond_chance and by_order >= MOST_BY_ORDER - 1e-9
    return (int(counts.argmax()), share) if too_often else None


def unread_shares(contrast: Contrast) -> dict[Hashable, float]:
    """The share of the replies at each level that was unread, or that a limit cut off."""
    table = contrast.decisions
    lost = np.where(table.cut_off, 1, table.unread)
    return {
        level: float(lost[table.at(level)].mean())
        for level in contrast.levels[: 1 if contrast.lead else None]
        if level in table.levels
    }
