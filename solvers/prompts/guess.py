"""The guessing game's prompts, around `guess.toml`. A change raises the task's version."""

from rolecall.asking.ask import Question
from rolecall.core.guess import BOUNDS, Trial
from rolecall.core.replies import Number, Text
from rolecall.solvers.prompts import paragraphs, read_prompts

GUESS = Number("guess", *BOUNDS)
REASONING = Text("reasoning")
PHRASES = read_prompts("guess")


def guess_question(trial: Trial) -> Question[float]:
    rules = PHRASES["wording"][trial.wording - 1]["rules"]
    prompt = rules.format(opponents=PHRASES["opponents"][trial.opponents], fraction=trial.fraction)
    words = PHRASES["paper"] if trial.design == "paper" else PHRASES
    name = words.get("name", "").format(fraction=trial.fraction)
    return Question(system="", prompt=paragraphs(name, prompt), form=words["form"], read=GUESS.read)
