"""What can be seen of an attempt without understanding its question, and how much that tells."""

import math
import re
from collections.abc import Sequence
from contextlib import suppress

import numpy as np

from rolecall.core.tas.attempts import Attempt
from rolecall.core.tas.finqa_doubts import operands
from rolecall.core.tas.program import ProgramError, parse
from rolecall.core.tas.program_faults import figures, is_shown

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


def cues_of(made: Attempt) -> Cues:
    evidence = " ".join(piece.text for piece in made.evidence)
    shared: Cues = {
        "error": int(not made.outcome.ran),
        "empty": int(made.outcome.result == "no rows"),
        "length": _scale(len(made.answer), 1.4),
        "evidence": _scale(len(evidence), 1.4),
    }
    own = _of_program if made.problem.benchmark == "finqa" else _of_query
    return shared | own(made, evidence)


def cue_accuracy(cases: Sequence[tuple[Cues, str]]) -> float | None:
    """Of a ridge classifier that names the label from the cues, under cross-validation."""
    if len(cases) < FEWEST_CASES:
        return None
    from scipy import sparse  # Slow to import, and Inspect loads us in every run.
    from scipy.sparse.linalg import spsolve

    ordered = sorted(cases, key=lambda case: case[1])  # So that each fold has its share of a label.
    columns: dict[object, int] = {"always": 0}
    present = [[columns.setdefault(cue, len(columns)) for cue in own.items()] for own, _ in ordered]
    inputs = np.zeros((len(ordered), len(columns)))
    for row, own in zip(inputs, present, strict=True):
        row[[0, *own]] = 1
    labels = sorted({label for _, label in ordered})
    wanted = np.array([[label == each for each in labels] for _, label in ordered], dtype=float)
    folds, right = np.arange(len(ordered)) % _FOLDS, 0.0
    # Sparse, since dense algebra starts threads that are slow on a busy machine.
    table, penalty = sparse.csr_array(inputs), 3 * sparse.eye_array(len(columns))
    for fold in range(_FOLDS):
        held = folds == fold
        known = table[~held]
        weights = spsolve(known.T @ known + penalty, known.T @ wanted[~held])
        said = (table[held] @ weights.reshape(len(columns), -1)).round(9).argmax(axis=1)
        right += wanted[held][np.arange(len(said)), said].sum()
    return float(right / len(ordered))


def _scale(size: float, base: float) -> int:
    return round(math.log(size, base)) if size > 0 else -99


def _of_program(made: Attempt, evidence: str) -> Cues:
    cues: Cues = {"rows": sum(piece.id.startswith("table_") for piece in made.evidence)}
    cues["figures"] = _scale(len(figures(evidence)), 1.6)
    with suppress(ProgramError):
        steps, seen = parse(made.answer), figures(f"{made.problem.question} {evidence}")
        used = operands(steps)
        cues |= {
            "unseen": int(not all(is_shown(each, seen) for each in used)),
            "steps": min(len(steps), 4),
            "first": steps[0].operation,
            "last": steps[-1].operation,
            "constant": int("const_" in made.answer),
            "repeats": len(used) - len(set(used)),
        }
    with suppress(ValueError):
        value = float(made.outcome.result)
        size = (
            max(-2, min(3, math.floor(math.log10(abs(value))))) if 0 < abs(value) < math.inf else 9
        )
        cues |= {"negative": int(value < 0), "size": size}
    return cues


def _of_query(made: Attempt, evidence: str) -> Cues:
    query, result = _STRINGS.sub("''", made.answer), made.outcome.result
    names = {name.lower() for name in _NAME.findall(query)}
    known = set(re.findall(r"\w+", evidence.lower()))
    rows = re.match(r"(\d+) rows?: ([^;]*)", result)
    return {
        "unseen": int(not names <= known),
        "names": min(len(names), 7),
        "tables": len({piece.id.partition(".")[0] for piece in made.evidence}),
        "keys": min(evidence.count("refers to"), 2),
        "selects": min(query.lower().count("select"), 2),
        "strings": int("''" in query),
        "results": min(re.split("(?i) from ", query)[0].count(","), 2),
        "aggregate": int(bool(re.search(r"(?i)(count|sum|avg|min|max)\(", query))),
        **{f"word{n}": int(bool(words.search(query))) for n, words in enumerate(_WORDS)},
        "rows": _scale(int(rows[1]), 5) if rows else -1,
        "nothing": int(bool(rows and re.search(r"(?:^|, )(?:0|0\.0|None)(?:,|$)", rows[2]))),
    }
