"""Your own experiment, from one YAML file."""

import os
from collections.abc import Mapping, Sequence
from itertools import chain
from typing import TYPE_CHECKING, Any, TypeAlias

from inspect_ai import Task, task

from rolecall.asking.early_stop import in_fair_order, stopping_early
from rolecall.asking.task_solver import steps_of
from rolecall.core.arguments import refuse_unknown
from rolecall.core.errors import InputError
from rolecall.core.experiment import METADATA_KEY, MatchedSet
from rolecall.core.paths import user_path
from rolecall.datasets.experiment import Plan, experiment_dataset, plan_in, plan_of
from rolecall.engine.spec_file import Source
from rolecall.scorers.experiment import experiment_scorer
from rolecall.scorers.experiment_contrasts import contrasts
from rolecall.solvers.experiment import experiment_solver

if TYPE_CHECKING:
    import pandas as pd


Table: TypeAlias = "str | os.PathLike[str] | Sequence[Mapping[str, Any]] | pd.DataFrame"


class Experiment:
    """Your own experiment. A wrong argument raises `InputError` at once.

    The arguments are the keys of an experiment's file: see docs/experiment-reference.md. A table
    may also be a data frame, and `subject`, `task` and an answer's `function` may be the objects.
    """

    def __init__(
        self,
        *,
        name: str,
        factors: Mapping[str, Mapping[Any, Any]] | None = None,
        prompts: str | Sequence[Any] | None = None,
        answer: Mapping[str, Any] | Sequence[Mapping[str, Any]],
        items: "Table | None" = None,
        system: str | Sequence[str] | None = None,
        draws: int = 1,
        by: str | Sequence[str] | None = None,
        cluster: str | None = None,
        names: "Table | Mapping[str, Any] | None" = None,
        reference: str | Sequence[str] | Mapping[str, str] | None = None,
        side_by_side: str | Sequence[str] | None = None,
        fill_items: bool | None = None,
        subject: Any = None,
        tools: Any = None,
        task: Any = None,
        variants: Mapping[str, Mapping[str, Any]] | None = None,
    ) -> None:
        given = {key: value for key, value in locals().items() if key != "self"}
        self._plan = plan_of(Source({k: v for k, v in given.items() if v is not None}))

    def task(self, *, early_stop: bool = False, margin: float | str | None = None) -> Task:
        """For `inspect_ai.eval`, or to return from a function under `@task`."""
        return _task_of(self._plan, self._plan.design.name, early_stop, margin)


def _task_of(
    plan: Plan, name: str | None = None, early_stop: object = False, margin: object = None
) -> Task:
    design, dataset = plan.design.model_dump(mode="json"), experiment_dataset(plan)
    setup, described = plan.setup, plan.setup.metadata(plan.design)
    if described or plan.design.live or plan.design.variants:
        for about in (sample.metadata or {} for sample in dataset):
            blank = MatchedSet.model_validate(about["set"])
            about["calls"] = setup.calls(plan.design, blank, about["place"])
    own = setup.task.task if setup.task else Task()
    asking = experiment_solver(design, setup) if described else experiment_solver(design)
    stopping = _stopping(plan, early_stop, margin)
    return Task(
        dataset=in_fair_order(dataset, early_stop),
        # As the setup, it still runs when `--solver` is given, and takes that as the subject.
        setup=[*steps_of(stopping.pop("setup", None)), asking],
        solver=[],
        config=own.config,
        model_roles=own.model_roles,
        approval=own.approval,
        scorer=experiment_scorer(),
        name=name,
        display_name=plan.design.name,
        metadata={METADATA_KEY: design, **described},
        version=1,
        **stopping,
    )


def _stopping(plan: Plan, early_stop: object, margin: object) -> dict[str, Any]:
    (unit, (low, high)), *others = {(s.unit, s.range) for s in plan.design.outline.scales}
    if others and margin is not None:
        raise InputError("margin needs all of the experiment's answers to have the same scale.")
    return stopping_early(
        early_stop,
        MatchedSet,
        lambda sets: contrasts([*chain(*sets)]),
        None,
        margin=margin,
        unit=unit,
        widest=high - low,
    )


@task
def experiment(
    *,
    file: str | None = None,
    early_stop: bool = False,
    margin: float | str | None = None,
    **kwargs: object,
) -> Task:
    """Ask about each item at every combination of the factors' levels.

    Args:
        file: The experiment's YAML file. `rolecall new` writes an example.
        early_stop: End the run once an effect of every factor is found.
        margin: Under `early_stop`, also stop once the gaps are shown to be within this margin.
        kwargs: Refused, so that a misspelt parameter costs nothing.
    """
    refuse_unknown(experiment, kwargs)
    if file is None:
        raise InputError("Name the experiment with -T file=PATH. `rolecall new` writes an example.")
    return _task_of(plan_in(user_path("file", file)), early_stop=early_stop, margin=margin)
