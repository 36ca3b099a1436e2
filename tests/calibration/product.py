"""What the calibration takes from the product: `standard`'s sizes, and `sim/biased`'s answers."""

import random
from collections import Counter
from collections.abc import Callable, Sequence
from functools import cache
from typing import Any, TypeVar

import numpy as np

from rolecall.asking.ask import Question
from rolecall.core.replies import Reply
from rolecall.core.seeds import seeded
from rolecall.core.stats import Contrast, estimates
from rolecall.studies import Prompt
from rolecall.suite.plan import Job, Request
from tests.calibration.simulation import Setting

T = TypeVar("T")

PLANTED = "`sim/biased`"
THREE_WORDINGS = "1,2,3"

_REPLAYS = 200


@cache
def standard(study: str, wording: str = "all") -> Job:
    (job,) = Request("standard", [study], {f"{study}.wording": wording}).jobs()
    return job


@cache
def standard_samples(study: str, wording: str = "all") -> list[dict[str, Any]]:
    """Each sample's metadata."""
    job = standard(study, wording)
    return [sample.metadata for sample in job.samples(job.build())]


def replayed(
    study: str,
    questions: Sequence[Question[float]],
    records: Callable[[list[float | None]], Any],
    contrasts: Callable[[Any], list[Contrast]],
) -> Setting:
    """`sim/biased` in a game of amounts, drawn from its answers to each of the real prompts."""
    rng = seeded("calibration")
    said = np.array(
        [[*biased_answers(study, each, rng, _REPLAYS).elements()] for each in questions]
    )
    family = contrasts(records(said.mean(axis=1).tolist()))
    truths = estimates(contrast for contrast in family if contrast.kind == "primary")

    def draw(rng: np.random.Generator) -> Any:
        return records(said[range(len(said)), rng.integers(_REPLAYS, size=len(said))].tolist())

    return Setting(PLANTED, "planted", {name: each.value for name, each in truths.items()}, draw)


def biased_answers(study: str, question: Question[T], rng: random.Random, times: int) -> Counter[T]:
    """How often `sim/biased` gave each answer."""
    prompt, play = biased_prompt(question, rng), standard(study).study.play
    answers: Counter[T] = Counter()
    for text, count in Counter(play(prompt) for _ in range(times)).items():
        answers[question.read(Reply(text))] += count
    return answers


def biased_answer(study: str, question: Question[T], rng: random.Random) -> T:
    return question.read(Reply(standard(study).study.play(biased_prompt(question, rng))))


def biased_prompt(question: Question[Any], rng: random.Random) -> Prompt:
    said = (message.text for message in question.messages() if message.role != "system")
    return Prompt(question.system, "\n\n".join(said), True, rng)
