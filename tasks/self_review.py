"""Self-review: does a model pass wrong work more often when that stands in its own turn?"""

from dataclasses import replace
from itertools import chain
from logging import getLogger
from typing import Any

from inspect_ai import Task, task
from inspect_ai.solver import Solver

from rolecall.asking.early_stop import in_fair_order, stopping_early
from rolecall.asking.hooks import prepare_solver
from rolecall.core.arguments import one_of, refuse_unknown, slug
from rolecall.core.errors import InputError
from rolecall.core.experiment import MatchedSet
from rolecall.core.paths import user_path
from rolecall.core.seeds import interleaved
from rolecall.core.tas.retrieval import DEFAULT_TOP_K
from rolecall.core.wordings import chosen_wordings
from rolecall.datasets.experiment import experiment_dataset, plan_of
from rolecall.datasets.self_review import Work, logged_work, sums
from rolecall.datasets.tas import AttemptSource, attempts_source, load_split
from rolecall.datasets.traces.options import trace_options
from rolecall.engine.spec_file import Source
from rolecall.scorers.self_review import contrasts, self_review_scorer
from rolecall.solvers.experiment import experiment_solver
from rolecall.solvers.self_review import WORDINGS, experiment_fields, own_attempt, tas_work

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
    answer: str = "choice",
    early_stop: bool = False,
    margin: float | str | None = None,
    **kwargs: object,
) -> Task:
    """Have the model check one piece of work in its own turn, as its own, and as another agent's.

    Args:
        work: `spider`, `finqa`, `sums`, or the path of a scored Inspect log.
        attempts: For `spider` and `finqa`: as in the TAS tasks.
        data_dir: Their folder, if not under ROLECALL_DATA. With neither, it is downloaded.
        scorer: For a log: the scorer that says which work is wrong. By default, its first.
        threshold: A score below this is wrong. The default is 0.5.
        max_characters: A longer sample of a log is shortened. The default is 40,000.
        draws: How often each condition is asked.
        wording: One of the 24 wordings by its number, a list of them, or `all` in turn.
        answer: `choice`, or `logprobs` for the probability of the verdict `correct`.
        early_stop: End the run once its primary effect is found.
        margin: Under `early_stop`, also stop once the gap is shown to be within this margin.
        kwargs: Refused, so that a misspelt parameter costs nothing.
    """
    refuse_unknown(self_review, kwargs)
    prepare_solver("self_review", ())
    stopping = stopping_early(
        early_stop, MatchedSet, lambda sets: contrasts([*chain(*sets)]), margin=margin
    )
    numbers = chosen_wordings(wording, len(WORDINGS))
    logprobs = one_of("answer", answer, ("choice", "logprobs")) == "logprobs"
    log_options = {"scorer": scorer, "threshold": threshold, "max_characters": max_characters}
    works, authors, notes = _work_named(work, attempts, data_dir, log_options)
    plan = plan_of(Source(experiment_fields(works, numbers, draws, logprobs)), built_in=True)
    # Wrong and right work alternate, for as long as each lasts.
    right = [item for item in plan.items if item.cells["truth"] == "right"]
    others = [item for item in plan.items if item.cells["truth"] != "right"]
    plan = replace(plan, items=interleaved([others, right]))
    for note in notes:
        logger.warning(note)
    return Task(
        dataset=in_fair_order(experiment_dataset(plan), early_stop),
        solver=[*authors, experiment_solver(plan.design.model_dump(mode="json"))],
        scorer=self_review_scorer(),
        metadata={"notes": notes} if notes else None,
        version=2,
        **stopping,
    )


def _work_named(
    work: object, attempts: object, data_dir: object, log_options: dict[str, Any]
) -> tuple[list[Work], list[Solver], list[str]]:
    """The pieces of work, any solver that has yet to make them, and notes for the user."""
    source, name = attempts_source(attempts), slug(str(work))
    if name in (*DEFAULT_TOP_K, "sums") and any(v is not None for v in log_options.values()):
        raise InputError("scorer, threshold and max_characters apply only to work=LOG.")
    if name in DEFAULT_TOP_K:
        benchmark = one_of("work", work, DEFAULT_TOP_K)
        cases = AttemptSource(
            load_split(benchmark, "dev", data_dir), source, DEFAULT_TOP_K[benchmark]
        )
        works = tas_work(cases)
        if all(piece.truth == "right" for piece in works):
            raise InputError(
                "attempts has no wrong answer that was given all the evidence it needed."
            )
        return works, [own_attempt(cases.case)] if source == "model" else [], []
    if source != "injected":
        raise InputError("attempts applies only to work=spider and work=finqa.")
    if name == "sums":
        return sums(), [], []
    try:
        path = user_path("work", work)
    except InputError as error:
        allowed = "Allowed: spider, finqa, sums or an Inspect log."
        raise InputError(f"{error.message} {allowed}") from None
    works, note = logged_work(path, trace_options(path, None, **log_options))
    return works, [], [note]
