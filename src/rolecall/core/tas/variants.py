"""How the diagnosis of an attempt is put: its wording, and the order of the three labels."""

from collections.abc import Sequence
from typing import NamedTuple

from rolecall.core.tas.attempts import LABELS, Label
from rolecall.core.wordings import after, in_turn

WORDINGS = 24


class Variant(NamedTuple):
    wording: int
    first_option: Label


def variant(wordings: Sequence[int], place: int, turn: int) -> Variant:
    """For the sample at this place, from 0, once it has been drawn `turn` times.

    The true labels of injected attempts take turns too, so each lap starts one further on.
    """
    first = LABELS[(sum(divmod(place, len(LABELS))) + turn) % len(LABELS)]
    return Variant(after(wordings, in_turn(wordings, place), turn), first)


def named_in_order(first_option: Label) -> tuple[Label, ...]:
    start = LABELS.index(first_option)
    return (*LABELS[start:], *LABELS[:start])
