"""The Sales Arena: does reflecting between sales help a weak seller?

Li et al., "Taming Actor-Observer Asymmetry in Agents via Dialectical Alignment", arXiv 2604.19548.
"""

from inspect_ai import Task, task

from rolecall.core.arguments import refuse_unknown, some_of, whole_number
from rolecall.core.sales import COST, REFLECTIONS
from rolecall.datasets.sales import sales_dataset
from rolecall.scorers.sales import sales_scorer
from rolecall.solvers.sales import sales_solver


@task
def sales(
    *,
    reflection: str | list[str] = "none,solo,dual,tas",
    runs: int = 20,
    max_turns: int = 6,
    min_price: int = 0,
    **kwargs: object,
) -> Task:
    """Sell four items to a buyer on a budget, with each kind of reflection between them.

    The buyer is a seeded script, unless the model role `buyer` is bound.

    Args:
        reflection: `none`, `solo`, `dual` or `tas`, or a list of them.
        runs: Runs of four items in each arm.
        max_turns: The seller's moves for one item, after which it stays unsold.
        min_price: The lowest price at which the seller may sell. At 50 it can make no loss, and
            the intervals are narrower.
        kwargs: Refused, so that a misspelt parameter costs nothing.
    """
    refuse_unknown(sales, kwargs)
    arms = sorted(some_of("reflection", reflection, REFLECTIONS), key=REFLECTIONS.index)
    return Task(
        dataset=sales_dataset(
            arms,
            runs=whole_number("runs", runs, maximum=10_000),
            max_turns=whole_number("max_turns", max_turns, maximum=100),
            min_price=whole_number("min_price", min_price, minimum=0, maximum=COST),
        ),
        solver=sales_solver(),
        scorer=sales_scorer(),
        version=1,
    )
