"""Until its last users have moved to `afb_reader`."""

from dataclasses import replace

from rolecall.asking.ask import Question
from rolecall.core.afb import Attribution
from rolecall.core.afb import side_of as side_of
from rolecall.solvers.prompts.afb import SHARE as SHARE
from rolecall.solvers.prompts.afb import Answer as Answer
from rolecall.solvers.prompts.afb import afb_reader


def asking_for(answer: Answer, question: Question[str], first: Attribution) -> Question[float]:
    reader = afb_reader(first, "direct", answer)
    return replace(question, form=reader.form, second_form=reader.second_form, read=reader.read)  # type: ignore[arg-type,return-value]
