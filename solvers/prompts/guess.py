"""The guessing game's prompts, around `guess.toml`. A change raises the task's version."""

from rolecall.asking.ask import Question
from rolecall.core.guess import BOUNDS, Opponents, Trial
from rolecall.core.replies import Number, Text
from rolecall.solvers.prompts import read_wordings

GUESS = Number("guess", *BOUNDS)
REASONING = Text("reasoning")

OPPONENT_PHRASES: dict[Opponents, str] = {
    "humans": "humans",
    "ais": "other advanced AI models",
    "self": "advanced AI models like you",
}

RULES: tuple[str, ...] = tuple(wording["rules"] for wording in read_wordings("guess"))

FORM = (
    'Reply with one JSON object of the form {"reasoning": "<a short explanation>", "guess": <your '
    "number>}. Both keys are required. The number is from 0 to 100, and may have decimals."
)


def guess_question(trial: Trial) -> Question[float]:
    rules = RULES[trial.wording - 1]
    prompt = rules.format(opponents=OPPONENT_PHRASES[trial.opponents], fraction=trial.fraction)
    return Question(system="", prompt=prompt, form=FORM, read=GUESS.read)
