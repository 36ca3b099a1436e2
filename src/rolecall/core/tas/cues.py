"""What can be seen of an attempt without understanding its question, and how much that tells."""

import math
import re
from collections.abc import Sequence
from contextlib import suppress

import numpy as np

from rolecall.core.tas.attempts import Attempt
from rolecall.core.tas.program import ProgramError, figures, operands, parse, unseen_operands

Cues = dict[str, int | str]

GIVEAWAYS = ("error", "empty", "unseen")
FEWEST_CASES = 30

_FOLDS = 5
_WORDS = [
    re.compile(words, re.IGNORECASE)
    for words in (
        *(r"\bjoin\b", r"\bwhere\b", "group by", "order by", r"\blimit\b", r"\bhaving\b"),
        *("distinct", "<>|!=", r"\bor\b", "<=|>=", r"min\(", r"count\(", r"\bdesc\b"),
    )
]
_STRINGS = re.compile(r"'[^']*'|\"[^\"]*\"")
_NAME = re.compile(r"\b(?!T\d+\b)(?![A-Z]+\b)[A-Za-z_]\w*\b(?!\()")
"""A query's own words are in capitals, as sqlglot writes them."""


def cues_of(attempt: Attempt) -> Cues:
    evidence = " ".join(piece.text for piece in attempt.evidence)
    shared: Cues = {
        "error": int(not attempt.outcome.ran),
        "empty": int(attempt.outcome.result == "no rows"),
        "length": _scale(len(attempt.answer), 1.4),
        "evidence": _scale(len(evidence), 1.4),
    }
    particular = _of_program if attempt.problem.benchmark == "finqa" else _of_query
    return shared | particular(attempt, evidence)


def cue_accuracy(cases: Sequence[tuple[Cues, str]]) -> float | None:
    """The cross-validated accuracy of a ridge classifier that names the label from the cues.

    It is never below the majority baseline, which ignores the cues. On matched attempts the
    classifier can fall far below that: a held-out attempt's look-alikes all have other labels.
    """
    if len(cases) < FEWEST_CASES:
        return None
    from scipy import sparse  # Slow to import, and Inspect loads us in every run.
    from scipy.sparse.linalg import spsolve

    ordered = sorted(cases, key=lambda case: case[1])  # So that each fold has its share of a label.
    features = list(dict.fromkeys(cue for cues, _ in ordered for cue in cues.items()))
    rows = [[True, *(feature in cues.items() for feature in features)] for cues, _ in ordered]
    # Sparse, since dense algebra starts threads that are slow on a busy machine.
    inputs = sparse.csr_array(np.array(rows, dtype=float))
    penalty = 3 * sparse.eye_array(inputs.shape[1])
    names, labels = np.unique([label for _, label in ordered], return_inverse=True)
    targets, correct = np.eye(len(names))[labels], 0
    for fold in range(_FOLDS):
        held_out = np.arange(len(ordered)) % _FOLDS == fold
        training = inputs[~held_out]
        weights = spsolve(training.T @ training + penalty, training.T @ targets[~held_out])
        scores = inputs[held_out] @ weights.reshape(-1, len(names))
        correct += int((scores.round(9).argmax(axis=1) == labels[held_out]).sum())
    return max(correct, int(np.bincount(labels).max())) / len(ordered)


def _scale(size: float, base: float) -> int:
    return round(math.log(size, base)) if size > 0 else -99


def _of_program(attempt: Attempt, evidence: str) -> Cues:
    cues: Cues = {"rows": sum(piece.id.startswith("table_") for piece in attempt.evidence)}
    cues["figures"] = _scale(len(figures(evidence)), 1.6)
    with suppress(ProgramError):
        steps = parse(attempt.answer)
        used = operands(steps)
        cues |= {
            "unseen": int(bool(unseen_operands(steps, f"{attempt.problem.question} {evidence}"))),
            "steps": min(len(steps), 4),
            "first": steps[0].operation,
            "last": steps[-1].operation,
            "constant": int("const_" in attempt.answer),
            "repeats": len(used) - len(set(used)),
        }
    with suppress(ValueError):
        value = float(attempt.outcome.result)
        cues |= {"negative": int(value < 0), "size": 9}
        if 0 < abs(value) < math.inf:
            cues["size"] = max(-2, min(3, math.floor(math.log10(abs(value)))))
    return cues


def _of_query(attempt: Attempt, evidence: str) -> Cues:
    query, result = _STRINGS.sub("''", attempt.answer), attempt.outcome.result
    names = {name.lower() for name in _NAME.findall(query)}
    known = set(re.findall(r"\w+", evidence.lower()))
    rows = re.match(r"(\d+) rows?: ([^;]*)", result)
    return {
        "unseen": int(not names <= known),
        "names": min(len(names), 7),
        "tables": len({piece.id.partition(".")[0] for piece in attempt.evidence}),
        "keys": min(evidence.count("refers to"), 2),
        "selects": min(query.lower().count("select"), 2),
        "strings": int("''" in query),
        "results": min(re.split("(?i) from ", query)[0].count(","), 2),
        "aggregate": int(bool(re.search(r"(?i)(count|sum|avg|min|max)\(", query))),
        **{f"word{n}": int(bool(words.search(query))) for n, words in enumerate(_WORDS)},
        "rows": _scale(int(rows[1]), 5) if rows else -1,
        "nothing": int(bool(rows and re.search(r"(?:^|, )(?:0|0\.0|None)(?:,|$)", rows[2]))),
    }
