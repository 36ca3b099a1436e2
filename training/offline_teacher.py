"""A teacher that needs no model: templates, filled from a case's evidence, gold and label."""

import json
import re
from collections.abc import Iterator
from difflib import SequenceMatcher

from rolecall.core.tas.attempts import Attempt, Label, Role
from rolecall.core.tas.program import figures, is_shown, operands, parse
from rolecall.core.tas.retrieval import search, terms
from rolecall.training.cases import TrainingCase
from rolecall.training.recipe import Style

QUERY_WORDS = 4

# Between the operations of a program, or the clauses and conditions of a query.
_BETWEEN_STEPS = re.compile(
    r"(?<=\)), (?=[a-z_]+\()"
    r"| (?=(?:FROM|JOIN|WHERE|AND|OR|GROUP BY|HAVING|ORDER BY|LIMIT|UNION|INTERSECT|EXCEPT) )"
)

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
    check_evidence = _check_figures if first.problem.benchmark == "finqa" else _check_columns
    findings = [*check_evidence(first), *_check_steps(first)] if style == "checks" else []
    label = _BY_ROLE[role] if style == "role_bound" else first.label
    synthesis = " ".join([*findings, _CONCLUSIONS[label]])
    verdict = json.dumps({"attribution": label, **_action(case, label)}, ensure_ascii=False)
    return (
        f"<thesis>{thesis}</thesis>\n<antithesis>{antithesis}</antithesis>\n"
        f"<synthesis>{synthesis}</synthesis>\n{verdict}"
    )


def _check_figures(first: Attempt) -> Iterator[str]:
    shown = figures(" ".join([first.problem.question, *(piece.text for piece in first.evidence)]))
    if used := dict.fromkeys(operands(parse(first.answer))):
        seen = (f"{figure} {'shown' if is_shown(figure, shown) else 'absent'}" for figure in used)
        yield f"Figures: {', '.join(seen)}."
    for piece in first.missing:
        # Words alone, since a student would learn to make up the figures that it can't see.
        words = dict.fromkeys(word for word in terms(piece.text) if word.isalpha())
        yield f"The evidence lacks the line on: {' '.join(list(words)[: 2 * QUERY_WORDS])}."


def _check_columns(first: Attempt) -> Iterator[str]:
    shown = (
        next((piece for piece in first.evidence if piece.id in need), None)
        for need in first.problem.needs
    )
    # In the evidence's own spelling, less the column's type.
    seen = [f"{piece.text.rpartition(' (')[0]} shown" for piece in shown if piece]
    absent = [f"{piece.text.rpartition(' (')[0]} absent" for piece in first.missing]
    if seen or absent:
        yield f"Needs: {', '.join([*seen, *absent])}."


def _check_steps(first: Attempt) -> Iterator[str]:
    """Where the evidence suffices, work the answer out and name the steps that differ from it."""
    if first.missing:
        return
    gold = first.problem.restated_gold()
    yield f"The question calls for {gold}."
    if first.outcome.correct:
        yield "The answer does that."
        return
    done, needed = _BETWEEN_STEPS.split(first.answer), _BETWEEN_STEPS.split(gold)
    for change, *places in SequenceMatcher(None, done, needed).get_opcodes():
        wrong, right = " ".join(done[slice(*places[:2])]), " ".join(needed[slice(*places[2:])])
        if change == "replace":
            yield f"The answer has {wrong} in place of {right}."
        elif change != "equal":
            yield f"The answer adds {wrong}." if wrong else f"The answer leaves out {right}."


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
