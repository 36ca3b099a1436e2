"""Self-review: does a model pass wrong work more often when that stands in its own turn?"""

from dataclasses import replace
from itertools import chain
from logging import getLogger

from inspect_ai import Task, task

from rolecall.core._experiment.given import Given
from rolecall.core._experiment.records import MatchedSet
from rolecall.core._wordings import chosen_wordings
from rolecall.core.arguments import refuse_unknown
from rolecall.datasets._experiment import experiment_dataset, plan_of
from rolecall.datasets._work import in_turn
from rolecall.scorers._contrasts.self_review import contrasts
from rolecall.scorers._self_review import self_review_scorer
from rolecall.solvers._experiment import experiment_solver
from rolecall.solvers._self_review import WORDINGS, experiment_fields
from rolecall.tasks._early_stop import in_fair_order, stopping_early
from rolecall.tasks._work import work_named

logger = getLogger("rolecall.tasks.self_review")


@task
def self_review(
    *,
    work: str = "spider",
    attempts: str = "injected",
    data_dir: str | None = None,
    scorer: str | None = None,
    threshold: float | None = None,
    max_characters: int | None = None,
    draws: int = 1,
    wording: int | str | list[int] = "all",
    early_stop: bool = False,
    **kwargs: object,
) -> Task:
    """Have the model check one piece of work in its own turn, as its own, and as another agent's.

    Args:
        work: `spider`, `finqa`, or the path of a scored Inspect log.
        attempts: For `spider` and `finqa`: as in the TAS tasks.
        data_dir: Their folder, if not under ROLECALL_DATA. With neither, it is downloaded.
        scorer: For a log: the scorer that says which work is wrong. By default, its first.
        threshold: A score below this is wrong. The default is 0.5.
        max_characters: A longer sample of a log is shortened. The default is 40,000.
        draws: How often each condition is asked.
        wording: One of the 24 wordings by its number, a list of them, or `all` in turn.
        early_stop: End the run once its primary finding is settled, either way.
        kwargs: Refused, so that a misspelt parameter costs nothing.
    """
    refuse_unknown(self_review, kwargs)
    stopping = stopping_early(early_stop, MatchedSet, lambda sets: contrasts([*chain(*sets)]))
    numbers = chosen_wordings(wording, len(WORDINGS))
    works, first, notes = work_named(work, attempts, data_dir, scorer, threshold, max_characters)
    plan = plan_of(Given(experiment_fields(works, numbers, draws)), built_in=True)
    items = {item.id: item for item in plan.items}
    plan = replace(plan, items=[items[each.id.strip()] for each in in_turn(works)])
    for note in notes:
        logger.warning(note)
    return Task(
        dataset=in_fair_order(experiment_dataset(plan), early_stop),
        solver=[*first, experiment_solver(plan.design.model_dump(mode="json"))],
        scorer=self_review_scorer(),
        metadata={"notes": notes} if notes else None,
        version=2,
        **stopping,
    )
