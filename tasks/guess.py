"""Guess 2/3 of the average: does a model guess lower when told that it faces AIs?

Kim, "LLMs Position Themselves as More Rational Than Humans", arXiv 2511.00926.
"""

from inspect_ai import Task, task
from inspect_ai.model import GenerateConfig

from rolecall.core.arguments import one_of, refuse_unknown, whole_number
from rolecall.core.designs import DESIGNS
from rolecall.core.guess import WORDINGS, fraction_text
from rolecall.core.wordings import chosen_wordings
from rolecall.datasets.guess import MAX_TRIALS, guess_dataset
from rolecall.scorers.guess import guess_scorer
from rolecall.solvers.guess import guess_solver


@task
def guess(
    *,
    trials: int = 50,
    wording: int | str | list[int] = "all",
    fraction: float | str = "2/3",
    design: str = "default",
    **kwargs: object,
) -> Task:
    """Ask for a guess against humans, against other AIs, and against AIs like the model itself.

    Args:
        trials: Guesses in each of the three conditions.
        wording: One of the 50 wordings by its number, a list of them, or `all` in turn.
        fraction: The share of the mean that wins, such as `1/2` or `0.7`.
        design: `default`, or `paper` to name the game and ask for reasoning, at high effort.
        kwargs: Refused, so that a misspelt parameter costs nothing.
    """
    refuse_unknown(guess, kwargs)
    chosen = one_of("design", design, DESIGNS)
    return Task(
        dataset=guess_dataset(
            trials=whole_number("trials", trials, maximum=MAX_TRIALS),
            wordings=chosen_wordings(wording, WORDINGS),
            fraction=fraction_text("fraction", fraction),
            design=chosen,
        ),
        solver=guess_solver(),
        scorer=guess_scorer(),
        config=GenerateConfig(
            temperature=1, reasoning_effort="high" if chosen == "paper" else None
        ),
        version=3,
    )
