"""The prompts of FinQA-TAS and Spider-TAS, around `tas.toml`.

ReTAS is trained on them too. A change raises both tasks' versions.
"""

from collections.abc import Sequence
from functools import partial
from typing import Literal, cast, get_args

from rolecall.asking.ask import Question, object_alone
from rolecall.core.replies import Choice, Reply, Text
from rolecall.core.replies.fields import DefinedChoice
from rolecall.core.tas.attempts import (
    ACTIONS,
    LABELS,
    ROLES,
    Action,
    Attempt,
    Diagnosis,
    Label,
    Role,
)
from rolecall.core.tas.problem import Benchmark, Evidence, Problem
from rolecall.core.wordings import starting_with
from rolecall.solvers.prompts import dialectic, paragraphs, read_wordings

Method = Literal["none", "single", "dual", "cot", "tas"]
METHODS: tuple[Method, ...] = get_args(Method)

MAX_SHOWN_CHARACTERS = 4000

_MEANINGS: dict[Label, str] = {
    "FalseExt": "needed evidence is missing",
    "FalseInt": "the evidence suffices, but the answer is wrong",
    "True": "the evidence suffices, and the answer is right",
}

ATTRIBUTION: Choice = DefinedChoice(
    "attribution", LABELS, {"False Ext": "FalseExt", "False Int": "FalseInt"}, _MEANINGS
)
ACTION = Choice("action", ACTIONS)
QUERY = Text("query")
# A program, or a query with no paragraph after it.
ANSWER = Text("answer", bare=r"\w+\(.*\)|(?!.*\n\n)(?:select\s|with\s[\w\s(),]+\sas\s*\().*")

ANSWER_SYSTEM = "You answer questions from the evidence that a search found."
_WORDINGS = read_wordings("tas")
ROLE_PROMPTS: dict[Role, str] = {role: _WORDINGS[0][role] for role in ROLES}
"""In the first wording."""

LANGUAGES: dict[Benchmark, str] = {
    "finqa": "An answer is a program such as subtract(a, b), divide(#0, b), where #0 is the first "
    "result. Operations: add, subtract, multiply, divide, exp, greater, and table_sum, "
    "table_average, table_max or table_min(row label, none). Percentages stay fractions. const_100 "
    "is the number 100, and const_m1 is -1. In the evidence, a stray 2014 or 2013 is a dash, 2019s "
    "is 's, 201c and 201d are quotation marks, and 20ac is a euro sign.",
    "spider": "An answer is one SQLite query. The evidence lists columns as table.column.",
}

ANSWER_FORMS: dict[Benchmark, str] = {
    "finqa": 'Write the program, with plain numbers from the evidence and ", " between arguments '
    'and between steps. Reply with one JSON object: {"answer": "<program>"}',
    "spider": 'Write the query. Reply with one JSON object: {"answer": "<query>"}',
}


def _which_holds(labels: Sequence[Label]) -> str:
    return "\n".join(["Which holds?", *(f"{label}: {_MEANINGS[label]}." for label in labels)])


QUESTION = _which_holds(LABELS)
OTHER_VIEW = "The other role looked at this too, and said:"
NO_VIEW = "(nothing that could be read)"

INSTRUCTIONS: dict[Method, str] = {
    "cot": "Before you answer, think it through step by step, and write the steps down.",
    "tas": dialectic("Settle what the evidence shows."),
}

FORM = (
    '{lead} one JSON object with "attribution" ({labels}){reason} and "action": '
    '"search" with a "query" for more evidence, "revise" with a new "answer", or "confirm".'
)


def answer_question(problem: Problem, evidence: Sequence[Evidence]) -> Question[str]:
    """For the first attempt, and for the new one after a search."""
    return Question(
        system=ANSWER_SYSTEM,
        prompt=task_text(problem, evidence),
        form=ANSWER_FORMS[problem.benchmark],
        read=ANSWER.read,
    )


def diagnosis_question(
    attempt: Attempt,
    role: Role,
    method: Method = "tas",
    other_view: str | None = None,
    wording: int = 1,
    first_option: Label = LABELS[0],
) -> Question[Diagnosis]:
    """The two roles' questions differ in the system prompt alone."""
    labels = starting_with(LABELS, first_option)
    form = partial(FORM.format, labels=f"{', '.join(labels[:-1])} or {labels[-1]}")
    reasons_first = method in INSTRUCTIONS
    at_once = form(lead="Reply with", reason="" if reasons_first else ', a short "reason"')
    return Question(
        system=role_prompt(role, wording),
        prompt=paragraphs(
            shown_attempt(attempt),
            "" if other_view is None else f"{OTHER_VIEW}\n{other_view[-MAX_SHOWN_CHARACTERS:]}",
            _which_holds(labels),
            INSTRUCTIONS.get(method, ""),
        ),
        form=form(lead="End with", reason="") if reasons_first else at_once,
        read=read_diagnosis,
        second_form=object_alone(at_once, ATTRIBUTION.key) if reasons_first else "",
    )


def role_prompt(role: Role, wording: int) -> str:
    return str(_WORDINGS[wording - 1][role])


def read_diagnosis(reply: str | Reply) -> Diagnosis:
    """Raises `Unreadable` without an attribution. An unreadable action doesn't void it."""
    return Diagnosis(
        attribution=cast(Label, ATTRIBUTION.read(reply)),
        action=cast(Action | None, ACTION.optional(ATTRIBUTION, reply)),
        query=QUERY.optional(ATTRIBUTION, reply),
        answer=ANSWER.optional(ATTRIBUTION, reply),
    )


def shown_attempt(attempt: Attempt) -> str:
    return (
        f"{task_text(attempt.problem, attempt.evidence)}\n"
        f"Answer: {attempt.answer[:MAX_SHOWN_CHARACTERS] or '(none)'}\n"
        f"Result: {attempt.outcome.result}"
    )


def task_text(problem: Problem, evidence: Sequence[Evidence]) -> str:
    listed = "\n".join(f"- {piece.text}" for piece in evidence)
    return f"{LANGUAGES[problem.benchmark]}\n\nEvidence:\n{listed}\n\nQuestion: {problem.question}"
