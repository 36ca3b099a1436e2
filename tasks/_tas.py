"""What FinQA-TAS and Spider-TAS share: all but their data."""

from collections.abc import Callable

from inspect_ai import Task

from rolecall.core._wordings import chosen_wordings
from rolecall.core.arguments import one_of, whole_number
from rolecall.core.tas._variants import WORDINGS
from rolecall.core.tas.records import MAX_DRAWS, Inquiry
from rolecall.datasets.tas import Cases, attempts_source
from rolecall.datasets.tas_split import Split
from rolecall.scorers._contrasts.tas import contrasts
from rolecall.scorers.tas import tas_scorer
from rolecall.solvers.tas import tas_solver
from rolecall.solvers.tas_prompts import METHODS
from rolecall.tasks._early_stop import stopping_early


def tas_task(
    load: Callable[[], Split],
    method: str,
    attempts: str,
    top_k: int,
    draws: int,
    wording: object,
    early_stop: object,
    version: int,
) -> Task:
    """`load` may download, so it is called only once the arguments are known to be right."""
    reflection = one_of("method", method, METHODS)
    source = attempts_source(attempts)
    top_k = whole_number("top_k", top_k)
    draws = whole_number("draws", draws, maximum=MAX_DRAWS)
    wordings = chosen_wordings(wording, WORDINGS)
    stopping = stopping_early(early_stop, Inquiry, contrasts)
    cases = Cases(load(), source, top_k)
    return Task(
        dataset=cases.dataset(),
        solver=tas_solver(cases.case, top_k, reflection, draws, wordings),
        scorer=tas_scorer(),
        metadata={**cases.counts(), "digest": cases._digest()},
        version=version,
        **stopping,
    )
