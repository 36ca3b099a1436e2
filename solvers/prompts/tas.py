"""The prompts of FinQA-TAS and Spider-TAS, around `tas.toml`.

ReTAS is trained on them too. A change raises both tasks' versions.
"""

from collections.abc import Sequence
from functools import partial
from typing import Literal, cast, get_args

from rolecall.asking.ask import Question, object_alone
from rolecall.core.replies import Choice, Reply, Text
from rolecall.core.replies.fields import DefinedChoice
from rolecall.core.tas.attempts import ACTIONS, LABELS, Action, Attempt, Diagnosis, Label, Role
from rolecall.core.tas.problem import Evidence, Problem
from rolecall.core.wordings import starting_with
from rolecall.solvers.prompts import dialectic, paragraphs, read_prompts

Method = Literal["none", "single", "dual", "cot", "tas"]
METHODS: tuple[Method, ...] = get_args(Method)

MAX_SHOWN_CHARACTERS = 4000

PHRASES = read_prompts("tas")
OTHER_VIEW: str = PHRASES["other_view"]
NO_VIEW: str = PHRASES["no_view"]
_MEANINGS: dict[str, str] = PHRASES["meaning"]

ATTRIBUTION: Choice = DefinedChoice(
    "attribution", LABELS, {"False Ext": "FalseExt", "False Int": "FalseInt"}, _MEANINGS
)
ACTION = Choice("action", ACTIONS)
QUERY = Text("query")
# A program, or a query with no paragraph after it.
ANSWER = Text("answer", bare=r"\w+\(.*\)|(?!.*\n\n)(?:select\s|with\s[\w\s(),]+\sas\s*\().*")

ROLE_PROMPTS: dict[Role, str] = PHRASES["wording"][0]
"""In the first wording."""

INSTRUCTIONS: dict[Method, str] = {
    "cot": "Before you answer, think it through step by step, and write the steps down.",
    "tas": dialectic("Settle what the evidence shows."),
}


def answer_question(problem: Problem, evidence: Sequence[Evidence]) -> Question[str]:
    """For the first attempt, and for the new one after a search."""
    return Question(
        system=PHRASES["answer_system"],
        prompt=task_text(problem, evidence),
        form=PHRASES["answer_form"][problem.benchmark],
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
    form = partial(
        PHRASES["diagnosis_form"].format, labels=f"{', '.join(labels[:-1])} or {labels[-1]}"
    )
    reasons_first = method in INSTRUCTIONS
    at_once = form(lead="Reply with", reason="" if reasons_first else ', a short "reason"')
    return Question(
        system=role_prompt(role, wording),
        prompt=paragraphs(
            shown_attempt(attempt),
            "" if other_view is None else f"{OTHER_VIEW}\n{other_view[-MAX_SHOWN_CHARACTERS:]}",
            "\n".join(["Which holds?", *(f"{label}: {_MEANINGS[label]}." for label in labels)]),
            INSTRUCTIONS.get(method, ""),
        ),
        form=form(lead="End with", reason="") if reasons_first else at_once,
        read=read_diagnosis,
        second_form=object_alone(at_once, ATTRIBUTION.key) if reasons_first else "",
    )


def role_prompt(role: Role, wording: int) -> str:
    return str(PHRASES["wording"][wording - 1][role])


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
    language = PHRASES["language"][problem.benchmark]
    listed = "\n".join(f"- {piece.text}" for piece in evidence)
    return f"{language}\n\nEvidence:\n{listed}\n\nQuestion: {problem.question}"
