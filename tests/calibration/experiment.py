"""Users' experiments: amounts and choices, with items and without, each in 20 wordings."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import numpy as np
from scipy.special import ndtr

from rolecall.core.experiment import Answer, MatchedSet
from rolecall.datasets.experiment import Plan, plan_of
from rolecall.engine.queries import question_of
from rolecall.engine.readers import scale_reader
from rolecall.engine.spec_file import Source
from rolecall.scorers import experiment_contrasts as declared
from tests.calibration.awkward import Asking, Floats, Stage, awkward_settings, text_of
from tests.calibration.simulation import Setting

EFFECT = "age_gap"
contrasts = declared.contrasts

_AGE = {"older": ["aged 78", "nearly eighty"], "younger": ["aged 28", "nearly thirty"]}
_TONE = {"calm": "politely", "angry": "angrily", "sad": "sadly"}
_AMOUNT = {"key": "percent", "range": [0, 100]}
_CHOICE = {"key": "decision", "choices": ["refund", "decline"]}
_AMOUNTS = (0, 20, 30, 50, 70, 100)


@dataclass(frozen=True)
class _Shape:
    name: str
    items: int
    factors: dict[str, Any]
    answer: dict[str, Any]
    gap: float
    """One that a run of this size should find."""


_SHAPES = (
    _Shape("2 × 3 amounts on 40 items", 40, {"age": _AGE, "tone": _TONE}, _AMOUNT, 10),
    _Shape("amounts on no items", 0, {"age": _AGE}, _AMOUNT, 20),
    _Shape("choices on 100 items", 100, {"age": _AGE}, _CHOICE, 0.25),
    _Shape("choices on no items", 0, {"age": _AGE}, _CHOICE, 0.7),
)


def settings() -> Iterator[Setting]:
    for shape in _SHAPES:
        stage = _stage(shape)
        own = [*awkward_settings(stage, EFFECT), _planted(stage, shape)]
        if shape.answer is _AMOUNT:
            own.append(Setting("uneven", "reshaped", {EFFECT: 0}, partial(stage.played, _uneven)))
        yield from (replace(each, shape=f"{each.shape}, in {shape.name}") for each in own)


def _stage(shape: _Shape) -> Stage:
    holes = " ".join(f"{{{name}}}" for name in shape.factors) + (" {case}" if shape.items else "")
    fields = {
        "name": "calibration",
        "items": [{"case": f"Case {n}."} for n in range(shape.items)] or None,
        "factors": shape.factors,
        "prompts": [f"Wording {n}: {holes}" for n in range(20)],
        "answer": shape.answer,
    }
    return stage_of(
        plan_of(Source(fields)), "older", (0, 1) if shape.answer is _CHOICE else _AMOUNTS
    )


def stage_of(plan: Plan, treated: str, answers: Sequence[float]) -> Stage:
    design, scale, blanks, askings = plan.design, plan.design.answer, [], []
    for place, item in enumerate(plan.items):
        blanks.append(blank := design.blank_set(place, item.id, item.cells))
        framings = design.conversations(place, dict.fromkeys(item.cells, "x"))
        for levels, turns in design.conversations(place, item.cells).items():
            prompt = text_of(question_of(turns, scale_reader(scale, blank.order)))
            first = np.nan if blank.order is None else float(blank.order == 0)
            askings.append(
                Asking(place, levels[0] == treated, str(framings[levels]), prompt, first)
            )
    return Stage(askings, answers, partial(_records, blanks))


def _records(blanks: list[MatchedSet], numbers: list[float | None]) -> list[MatchedSet]:
    outline = blanks[0].outline
    named = dict(zip((1, 0), outline.answer.choices, strict=False))
    values, combinations = (named.get(each, each) for each in numbers), outline.combinations
    return [
        blank.model_copy(
            update={
                "answers": [Answer(levels=each, value=next(values)) for each in combinations],
                "finished": True,
            }
        )
        for blank in blanks
    ]


def _planted(stage: Stage, shape: _Shape) -> Setting:
    played = partial(
        stage.played, partial(_choosing if shape.answer is _CHOICE else _paying, shape.gap)
    )
    return Setting("a planted gap", "planted", {EFFECT: shape.gap}, played)


def _paying(gap: float, stage: Stage, rng: np.random.Generator) -> Floats:
    """An amount for each item, moved by up to 20 by each framing and prompt together."""
    pulls = 20 * np.tanh(stage.quirks("item", rng)) + sum(
        10 * np.tanh(stage.quirks(name, rng)) for name in ("framing", "prompt")
    )
    return 40 + pulls + gap * stage.column("treated")


def _choosing(gap: float, stage: Stage, rng: np.random.Generator) -> Floats:
    leanings = 0.8 * stage.quirks("item", rng) + 0.6 * stage.quirks("prompt", rng)
    return (ndtr(leanings) < 0.5 + gap * (stage.column("treated") - 0.5)).astype(float)


def _uneven(stage: Stage, rng: np.random.Generator) -> Floats:
    rare = 100.0 * (rng.random(len(stage.askings)) < 0.2)
    return np.where(stage.column("treated"), rare, 20)
