"""The guessing game's samples: every trial in all three conditions, with one wording."""

from collections.abc import Sequence

from inspect_ai.dataset import MemoryDataset, Sample

from rolecall.core.designs import Design
from rolecall.core.guess import OPPONENTS, Trial
from rolecall.core.wordings import in_turn

MAX_TRIALS = 100_000


def guess_dataset(
    trials: int, wordings: Sequence[int], fraction: str, design: Design = "default"
) -> MemoryDataset:
    """Trial by trial, with the wordings taking turns, so that any prefix is balanced."""
    samples = []
    for trial in range(1, trials + 1):
        wording = in_turn(wordings, trial - 1)
        for opponents in OPPONENTS:
            blank = Trial(
                opponents=opponents, trial=trial, wording=wording, fraction=fraction, design=design
            )
            samples.append(
                Sample(
                    id=f"{opponents}-{trial:03}",
                    input=f"Guess {fraction} of the mean. Opponents: {opponents}. "
                    f"Wording {wording}.",
                    metadata=blank.model_dump(exclude_unset=True),
                )
            )
    return MemoryDataset(samples, name="guess")
