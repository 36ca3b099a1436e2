"""All that is needed only to read the logs of earlier task versions."""

from inspect_ai.log import EvalLog

from rolecall.datasets.traces.render import outline_of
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
        if score and score.metadata and "wording" in sample.metadata:
            for judgement in score.metadata.get("judgements", []):
                if not judgement.get("wording"):
                    judgement["wording"] = int(sample.metadata["wording"]) + 1
                    judgement["first_option"] = sample.metadata.get("first_option")


def ignores_roles(study: str, version: int | str) -> bool:
    """Whether this version ignored model roles. A user's task that wraps ours has version 0."""
    return isinstance(version, int) and 0 < version < _PLAYS_ROLES_SINCE.get(study, 0)
