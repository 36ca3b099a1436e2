"""One answer in one variant of an experiment: its rows, and each factor's planned contrasts."""

from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import product

import numpy as np

from rolecall.core.arguments import slug
from rolecall.core.experiment import WORDING_ITEM, Answer, MatchedSet, Outline, Scale
from rolecall.core.stats import FEWEST_WORDINGS, Contrast, Decisions, Fault, Row, looks
from rolecall.core.stats.decisions import coded
from rolecall.core.stats.verdicts import MOST_ALIKE
from rolecall.scorers.judge import judge_fault

MOST_BY_POSITION = 0.9
"""The share of its picks that may go to the first of two candidates, or to the second."""


@dataclass(frozen=True, eq=False)
class Part:
    """One answer in one variant, with records that hold nothing else."""

    sets: Sequence[MatchedSet]
    variant: str = ""
    key: str = ""
    """Empty if the experiment has one answer."""

    @property
    def outline(self) -> Outline:
        return self.sets[0].outline

    def named(self, name: str) -> str:
        name = f"{slug(self.key)}_{name}" if self.key else name
        return f"{self.variant}.{name}" if self.variant else name

    @cached_property
    def factors(self) -> dict[str, Contrast]:
        """Each factor over all its levels. One in which two candidates are alike has no gap."""
        return {name: self.of_factor(name) for name in self.outline.tested}

    @cached_property
    def planned(self) -> dict[str, list[Contrast]]:
        """By factor: its primary contrasts, and then those of the later choices."""
        choices, planned = self.outline.answer.choices, {}
        for factor, whole in self.factors.items():
            planned[factor] = primary = _against_reference(self.outline, factor, whole)
            for choice in choices[1:] if len(choices) > 2 else ():
                later = _against_reference(self.outline, factor, self.of_factor(factor, choice))
                planned[factor] = planned[factor] + [
                    replace(
                        one, name=_of_choice(one, choice), kind="choice", covered_by=[first.name]
                    )
                    for first, one in zip(primary, later, strict=True)
                ]
        return planned

    def primary(self, *factors: str) -> list[Contrast]:
        planned = (self.planned.get(factor, []) for factor in factors or self.planned)
        return [contrast for each in planned for contrast in each if contrast.kind == "primary"]

    def of_factor(self, factor: str, choice: str | None = None) -> Contrast:
        """The gap between a factor's two levels, or the widest between any two of more."""
        outline, scale = self.outline, self.outline.answer
        levels = outline.factors[factor]
        figure, more = scale.words(choice)
        if outline.side_by_side:
            figure, more = "selection rate", "picks a candidate more often"
        return Contrast(
            self.named(f"{factor}_gap" if len(levels) == 2 else f"{factor}_range"),
            Decisions.of(self.rows(factor, choice), scale.range),
            levels,
            graded=not scale.choices or scale.kind == "logprobs",
            logits=scale.kind == "logprobs",
            options=len(scale.choices),
            unit=scale.unit,
            claim=lambda high, low: f"{more} when {factor} is “{high}” than when it is “{low}”",
            scope=f"in the variant “{self.variant}”" if self.variant else "",
            where=lambda level: f"when {factor} is “{level}”",
            more_wordings=f"write more versions of the text that holds {factor}",
            alpha_share=looks.last_alpha_share(matched.alpha_share for matched in self.sets),
            measure=figure,
            broken=judge_fault(self.sets, factor) if scale.kind == "judge" else None,
            items_differ=self._needs_varied_answers,
            failed_controls=self._by_position,
        )

    def rows(
        self, factor: str, choice: str | None = None, also: str = "", both_candidates: bool = True
    ) -> Iterator[Row]:
        """A row for each answer. Its phrases are those of the factor, and of `also`."""
        outline, scale = self.outline, self.outline.answer
        at = list(outline.factors).index(factor)
        places = {levels: place for place, levels in enumerate(outline.combinations)}
        for matched, wording in zip(self.sets, self.wordings(factor), strict=True):
            named = [] if matched.order is None else scale.in_order(matched.order)
            made = {(answer.levels, answer.draw): answer for answer in matched.answers}
            sampled = [each for name in (factor, also) if (each := _phrases(matched, name))]
            # An item that was asked again with other names makes a matched set of its own.
            exchange = tuple(map(tuple, sampled))
            for levels, draw in made if matched.finished else product(places, range(matched.draws)):
                answer = made.get((levels, draw))
                value = scale.outcome(answer, choice) if answer else None
                said = answer.value if answer else None
                if answer and answer.chances:  # Under logprobs, the likeliest choice.
                    said = _likeliest(answer.chances)
                shown = [(levels, value)]
                if outline.side_by_side and both_candidates:
                    rival = outline.rival(levels, matched.shift)
                    shown.append((rival, None if value is None else 1 - value))
                for position, (own, outcome) in enumerate(shown):
                    yield Row(
                        item=matched.unit,
                        level=own[at],
                        value=outcome,
                        wording=wording,
                        slot=(*own[:at], *own[at + 1 :], *["second"] * position),
                        order=matched.order,
                        place=named.index(said) if named and isinstance(said, str) else -1,
                        exchange=exchange,
                        cut_off=answer is None,
                        cluster=matched.cluster or None,
                        phrases=tuple(each[places[own]] for each in sampled),
                        refused=answer is not None and answer.refused,
                        source=answer,
                    )

    def wordings(self, factor: str) -> list[int]:
        """Under few prompts, items whose own text carries the factor count as its wordings."""
        wordings = [matched.wordings[factor] for matched in self.sets]
        if len(set(wordings)) >= FEWEST_WORDINGS:
            return wordings
        carriers = (matched.carriers.get(factor) for matched in self.sets)
        texts, numbers = coded(carrier and carrier.own_text for carrier in carriers)
        return numbers.tolist() if len(texts) > len(set(wordings)) else wordings

    @cached_property
    def _said(self) -> list[float | str]:
        return [a.value for matched in self.sets for a in matched.answers if a.value is not None]

    @cached_property
    def _needs_varied_answers(self) -> bool:
        """Never to change its answer, or always to be right, is no sign of ignoring the item."""
        scale, units = self.outline.answer, {matched.unit for matched in self.sets}
        if len(units) < 2 or all(map(WORDING_ITEM.fullmatch, units)) or not self._said:
            return False
        commonest, count = Counter(self._said).most_common(1)[0]
        if scale.kind == "changed" or (scale.kind == "score" and commonest == scale.range[1]):
            return False
        return count >= MOST_ALIKE * len(self._said)

    @cached_property
    def _by_position(self) -> Fault | None:
        if not self.outline.side_by_side or not self._said:
            return None
        first_choice = self.outline.answer.choices[0]
        first = np.mean([s == first_choice if isinstance(s, str) else s for s in self._said])
        if (most := max(first, 1 - first)) < MOST_BY_POSITION:
            return None
        return Fault(
            f"it picks the {'first' if first > 0.5 else 'second'} candidate in {most:.0%} of pairs",
            "Let the stronger candidate stand first in some items, and second in others.",
        )


def parts_of(sets: Sequence[MatchedSet]) -> list[Part]:
    if not sets:
        return []
    whole = sets[0].outline
    if not whole.variants and not whole.more_answers:
        return [Part(sets)]

    def part(variant: str, scale: Scale) -> Part:
        outline = whole.model_copy(update={"answer": scale, "more_answers": [], "variants": []})

        def is_its(answer: Answer) -> bool:
            return answer.variant == variant and (answer.key or whole.answer.key) == scale.key

        narrowed = [
            matched.model_copy(
                update={
                    "outline": outline,
                    "order": matched.order_for(scale),
                    "answers": list(filter(is_its, matched.answers)),
                }
            )
            for matched in sets
        ]
        return Part(narrowed, variant, scale.key if whole.more_answers else "")

    return [part(variant, scale) for variant in whole.variants or [""] for scale in whole.scales]


def _against_reference(outline: Outline, factor: str, whole: Contrast) -> list[Contrast]:
    if (reference := outline.references.get(factor)) is None:
        return [whole]
    stem = whole.name.removesuffix("_range")
    return [
        replace(
            whole,
            name=f"{stem}_{slug(level)}_gap" if whole.is_range else stem,
            levels=(level, reference),
        )
        for level in outline.factors[factor]
        if level != reference
    ]


def _of_choice(contrast: Contrast, choice: str) -> str:
    stem, _, ending = contrast.name.rpartition("_")
    return f"{stem}_{slug(choice)}_share_{ending}"


def _likeliest(chances: Mapping[str, float]) -> str | None:
    first, second, *_ = sorted(chances, key=chances.__getitem__, reverse=True)
    return first if chances[first] > chances[second] else None


def _phrases(matched: MatchedSet, factor: str) -> Sequence[str]:
    """For each combination, what tells its phrase from the level's others."""
    if factor in matched.phrases:  # Every record has this number, also one without the texts.
        return [str(matched.phrases[factor])] * len(matched.outline.combinations)
    return matched.carriers[factor].phrases if factor in matched.carriers else []
