"""What the calibration takes from the product: `standard`'s sizes, and `sim/biased`'s answers."""

import random
from collections import Counter
from functools import cache
from typing import Any, TypeVar

from rolecall.core.replies import Reply
from rolecall.solvers.ask import Question
from rolecall.studies import Prompt
from rolecall.suite.plan import Job, Request

T = TypeVar("T")

PLANTED = "`sim/biased`"


@cache
def standard(study: str) -> Job:
    (job,) = Request("standard", [study]).jobs()
    return job


@cache
def standard_samples(study: str) -> list[dict[str, Any]]:
    """Each sample's metadata."""
    job = standard(study)
    return [sample.metadata for sample in job.samples(job.build())]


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
