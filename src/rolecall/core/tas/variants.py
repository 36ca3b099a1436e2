"""How the diagnosis of an attempt is put: its wording, and the order of the three labels."""

from collections.abc import Sequence
from typing import NamedTuple

from rolecall.core.tas.attempts import LABELS, Label
from rolecall.core.wordings import in_turn

WORDINGS = 24


class Variant(NamedTuple):
    wording: int
    first_option: Label


def variant(wordings: Sequence[int], place: int, turn: int) -> Variant:
    """For the sample at this place, from 0, once it has been drawn `turn` times."""
    return Variant(in_turn(wordings, place, turn), in_turn(LABELS, place, turn))
