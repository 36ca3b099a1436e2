"""An audit of your agents' failures: who went wrong, at which step, and why."""

from logging import getLogger

from inspect_ai import Task, task

from rolecall.core.arguments import flag, refuse_unknown, whole_number
from rolecall.core.errors import InputError
from rolecall.core.paths import user_path
from rolecall.core.wordings import chosen_wordings
from rolecall.datasets.audit import audit_dataset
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
    other_fields: str = "refuse",
    draws: int = 1,
    wording: int | str | list[int] = "all",
    failed: bool = False,
    both_roles: bool = False,
    **kwargs: object,
) -> Task:
    """Name the agent, the step and the cause of each failure, and propose a fix.

    Args:
        cases: A file or folder of traces.
        agent: Audit only the runs in which this agent speaks.
        scorer: The scorer of a log, or the field of a record, that says which runs failed.
        threshold: A score below this is a failure. The default is 0.5.
        max_characters: A longer trace is read in parts. The default is the model's context.
        skip_bad: Skip files that can't be read, and list them.
        other_fields: `show` or `hide` text in unknown fields outside the conversation.
        draws: How many investigators read each failure, each in the next wording.
        wording: One of the 6 wordings by its number, a list of them, or `all` in turn.
        failed: Tell the judge that every run failed, even where its file does not say so.
        both_roles: Also ask who is to blame, as the agent and as its reviewer. Adds four calls.
        kwargs: Refused, so that a misspelt parameter costs nothing.
    """
    refuse_unknown(audit, kwargs)
    if cases is None:
        raise InputError("Name the traces to audit with -T cases=PATH.")
    options = trace_options(cases, agent, scorer, threshold, max_characters, skip_bad, other_fields)
    solver = audit_solver(
        whole_number("draws", draws, maximum=100),
        chosen_wordings(wording, len(WORDINGS)),
        None if max_characters is None else options.max_characters,
        flag("both_roles", both_roles),
    )
    dataset, notes = audit_dataset(user_path("cases", cases), options, flag("failed", failed))
    for note in notes:
        _logger.warning(note)
    return Task(dataset, solver=solver, scorer=audit_scorer(), metadata={"notes": notes}, version=4)
