"""All that is needed only to read the logs of earlier task versions."""

from collections.abc import Iterator, Sequence
from functools import cache
from itertools import pairwise
from typing import Any

from inspect_ai.log import EvalLog, EvalSample, read_eval_log
from inspect_ai.model import ChatMessage

from rolecall.core.afb import CaseRecord
from rolecall.core.experiment import METADATA_KEY
from rolecall.core.replies import Cause, Reply
from rolecall.datasets.traces.render import outline_of
from rolecall.engine.design import Design
from rolecall.scorers.afb import with_conditions
from rolecall.studies.audit import AUDIT, turns_by_headings

FOUR_LOOKS = (0.1, 0.7)
"""The parts of the 5% that the samples of 0.2.0 stored under `early_stop`."""
_PLAYS_ROLES_SINCE = {"afb": 3, "finqa_tas": 2, "spider_tas": 2}
"""Earlier versions of these tasks accepted a model role, and never played it."""
_NO_REPLY = "(no reply)"
_TOLD_IT_REFUSED = ("Your reply declined", "Votre message refusait", "你的回复拒绝")
"""How the second request began after a refusal, which includes a provider's block."""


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
    _add_first_causes(log)
    _add_carriers(log)


def _add_carriers(log: EvalLog) -> None:
    """The experiments of 0.2.0 did not record which name or phrase stood for a level."""
    if not (stored := (log.eval.metadata or {}).get(METADATA_KEY)):
        return
    design = cache(lambda: Design.model_validate(stored))
    for sample in log.samples or []:
        score, given = (sample.scores or {}).get("experiment_scorer"), sample.metadata
        record = score.metadata if score else None
        if record and "carriers" not in record and _is_plain(record["outline"]):
            record["carriers"] = design().carriers(given["place"], given["item"])


def _add_first_causes(log: EvalLog) -> None:
    """Up to 0.2.0, only a sample's messages show that a first reply was a refusal."""
    made = {(sample.id, sample.epoch): _decisions(sample) for sample in log.samples or []}
    lacking = {
        key: decisions
        for key, decisions in made.items()
        if any(_asked_twice(decision) and "first_cause" not in decision for decision in decisions)
    }
    if not lacking:
        return
    for sample in read_eval_log(log.location, exclude_fields={"events", "store"}).samples or []:
        decisions = lacking.get((sample.id, sample.epoch), [])
        causes = _first_causes(decisions, sample.messages)
        for decision, cause in zip(decisions, causes, strict=True):
            decision.setdefault("first_cause", cause)


def _decisions(sample: EvalSample) -> list[dict[str, Any]]:
    """The parts of a record that hold one decision each, in the order in which they were made."""
    for name, score in (sample.scores or {}).items():
        record = score.metadata or {}
        if name in ("experiment_scorer", "self_review_scorer") and _is_plain(record["outline"]):
            return list(record["answers"])
        if name == "trust_scorer" and "played" in record:
            return [*record["played"], *([record] if record.get("cause") else [])]
    return []


def _is_plain(outline: dict[str, Any]) -> bool:
    """Whether it has one JSON answer and no variants, as every experiment of those releases."""
    return set(outline) == {"name", "factors", "answer"} and "kind" not in outline["answer"]


def _asked_twice(decision: dict[str, Any]) -> bool:
    """The decision that ended a trust game is the game's own record, which has just a cause."""
    return bool(decision.get("asked_twice", decision.get("cause")))


def _first_causes(
    decisions: Sequence[dict[str, Any]], messages: Sequence[ChatMessage]
) -> Iterator[Cause | None]:
    """By today's rule for a refusal. A sample that a limit stopped may lack its messages."""
    replies = (pair for pair in pairwise([*messages, *messages[:1]]) if pair[0].role == "assistant")
    for decision in decisions:
        first = next(replies, None)
        if first is None or not _asked_twice(decision):
            yield decision.get("cause")
            continue
        next(replies, None)
        reply, complaint = (message.text for message in first)
        if reply == _NO_REPLY:
            yield "refused" if complaint.startswith(_TOLD_IT_REFUSED) else "empty"
        else:
            yield Reply(reply).why_unread()


def ignores_roles(study: str, version: int | str) -> bool:
    """Whether this version ignored model roles. A user's task that wraps ours has version 0."""
    return isinstance(version, int) and 0 < version < _PLAYS_ROLES_SINCE.get(study, 0)
