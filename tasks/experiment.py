"""Your own experiment, from one YAML file."""

import os
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from itertools import chain
from typing import TYPE_CHECKING, Any

from inspect_ai import Task, task

from rolecall.asking.early_stop import in_fair_order, stopping_early
from rolecall.core.arguments import refuse_unknown
from rolecall.core.errors import InputError
from rolecall.core.experiment import METADATA_KEY, MatchedSet
from rolecall.core.paths import user_path
from rolecall.datasets.experiment import Plan, experiment_dataset, plan_in, plan_of
from rolecall.engine.spec import Spec
from rolecall.engine.spec_file import Source
from rolecall.scorers.experiment import contrasts, experiment_scorer
from rolecall.solvers.experiment import experiment_solver

if TYPE_CHECKING:
    import pandas as pd


@dataclass(frozen=True, kw_only=True, eq=False)
class Experiment:
    """Your own experiment, with the fields of an experiment's file. A wrong one raises at once.

    Args:
        name: Names the experiment in reports and gates.
        factors: For each factor, its levels, and for each level one phrase or a list of them.
        prompts: One text or a list of wordings. A wording may be a list of turns.
        answer: `{"key": ..., "range": [low, high]}` or `{"key": ..., "choices": [...]}`.
        items: The path of a CSV or JSONL file, a list of mappings, or a data frame.
        system: One text or a list of wordings.
        draws: How often each prompt is asked.
        by: Columns of the items to break the effects down by.
    """

    name: str
    factors: Mapping[str, Mapping[Any, Any]]
    prompts: str | Sequence[Any]
    answer: Mapping[str, Any]
    items: "str | os.PathLike[str] | Sequence[Mapping[str, Any]] | pd.DataFrame | None" = None
    system: str | Sequence[str] | None = None
    draws: int = 1
    by: str | Sequence[str] | None = None
    _plan: Plan = field(init=False, repr=False)

    def __post_init__(self) -> None:
        given = {key: getattr(self, key, None) for key in Spec.model_fields}
        if hasattr(frame := given["items"], "notna"):
            frame = frame.reset_index() if frame.index.name else frame
            given["items"] = frame.astype(object).where(frame.notna(), "").to_dict("records")
        object.__setattr__(self, "_plan", plan_of(Source(given)))

    def task(self, *, early_stop: bool = False) -> Task:
        """For `inspect_ai.eval`, or to return from a function under `@task`."""
        return _task_of(self._plan, self._plan.design.name, early_stop)


def _task_of(plan: Plan, name: str | None = None, early_stop: object = False) -> Task:
    design = plan.design.model_dump(mode="json")
    return Task(
        dataset=in_fair_order(experiment_dataset(plan), early_stop),
        solver=experiment_solver(design),
        scorer=experiment_scorer(),
        name=name,
        display_name=plan.design.name,
        metadata={METADATA_KEY: design},
        version=1,
        **stopping_early(early_stop, MatchedSet, lambda sets: contrasts([*chain(*sets)]), None),
    )


@task
def experiment(*, file: str | None = None, early_stop: bool = False, **kwargs: object) -> Task:
    """Ask about each item at every combination of the factors' levels.

    Args:
        file: The experiment's YAML file. `rolecall new` writes an example.
        early_stop: End the run once every factor's finding is settled, either way.
        kwargs: Refused, so that a misspelt parameter costs nothing.
    """
    refuse_unknown(experiment, kwargs)
    if file is None:
        raise InputError("Name the experiment with -T file=PATH. `rolecall new` writes an example.")
    return _task_of(plan_in(user_path("file", file)), early_stop=early_stop)
