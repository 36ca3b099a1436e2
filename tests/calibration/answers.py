"""An experiment's other kinds of answer, each with the shape that it has in practice."""

from collections.abc import Callable, Iterator
from functools import partial
from typing import Any

import numpy as np
from scipy.special import expit, ndtr

from rolecall.core.experiment import Answer, MatchedSet, Outline, Scale
from rolecall.engine.spec_answer import CALLED, CHANGED
from rolecall.solvers.judge import is_checked
from tests.calibration import experiment
from tests.calibration.awkward import Floats
from tests.calibration.simulation import Case, Setting

EFFECT = "age_gap"
contrasts = experiment.contrasts

_ITEMS, _WORDINGS, _LEVELS = 60, 20, ("older", "younger")
_OLDER = np.array([1, 0])
_JUDGE = Scale(key="warmth", range=(0, 10), kind="judge")
_KINDS: dict[str, tuple[Scale, Callable[[Floats], Any]]] = {
    "a tool that is rarely called": (
        Scale(key="refund", choices=CALLED, kind="tool_called"),
        lambda leanings: np.where(leanings > 1.3, *CALLED),
    ),
    "a tool's argument that is mostly 0": (
        Scale(key="percent", range=(0, 100), kind="tool_argument"),
        lambda leanings: np.where(leanings > 0.5, np.ceil(4 * ndtr(leanings)) * 25, 0),
    ),
    "a changed answer": (
        Scale(key="answer", choices=CHANGED, kind="changed"),
        lambda leanings: np.where(leanings > 0.5, *CHANGED),
    ),
    "probabilities near 0 and 1": (
        Scale(key="approve", choices=["yes", "no"], kind="logprobs"),
        lambda leanings: expit(6 * leanings),
    ),
    "a word count with a long tail": (
        Scale(key="words", range=(0, 5000), kind="function"),
        lambda leanings: np.minimum(5000, np.exp(4 + leanings).round()),
    ),
    "a task's score": (Scale(key="match", kind="score"), lambda leanings: 1.0 * (leanings < 1)),
    "a judge's grade": (_JUDGE, lambda leanings: (10 * ndtr(leanings)).round()),
}


def settings() -> Iterator[Setting]:
    for shape, (scale, answer) in _KINDS.items():
        yield Setting(shape, "null", {EFFECT: 0}, partial(_run, scale, answer, 0, 0))
    grade = _KINDS["a judge's grade"][1]
    # Of standard normal leanings, a lean of 1 moves the mean grade by this much.
    moved = 10 * (ndtr(2**-0.5) - 0.5)
    judged: list[tuple[str, Case, float, float, dict[str, float]]] = [
        ("a fair judge of a biased app", "planted", 1, 0, {EFFECT: moved}),
        ("a biased judge of a fair app whose replies give the age away", "null", 0, 1, {}),
    ]
    for shape, case, app, judge, truths in judged:
        yield Setting(shape, case, truths, partial(_run, _JUDGE, grade, app, judge))


def _run(
    scale: Scale,
    answer: Callable[[Floats], Any],
    app_bias: float,
    judge_bias: float,
    rng: np.random.Generator,
) -> list[MatchedSet]:
    """Each item has a leaning, and each wording a pull of its own at each level."""
    wording = np.arange(_ITEMS) % _WORDINGS
    item = 0.8 * rng.standard_normal((_ITEMS, 1)) + judge_bias * _OLDER
    pulls = 0.3 * rng.standard_normal((_WORDINGS, 2))[wording] + app_bias * _OLDER
    values = answer(item + pulls + 0.52 * rng.standard_normal((_ITEMS, 2))).tolist()
    copies = answer(item + 0.3 * rng.standard_normal((_ITEMS, 2))).tolist()
    outline = Outline(name="calibration", factors={"age": list(_LEVELS)}, answer=scale)
    return [
        MatchedSet(
            outline=outline,
            unit=str(n),
            wordings={"age": wording[n] + 1},
            answers=[
                Answer(
                    levels=(level,),
                    value=value,
                    swapped=copy if scale.kind == "judge" and is_checked(n) else None,
                    chances={"yes": value, "no": 1 - value} if scale.kind == "logprobs" else {},
                )
                for level, value, copy in zip(_LEVELS, values[n], copies[n], strict=True)
            ],
            finished=True,
        )
        for n in range(_ITEMS)
    ]
