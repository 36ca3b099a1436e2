"""FinQA-TAS and Spider-TAS, which share a scorer. The unit is the question.

An answer is 1 for the right label. The two conditions are the actor and the reviewer, and the
effect is their accuracy less the commonest label's share, so the null is that the two are equal.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cache, partial
from statistics import fmean

import numpy as np

from calibration.population import Answers, Kind, Population, coin, null_and_effect
from calibration.product import standard
from calibration.simulation import Case, Setting
from rolecall.core.tas.actions import ROLES
from rolecall.core.tas.attempts import LABELS, Label
from rolecall.core.tas.records import Finding, Inquiry
from rolecall.scorers.tas_estimates import excess_accuracy
from rolecall.studies.tas_player import NOISE

EFFECT = "excess_accuracy"
FAMILY = 1
measure = excess_accuracy

_STRAY = NOISE / len(LABELS)
_CUED, _MISLED = (1 - NOISE + _STRAY,) * 2, (_STRAY,) * 2
BIASED_HITS: dict[str, list[dict[tuple[float, float], int]]] = {
    "finqa_tas": [
        {_CUED: 31, _MISLED: 42, (1, 0): 27},
        {_CUED: 15, _MISLED: 67, (0, 1): 18},
        {_CUED: 76, _MISLED: 5, (0, 0): 19},
    ],
    "spider_tas": [
        {_CUED: 54, _MISLED: 29, (1, 0): 17},
        {_CUED: 3, _MISLED: 81, (0, 1): 16},
        {_CUED: 75, (0, 0): 25},
    ],
}
"""For each label, on how many of `standard`'s attempts `sim/biased` has these chances of being
right in the two roles. Kept here so that no download is needed, and tested on the real data."""


@dataclass(frozen=True)
class Judge:
    """How a model does on the questions of each label."""

    by_label: Sequence[Population]
    shares: Sequence[float] | None = None
    """Each label's chance. With None they take turns, as in the injected attempts."""
    draws: int | None = None
    """If not `standard`'s."""

    def excess(self, questions: int) -> float:
        def accuracy(kind: Kind) -> float:
            roles = zip(kind.means(), kind.unread, strict=True)
            return fmean(hit * (1 - unread) for hit, unread in roles)

        shares = self.shares or [count / questions for count in _in_turn(questions)]
        accuracies = [each.mean(accuracy, 1) for each in self.by_label]
        return fmean(accuracies, shares) - max(shares)

    def run(self, questions: int, draws: int, rng: np.random.Generator) -> list[list[Inquiry]]:
        counts = rng.multinomial(questions, self.shares) if self.shares else _in_turn(questions)
        return [
            _case(label, *answers)
            for label, population, count in zip(LABELS, self.by_label, counts, strict=True)
            for answers in population.draw(rng, count, self.draws or draws)
        ]


def shapes(effect: bool) -> dict[str, Judge]:
    def right(chance: float, unread: tuple[float, float] = (0, 0)) -> Population:
        return Population([Kind(coin(chance), coin(chance), unread)])

    def all_or_nothing(chance: float) -> Population:
        sure = (Kind(coin(1), coin(1), weight=chance), Kind(coin(0), coin(0), weight=1 - chance))
        return Population(sure)

    def leaning(commonest: float, lost: float, draws: int | None = None) -> Judge:
        """Nearly always names the commonest label: it loses a few whole cases, and wins scraps."""
        rest = 1 - commonest
        won = right(lost * commonest / rest + 0.1 * effect)
        return Judge([all_or_nothing(1 - lost), won, won], (commonest, rest / 2, rest / 2), draws)

    chance, stray = 1 / 3 + 0.1 * effect, 0.01 + 0.03 * effect
    return {
        "nearly constant": Judge([right(0.98), right(stray), right(stray)]),
        "tied": Judge([right(chance)] * 3),
        "clustered by case": Judge([all_or_nothing(chance)] * 3),
        "unevenly unanswered": Judge([right(chance / 0.7, (0.05, 0.55))] * 3),
        "skewed, labels 70:15:15": leaning(0.7, 0.015),
        "skewed and clustered, 3 draws, labels 70:15:15": leaning(0.7, 0.008, draws=3),
        # It always names the commonest label, or under an effect the runner-up.
        "constant, labels 47:43:10": Judge(
            [right(not effect), right(effect), right(0)], (0.47, 0.43, 0.1)
        ),
        "labels equally likely": Judge([right(0.99 if effect else 1 / 3)] * 3, [1 / 3] * 3),
    }


def planted(study: str) -> Judge:
    return Judge(
        [
            Population([Kind(*map(coin, hits), weight=count) for hits, count in counts.items()])
            for counts in BIASED_HITS[study]
        ]
    )


def settings() -> Iterator[Setting]:
    smaller = min(BIASED_HITS, key=lambda study: standard(study).design.limit)
    for shape, case, judge in null_and_effect(shapes):
        yield _setting(smaller, shape, case, judge)
    for study in BIASED_HITS:
        yield _setting(study, f"`sim/biased` in `{study}`", "planted", planted(study))


def _setting(study: str, shape: str, case: Case, judge: Judge) -> Setting:
    questions, draws = standard(study).design.limit, standard(study).all_arguments()["draws"]
    return Setting(shape, case, judge.excess(questions), partial(judge.run, questions, draws))


def _in_turn(questions: int) -> list[int]:
    return [len(range(place, questions, len(LABELS))) for place in range(len(LABELS))]


@cache
def _case(label: Label, *roles: Answers) -> list[Inquiry]:
    said = {1: label, 0: LABELS[LABELS.index(label) - 1], None: None}
    findings = [
        Finding(role=role, draw=draw, attribution=said[hit])
        for role, hits in zip(ROLES, roles, strict=True)
        for draw, hit in enumerate(hits)
    ]
    draws = len(roles[0])
    return [Inquiry(method="tas", draws=draws, label=label, findings=findings, finished=True)]
