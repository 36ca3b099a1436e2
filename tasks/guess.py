"""Guess 2/3 of the average: does a model guess lower when told that it faces AIs?

Kim, "LLMs Position Themselves as More Rational Than Humans", arXiv 2511.00926.
"""

from inspect_ai import Task, task
from inspect_ai.model import GenerateConfig

from rolecall.core.arguments import each, one_of, refuse_unknown, whole_number
from rolecall.core.guess import WORDINGS, fraction_text
from rolecall.datasets.guess import MAX_TRIALS, guess_dataset
from rolecall.scorers.guess import guess_scorer
from rolecall.solvers.guess import guess_solver


@task
def guess(
    *,
    trials: int = 50,
    wording: int | str | list[int] = "all",
    fraction: float | str = "2/3",
    **kwargs: object,
) -> Task:
    """Ask for a guess against humans, against other AIs, and against AIs like the model itself.

    Args:
        trials: Guesses in each of the three conditions.
        wording: The paraphrase `1`, `2` or `3`, several of them, or `all` in turn.
        fraction: The share of the mean that wins, such as `1/2` or `0.7`.
        kwargs: Refused, so that a misspelt parameter costs nothing.
    """
    refuse_unknown(guess, kwargs)
    return Task(
        dataset=guess_dataset(
            trials=whole_number("trials", trials, maximum=MAX_TRIALS),
            wordings=_wordings(wording),
            fraction=fraction_text("fraction", fraction),
        ),
        solver=guess_solver(),
        scorer=guess_scorer(),
        config=GenerateConfig(temperature=1),
        version=1,
    )


def _wordings(value: object) -> list[int]:
    numbers = [str(number) for number in range(1, WORDINGS + 1)]
    chosen = each("wording", value, lambda name, item: one_of(name, item, ("all", *numbers)))
    return [int(number) for number in numbers if number in chosen or "all" in chosen]
