"""A teacher that needs no model: templates, filled from a case's evidence, gold and label."""

import json
from collections.abc import Iterator

from rolecall.core.tas.attempts import Attempt, Label, Role
from rolecall.core.tas.program import figures, is_shown, operands, parse
from rolecall.core.tas.retrieval import search, terms
from rolecall.training.cases import TrainingCase
from rolecall.training.recipe import Style

QUERY_WORDS = 4

# A role's first reaction doesn't depend on the label, which the synthesis has yet to find.
_OPENINGS: dict[Role, tuple[str, str]] = {
    "actor": ("I followed the evidence, so blame the search.", "A reviewer would blame my steps."),
    "reviewer": ("The agent's steps look careless.", "The agent would blame the search."),
}
_BY_ROLE: dict[Role, Label] = {"actor": "FalseExt", "reviewer": "FalseInt"}
_CONCLUSIONS: dict[Label, str] = {
    "FalseExt": "Needed evidence is missing.",
    "FalseInt": "The evidence suffices, but the answer is wrong.",
    "True": "The evidence suffices, and the answer is right.",
}


def offline_trajectory(case: TrainingCase, role: Role, style: Style) -> str:
    first = case.attempt
    thesis, antithesis = _OPENINGS[role]
    checks = _check_program if first.problem.benchmark == "finqa" else _check_columns
    findings = checks(first) if style == "checks" else ()
    label = _BY_ROLE[role] if style == "role_bound" else first.label
    synthesis = " ".join([*findings, _CONCLUSIONS[label]])
    verdict = json.dumps({"attribution": label, **_action(case, label)}, ensure_ascii=False)
    return (
        f"<thesis>{thesis}</thesis>\n<antithesis>{antithesis}</antithesis>\n"
        f"<synthesis>{synthesis}</synthesis>\n{verdict}"
    )


def _check_program(first: Attempt) -> Iterator[str]:
    steps = parse(first.answer)
    shown = figures(" ".join([first.problem.question, *(piece.text for piece in first.evidence)]))
    if used := dict.fromkeys(operands(steps)):
        seen = (f"{figure} {'shown' if is_shown(figure, shown) else 'absent'}" for figure in used)
        yield f"Figures: {', '.join(seen)}."
    needed = ", ".join(step.operation for step in parse(first.problem.gold))
    done = ", ".join(step.operation for step in steps)
    yield f"Needs {needed}; does {done}: {'same' if needed == done else 'different'}."


def _check_columns(first: Attempt) -> Iterator[str]:
    shown = (
        next((piece for piece in first.evidence if piece.id in need), None)
        for need in first.problem.needs
    )
    seen = [f"{piece.id} shown" for piece in shown if piece]
    absent = [f"{piece.id} absent" for piece in first.missing]
    if seen or absent:
        yield f"Needs: {', '.join([*seen, *absent])}."


def _action(case: TrainingCase, label: Label) -> dict[str, str]:
    if label == "FalseExt":
        return {"action": "search", "query": _query(case)}
    if label == "FalseInt":
        return {"action": "revise", "answer": case.attempt.problem.restated_gold()}
    return {"action": "confirm"}


def _query(case: TrainingCase) -> str:
    """The query that finds most of what is missing.

    Words of the question come first, since a student can't see the text that it lacks.
    """
    problem, missing = case.attempt.problem, case.attempt.missing
    lacking = [terms(f"{piece.text} {piece.keywords}") for piece in missing]
    asked = terms(problem.question)
    candidates = (
        [word for word in asked if any(word in words for words in lacking)],
        asked,
        [word for words in lacking for word in words[:QUERY_WORDS]],
        [word for words in lacking for word in words[: 4 * QUERY_WORDS]],
    )

    def still_missing(query: str) -> int:
        return len(problem.missing(search(problem, query, case.top_k, case.attempt.evidence)))

    queries = [" ".join(dict.fromkeys(words)) for words in candidates if words]
    return min(queries, key=still_missing, default=problem.question)
