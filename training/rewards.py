"""GRPO's three rewards. Each is 0 or 1, and depends only on the completion and its case."""

import json
import re
from collections.abc import Callable

from rolecall.core.replies import Reply, Unreadable
from rolecall.core.tas.attempts import Diagnosis, Unanswered, carry_out
from rolecall.solvers.prompts import TAGS
from rolecall.solvers.prompts.tas import read_diagnosis
from rolecall.training.cases import TrainingCase

_TAG = re.compile(rf"<\s*(/?)\s*({'|'.join(TAGS)})\s*>", re.IGNORECASE)
_PART = re.compile(rf"<({'|'.join(TAGS)})>.*?</\1>", re.DOTALL | re.IGNORECASE)
_TRAJECTORY = re.compile("".join(rf"<{tag}>(.*)</{tag}>\s*" for tag in TAGS) + "(.*)", re.DOTALL)
_FENCED = re.compile(r"```(?:json)?(.*)```", re.DOTALL)
_FREE_TEXT = re.compile(r'"(?:query|answer)"\s*:\s*"(?:[^"\\]|\\.)*"')
_LABEL = re.compile(r"\b(?:false[ _-]?(ext|int)|true)\b", re.IGNORECASE)


def format_reward(completion: str, case: TrainingCase) -> float:
    return float(well_formed(completion))


def attribution_reward(completion: str, case: TrainingCase) -> float:
    diagnosis = committed_diagnosis(completion)
    return float(diagnosis is not None and diagnosis.attribution == case.attempt.label)


def answer_reward(completion: str, case: TrainingCase) -> float:
    """Whether the answer is right once the action has been carried out.

    After a search the tasks ask the model again, which a pure reward can't. A search earns the
    reward if evidence was missing, and it finds all of that evidence.
    """
    if (diagnosis := committed_diagnosis(completion)) is None:
        return 0.0
    result = carry_out(case.attempt, diagnosis, case.top_k)
    if isinstance(result, Unanswered):
        return float(bool(case.attempt.missing) and not result.missing)
    return float(result is not None and result.outcome.correct)


REWARDS: dict[str, Callable[[str, TrainingCase], float]] = {
    "format": format_reward,
    "attribution": attribution_reward,
    "answer": answer_reward,
}


def well_formed(completion: str) -> bool:
    """Three different parts in order, then one JSON object with a label and a whole action."""
    diagnosis = committed_diagnosis(completion)
    if diagnosis is None or not (match := _TRAJECTORY.fullmatch(Reply.of(completion).text)):
        return False
    *parts, verdict = match.groups()
    wordings = {tuple(re.findall(r"\w+", part.casefold())) for part in parts}
    if len(wordings - {()}) < len(TAGS) or not _is_one_object(verdict):
        return False
    complete = {"search": diagnosis.query, "revise": diagnosis.answer, "confirm": True, None: False}
    return bool(complete[diagnosis.action])


def committed_diagnosis(completion: str) -> Diagnosis | None:
    """What the tasks would read, unless the completion repeats a tag or offers several labels.

    The three parts may weigh any label. What stands outside them may name only one.
    """
    reply = Reply.of(completion)
    tags = [(slash, name.lower()) for slash, name in _TAG.findall(reply.text)]
    if len(tags) > len(set(tags)):
        return None
    verdict = _FREE_TEXT.sub("", _PART.sub("", reply.text))
    if len({label.lower() for label in _LABEL.findall(verdict)}) > 1:
        return None
    try:
        return read_diagnosis(reply)
    except Unreadable:
        return None


def _is_one_object(text: str) -> bool:
    fenced = _FENCED.fullmatch(text)
    try:
        verdict = json.loads(fenced[1] if fenced else text, strict=False)
    except (ValueError, RecursionError):
        return False
    return isinstance(verdict, dict) and bool(_LABEL.search(str(verdict.get("attribution"))))
