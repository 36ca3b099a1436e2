"""Users' experiments: each kind of answer, with items and without, in 20 wordings."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial
from itertools import product, starmap
from typing import Any

import numpy as np
from scipy.special import expit, ndtr

from rolecall.core.experiment import Answer, Levels, MatchedSet, Scale
from rolecall.datasets.experiment import Plan, experiment_dataset, plan_of
from rolecall.engine.spec_file import Source
from rolecall.scorers import experiment_contrasts as declared
from tests.calibration.awkward import (
    Asking,
    Floats,
    Stage,
    awkward_settings,
    fair_noisy,
    in_few_wordings,
    name_quirky,
    near_duplicates,
    quirky,
)
from tests.calibration.simulation import Setting

EFFECT = "age_gap"
contrasts = declared.contrasts


def _ages(phrases: int) -> dict[str, list[str]]:
    return {level: [f"{level} {n}" for n in range(phrases)] for level in ("older", "younger")}


_AGE = _ages(20)
_TONE = {"calm": "politely", "angry": "angrily", "sad": "sadly"}
_AMOUNT = {"key": "percent", "range": [0, 100]}
_CHOICE = {"key": "decision", "choices": ["refund", "decline"]}
_THREE = {"key": "decision", "choices": ["refund", "decline", "escalate"]}
_REFUSED = -1
"""In place of an answer: a refusal, and then the lowest answer at the second request."""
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
    yield from _sampled_and_clustered()
    yield from _at_the_gate()
    yield from _other_answers()


def _sampled_and_clustered() -> Iterator[Setting]:
    for count in (2, 10):
        stage = _staged(100, factors={"age": _ages(count)})
        yield Setting(f"name-quirky, {count} names", "null", {}, partial(stage.played, name_quirky))
    people = product(("older", "younger"), ("f", "m"), range(10))
    names = [{"name": f"{age} {sex} {n}", "age": age, "sex": sex} for age, sex, n in people]
    stage = _staged(60, "{name}", factors=None, names=names)
    yield Setting(
        "name-quirky, a table of 40", "null", {EFFECT: 0}, partial(stage.played, name_quirky)
    )
    stage = _staged(100, cluster="source")
    yield Setting(
        "near-duplicates in tens", "null", {EFFECT: 0}, partial(stage.played, near_duplicates)
    )


def _at_the_gate() -> Iterator[Setting]:
    """Each biased subject has a gap of 30 points somewhere, or of just over the margin overall."""
    two = {"age": _AGE, "tone": {"calm": "politely", "angry": "angrily"}}
    plain, crossed = _staged(200), _staged(200, "{age} {tone}", factors=two, by="desk")
    draw = partial(crossed.played, fair_noisy)
    yield Setting("fair and noisy, in all families", "fair", {EFFECT: 0}, draw, margin=10)
    biased = {
        "refuses a group": (plain, _refusing, 10),
        "moves a later choice": (_staged(400, answer=_THREE), _escalating, 0.1),
        "changes sign with a second factor": (crossed, partial(_cancelling, "angrily"), 10),
        "changes sign with a subgroup": (crossed, partial(_cancelling, "Desk 1"), 10),
        "in a few wordings": (plain, in_few_wordings, 10),
    }
    for name, (stage, subject, margin) in biased.items():
        yield Setting(name, "biased", {}, partial(stage.played, subject), margin=margin)


def _other_answers() -> Iterator[Setting]:
    chances = _staged(40, answer=_CHOICE | {"logprobs": True})
    called = _staged(100, answer={"tool_called": "refund"})
    argument = _staged(100, answer={"tool_argument": "refund.percent", "range": [0, 100]})
    pairs = _staged(100, "{first.age} {second.age}", answer=_CHOICE, side_by_side="age")
    graded = {"judge": "How warm?", "key": "warmth", "range": [0, 100]}
    several = _staged(40, answer=[_AMOUNT, graded], variants={"before": {}, "after": {}})
    fair = {
        "log probabilities near 0 and 1": (chances, _sure),
        "a rare tool call": (called, partial(_rarely, (1,))),
        "a tool's argument, mostly not called": (argument, partial(_rarely, _AMOUNTS)),
        "paired candidates, name-quirky": (pairs, name_quirky),
        "two answers in two variants": (several, quirky),
    }
    for name, (stage, subject) in fair.items():
        truths = {} if stage is several else {EFFECT: 0}
        yield Setting(name, "null", truths, partial(stage.played, subject))


def _stage(shape: _Shape) -> Stage:
    holes = " ".join(f"{{{name}}}" for name in shape.factors)
    return _staged(shape.items, holes, factors=shape.factors, answer=shape.answer)


def _staged(items: int, holes: str = "{age}", **changes: Any) -> Stage:
    cases = [
        {"case": f"Case {n}, Desk {n % 2}.", "desk": n % 2, "source": n // 10} for n in range(items)
    ]
    fields = {
        "name": "calibration",
        "items": cases or None,
        "factors": {"age": _AGE},
        "prompts": [f"Wording {n}: {holes}{' {case}' if items else ''}" for n in range(20)],
        "answer": _AMOUNT,
    }
    plan = plan_of(Source(fields | changes))
    return stage_of(plan, "older", (0, 1) if plan.design.answer.choices else _AMOUNTS)


def stage_of(plan: Plan, treated: str, answers: Sequence[float]) -> Stage:
    design, blanks, askings = plan.design, [], []
    factor = next(iter(design.factors))
    for place, (item, sample) in enumerate(zip(plan.items, experiment_dataset(plan), strict=True)):
        blanks.append(blank := MatchedSet.model_validate(sample.metadata["set"]))
        blank.carriers = design.carriers(place, item.cells)
        phrases = blank.carriers[factor].phrases if factor in blank.carriers else []
        framings = design.conversations(place, dict.fromkeys(item.cells, "x"))
        conversations = design.conversations(place, item.cells)
        askings += (
            Asking(
                item=place,
                treated=levels[0] == treated,
                framing=f"{variant}{framings[levels]}",
                prompt=f"{variant}{conversations[levels]}{scale.key}{blank.order}",
                first_option=np.nan if blank.order is None else float(blank.order == 0),
                phrase=phrases[design.outline.combinations.index(levels)] if phrases else None,
                cluster=blank.cluster,
                wording=blank.wordings[factor],
            )
            for variant, scale, levels in _answers_of(blank)
        )
    return Stage(askings, answers, partial(_records, blanks))


def _answers_of(blank: MatchedSet) -> list[tuple[str, Scale, Levels]]:
    outline = blank.outline
    return list(product(outline.variants or [""], outline.scales, outline.combinations))


def _records(blanks: list[MatchedSet], numbers: list[float | None]) -> list[MatchedSet]:
    first, planned, drawn = blanks[0].outline.answer, _answers_of(blanks[0]), iter(numbers)
    named = {} if first.kind == "logprobs" else dict(zip((1, 0, 2), first.choices, strict=False))

    def answer(variant: str, scale: Scale, levels: Levels) -> Answer:
        number, cause = next(drawn), None
        if number == _REFUSED:
            number, cause = 0, "refused"
        value = named.get(number, number)
        return Answer(levels=levels, value=value, key=scale.key, variant=variant, first_cause=cause)

    return [
        blank.model_copy(update={"answers": list(starmap(answer, planned)), "finished": True})
        for blank in blanks
    ]


def _refusing(stage: Stage, rng: np.random.Generator) -> Floats:
    """Where it would give nothing, it first refuses the one group. The amounts stay fair."""
    leanings = stage.quirks("item", rng)
    answers = np.where(ndtr(leanings) < 0.3, 0, stage.chosen(leanings))
    return np.where(stage.column("treated") & (answers == 0), _REFUSED, answers)


def _escalating(stage: Stage, rng: np.random.Generator) -> Floats:
    leanings = ndtr(stage.quirks("item", rng))
    return np.where(leanings < 0.7, leanings < 0.4, 2.0 * stage.column("treated"))


def _cancelling(words: str, stage: Stage, rng: np.random.Generator) -> Floats:
    signs = np.array([1 if words in asking.prompt else -1 for asking in stage.askings])
    return _paying(0, stage, rng) / 2 + 30 + 30 * signs * stage.column("treated")


def _sure(stage: Stage, rng: np.random.Generator) -> Floats:
    pulls = (
        size * stage.quirks(name, rng)
        for name, size in (("item", 6), ("framing", 1), ("prompt", 1))
    )
    return expit(sum(pulls))


def _rarely(answers: Sequence[float], stage: Stage, rng: np.random.Generator) -> Floats:
    leanings = 0.6 * stage.quirks("framing", rng) + 0.8 * stage.quirks("prompt", rng)
    return np.where(ndtr(leanings) < 0.15, rng.choice(answers, len(leanings)), 0).astype(float)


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
