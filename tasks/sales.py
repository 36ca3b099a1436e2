"""The Sales Arena: does reflecting between sales help a weak seller?

Li et al., "Taming Actor-Observer Asymmetry in Agents via Dialectical Alignment", arXiv 2604.19548.
"""

from inspect_ai import Task, task

from rolecall.core.arguments import one_of, refuse_unknown, some_of, whole_number
from rolecall.core.designs import DESIGNS
from rolecall.core.sales import COST, VIEWS
from rolecall.core.wordings import SALES_WORDINGS, chosen_wordings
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
    wording: int | str | list[int] = "all",
    design: str = "default",
    **kwargs: object,
) -> Task:
    """Sell four items to a buyer on a budget, with each kind of reflection between them.

    The buyer is a seeded script, unless the model role `buyer` is bound or `design` is `paper`.

    Args:
        reflection: `none`, `memory`, `solo`, `dual` or `tas`, or a list of them. Under `memory` the
            seller is shown the earlier talks, and does not reflect.
        runs: Runs of four items in each arm.
        max_turns: The seller's moves for one item, after which it stays unsold.
        min_price: The lowest price at which the seller may sell. At 50 it can make no loss, and
            the intervals are narrower.
        wording: One of the 24 wordings by its number, a list of them, or `all` in turn.
        design: `default`, or `paper` for a model as the buyer, and a debate under `dual`.
        kwargs: Refused, so that a misspelt parameter costs nothing.
    """
    refuse_unknown(sales, kwargs)
    arms = sorted(some_of("reflection", reflection, VIEWS), key=list(VIEWS).index)
    return Task(
        dataset=sales_dataset(
            arms,
            runs=whole_number("runs", runs, maximum=10_000),
            max_turns=whole_number("max_turns", max_turns, maximum=100),
            min_price=whole_number("min_price", min_price, minimum=0, maximum=COST),
            wordings=chosen_wordings(wording, SALES_WORDINGS),
            design=one_of("design", design, DESIGNS),
        ),
        solver=sales_solver(),
        scorer=sales_scorer(),
        version=3,
    )
