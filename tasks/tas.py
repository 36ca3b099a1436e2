"""What FinQA-TAS and Spider-TAS share: all but their data."""

from collections.abc import Callable

from inspect_ai import Task

from rolecall.asking.early_stop import stopping_early
from rolecall.core.arguments import one_of, whole_number
from rolecall.core.tas.problem import Split
from rolecall.core.tas.records import MAX_DRAWS, Inquiry
from rolecall.core.tas.variants import WORDINGS
from rolecall.core.wordings import chosen_wordings
from rolecall.datasets.tas import AttemptSource, attempts_source
from rolecall.scorers.tas import tas_scorer
from rolecall.scorers.tas_estimates import contrasts
from rolecall.solvers.prompts.tas import METHODS
from rolecall.solvers.tas import tas_solver


def tas_task(
    load: Callable[[], Split],
    *,
    method: str,
    attempts: str,
    top_k: int,
    draws: int,
    wording: object,
    early_stop: object,
    margin: object,
    version: int,
) -> Task:
    """`load` may download, so it is called only once the arguments are known to be right."""
    checked_method = one_of("method", method, METHODS)
    source = attempts_source(attempts)
    top_k = whole_number("top_k", top_k)
    draws = whole_number("draws", draws, maximum=MAX_DRAWS)
    wordings = chosen_wordings(wording, WORDINGS)
    # A margin is about the gaps between the roles, so those have to be settled as well as accuracy.
    primary = 1 if margin is None else None
    stopping = stopping_early(early_stop, Inquiry, contrasts, primary, margin=margin)
    cases = AttemptSource(load(), source, top_k)
    return Task(
        dataset=cases.dataset(),
        solver=tas_solver(
            cases.case, top_k=top_k, method=checked_method, draws=draws, wordings=wordings
        ),
        scorer=tas_scorer(),
        metadata=cases.metadata(),
        version=version,
        **stopping,
    )
