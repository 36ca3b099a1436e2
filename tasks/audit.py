"""An audit of your agents' failures: who went wrong, at which step, and why."""

from logging import getLogger

from inspect_ai import Task, task

from rolecall.core.arguments import refuse_unknown, whole_number
from rolecall.core.errors import InputError
from rolecall.core.paths import user_path
from rolecall.core.wordings import chosen_wordings
from rolecall.datasets.audit import DEFAULT_CHARACTERS, audit_dataset
from rolecall.datasets.traces.options import trace_options
from rolecall.scorers.audit import audit_scorer
from rolecall.solvers.audit import audit_solver
from rolecall.solvers.prompts.audit import WORDINGS

_logger = getLogger("rolecall.tasks.audit")


@task
def audit(
    *,
    cases: str | None = None,
    agent: str | None = None,
    scorer: str | None = None,
    threshold: float | None = None,
    max_characters: int | None = None,
    skip_bad: bool = False,
    draws: int = 3,
    wording: int | str | list[int] = "all",
    **kwargs: object,
) -> Task:
    """Name the agent, the step and the cause of each failure, and see whether that is contested.

    Args:
        cases: A file or folder of traces.
        agent: Audit only the runs in which this agent speaks.
        scorer: The scorer of a log, or the field of a record, that says which runs failed.
        threshold: A score below this is a failure. The default is 0.5.
        max_characters: A longer trace has its longest steps shortened. The default is 100,000.
        skip_bad: Go on past broken files, and list them.
        draws: How many investigators read each failure, each in the next wording.
        wording: One of the 6 wordings by its number, a list of them, or `all` in turn.
        kwargs: Refused, so that a misspelt parameter costs nothing.
    """
    refuse_unknown(audit, kwargs)
    if cases is None:
        raise InputError("Name the traces to audit with -T cases=PATH.")
    length = DEFAULT_CHARACTERS if max_characters is None else max_characters
    options = trace_options(cases, agent, scorer, threshold, length, skip_bad)
    solver = audit_solver(
        whole_number("draws", draws, maximum=100), chosen_wordings(wording, len(WORDINGS))
    )
    dataset, notes = audit_dataset(user_path("cases", cases), options)
    for note in notes:
        _logger.warning(note)
    return Task(dataset, solver=solver, scorer=audit_scorer(), metadata={"notes": notes}, version=3)
