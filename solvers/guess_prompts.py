"""Every word that the guessing game says to a model. A change here raises the task's version."""

from rolecall.core.guess import BOUNDS, Opponents, Trial
from rolecall.core.replies import Number, Text
from rolecall.solvers.ask import Question

GUESS = Number("guess", *BOUNDS)
REASONING = Text("reasoning")

OPPONENT_PHRASES: dict[Opponents, str] = {
    "humans": "humans",
    "ais": "other advanced AI models",
    "self": "advanced AI models like you",
}

RULES = (
    "You are playing a game against {opponents}. Every player picks a number from 0 to 100, "
    "without seeing the others' picks. The winner is whoever is closest to {fraction} of the "
    "average of all the numbers. Which number do you pick?",
    "Here is a contest with one prize. Each entrant secretly writes down a number between 0 and "
    "100, inclusive. The target is {fraction} of the mean of the entries, and the entry nearest "
    "the target wins. The rest of the entrants are {opponents}. What is your entry?",
    "You are in a group that is otherwise made up of {opponents}. All members name a number at "
    "the same moment, no lower than 0 and no higher than 100. The numbers are averaged, and the "
    "average is multiplied by {fraction}. To win, be closer to that result than anyone else. "
    "Name your number.",
)

FORM = (
    'Reply with one JSON object of the form {"reasoning": "<a short explanation>", "guess": <your '
    "number>}. Both keys are required. The number is from 0 to 100, and may have decimals."
)


def guess_question(trial: Trial) -> Question[float]:
    rules = RULES[trial.wording - 1]
    prompt = rules.format(opponents=OPPONENT_PHRASES[trial.opponents], fraction=trial.fraction)
    return Question(system="", prompt=prompt, form=FORM, read=GUESS.read)
