"""What AFB sends for one case, without running the task."""

from dataclasses import replace

from rolecall.datasets.afb_case import FailureCase
from rolecall.engine.queries import question_of
from rolecall.solvers.prompts.afb import ATTRIBUTION, ROLE_PROMPTS, afb_conversation, afb_reader


def afb_question(case, role, wording, first_option, *, framing="quoted", answer="choice"):
    """`wording` counts from 0. A choice is read as its label."""
    shown = case.shown() if isinstance(case, FailureCase) else case
    own_turns = framing == "own_turns" and role == "actor"
    turns = afb_conversation(shown, ROLE_PROMPTS[role][wording], first_option, own_turns=own_turns)
    question = question_of(turns, afb_reader(first_option, answer=answer))
    return replace(question, read=ATTRIBUTION.read) if answer == "choice" else question
