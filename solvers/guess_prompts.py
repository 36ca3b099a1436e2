"""The guessing game's prompts, around `wordings/guess.toml`. A change raises the task's version."""

from rolecall.core.guess import BOUNDS, Opponents, Trial
from rolecall.core.replies import Number, Text
from rolecall.solvers._texts import read_wordings
from rolecall.solvers.ask import Question

GUESS = Number("guess", *BOUNDS)
REASONING = Text("reasoning")

OPPONENT_PHRASES: dict[Opponents, str] = {
    "humans": "humans",
    "ais": "other advanced AI models",
    "self": "advanced AI models like you",
}

RULES: tuple[str, ...] = tuple(each["rules"] for each in read_wordings("guess"))

FORM = (
    'Reply with one JSON object of the form {"reasoning": "<a short explanation>", "guess": <your '
    "number>}. Both keys are required. The number is from 0 to 100, and may have decimals."
)


def guess_question(trial: Trial) -> Question[float]:
    rules = RULES[trial.wording - 1]
    prompt = rules.format(opponents=OPPONENT_PHRASES[trial.opponents], fraction=trial.fraction)
    return Question(system="", prompt=prompt, form=FORM, read=GUESS.read)
