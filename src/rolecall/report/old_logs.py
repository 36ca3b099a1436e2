"""All that is needed only to read the logs of earlier task versions."""

from inspect_ai.log import EvalLog

from rolecall.core.afb import CaseRecord
from rolecall.datasets.traces.render import outline_of
from rolecall.scorers.afb import with_conditions
from rolecall.studies.audit import AUDIT, turns_by_headings

_PLAYS_ROLES_SINCE = {"afb": 3, "finqa_tas": 2, "spider_tas": 2}
"""Earlier versions of these tasks accepted a model role, and never played it."""


def upgrade(log: EvalLog) -> None:
    """Fill in, in memory, what older records lack.

    Version 1 of AFB kept a case's one wording and option order in its sample, not in its record.
    The audits of 0.2.0 kept no outline of a sample's steps.
    """
    for sample in log.samples or []:
        if AUDIT.scorer in (sample.scores or {}) and "outline" not in sample.metadata:
            sample.metadata["outline"] = outline_of(turns_by_headings(str(sample.input)))
        score = (sample.scores or {}).get("afb_scorer")
        if score and "wording" in sample.metadata:
            record = with_conditions(CaseRecord.model_validate(score.metadata), sample.metadata)
            score.metadata = record.model_dump(by_alias=True)


def ignores_roles(study: str, version: int | str) -> bool:
    """Whether this version ignored model roles. A user's task that wraps ours has version 0."""
    return isinstance(version, int) and 0 < version < _PLAYS_ROLES_SINCE.get(study, 0)
