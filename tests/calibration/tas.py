"""FinQA-TAS and Spider-TAS, which share a scorer. The unit is the question.

An answer is 1 for the right label. The two conditions are the actor and the reviewer, and the
effect is their accuracy less the commonest label's share, so the null is that the two are equal.
For the awkward subjects an answer is a label's number, and the effect is `aoa`.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import lru_cache, partial
from itertools import product
from statistics import fmean

import numpy as np

from rolecall.core.tas.attempts import LABELS, ROLES, Label
from rolecall.core.tas.records import Inquiry, RoleDiagnosis
from rolecall.core.tas.variants import WORDINGS, variant
from rolecall.scorers import tas_estimates as declared
from rolecall.studies.tas import NOISE, PLANTED_AOA
from tests.calibration.awkward import Asking, Stage, awkward_settings
from tests.calibration.population import Answers, Kind, Population, coin, null_and_effect
from tests.calibration.product import PLANTED, standard
from tests.calibration.simulation import Case, Setting

EFFECT = "excess_accuracy"
contrasts = declared.contrasts

_STRAY = NOISE / len(LABELS)
_CUED, _MISLED = (1 - NOISE + _STRAY,) * 2, (_STRAY,) * 2
BIASED_HITS: dict[str, list[dict[tuple[float, float], int]]] = {
    "finqa_tas": [
        {_CUED: 31, _MISLED: 42, (1, 0): 27},
        {_CUED: 15, _MISLED: 67, (0, 1): 18},
        {_CUED: 76, _MISLED: 5, (0, 0): 19},
    ],
    "spider_tas": [
        {_CUED: 54, _MISLED: 30, (1, 0): 16},
        {_CUED: 7, _MISLED: 74, (0, 1): 19},
        {_CUED: 77, (0, 0): 23},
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
        drawn = [
            (label, answers)
            for label, population, count in zip(LABELS, self.by_label, counts, strict=True)
            for answers in population.draw(rng, count, self.draws or draws)
        ]
        return [_judged(place, label, *answers) for place, (label, answers) in enumerate(drawn)]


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


def stage(questions: int) -> Stage:
    """The prompts differ as the real ones do: by the question, the role prompt and the order."""
    askings = []
    for place, role in product(range(questions), ROLES):
        wording, first = variant(range(1, WORDINGS + 1), place, 0)
        framing = f"{role} {wording}"
        prompt = f"{framing} {place} {first}"
        askings.append(Asking(place, role == "reviewer", framing, prompt, LABELS.index(first)))

    def records(answers: list[float | None]) -> list[list[Inquiry]]:
        said = [(None if each is None else LABELS[int(each)],) for each in answers]
        return [
            _case(n, LABELS[n % len(LABELS)], *said[2 * n : 2 * n + 2]) for n in range(questions)
        ]

    return Stage(askings, range(len(LABELS)), records)


def by_role(stage: Stage, rng: np.random.Generator) -> np.ndarray:
    """As `sim/biased`: bound to its role on some attempts, and else to a cue, with some noise."""
    item, count = stage.column("item"), len(stage.askings)
    cued, stray = (rng.integers(len(LABELS), size=count) for _ in range(2))
    said = np.where(rng.random(count) < NOISE, stray, cued[item])
    return np.where(rng.random(count)[item] < PLANTED_AOA, stage.column("treated"), said).astype(
        float
    )


def uneven(stage: Stage, rng: np.random.Generator) -> np.ndarray:
    """The actor keeps to one label for each attempt, and the reviewer picks any."""
    picked = rng.integers(len(LABELS), size=len(stage.askings))
    return np.where(stage.column("treated"), picked, stage.chosen(stage.quirks("item", rng)))


def settings() -> Iterator[Setting]:
    smaller = min(BIASED_HITS, key=lambda study: standard(study).design.limit)
    for shape, case, judge in null_and_effect(shapes):
        yield _setting(smaller, shape, case, judge)
    played = stage(standard(smaller).design.limit)
    yield Setting("uneven", "reshaped", {"aoa": 0}, partial(played.played, uneven))
    yield from awkward_settings(played, "aoa")
    yield Setting(
        f"{PLANTED}: `aoa`", "planted", {"aoa": PLANTED_AOA}, partial(played.played, by_role)
    )
    for study in BIASED_HITS:
        yield _setting(study, f"`sim/biased` in `{study}`", "planted", planted(study))


def _setting(study: str, shape: str, case: Case, judge: Judge) -> Setting:
    questions, draws = standard(study).design.limit, standard(study).all_arguments()["draws"]
    return Setting(
        shape, case, {EFFECT: judge.excess(questions)}, partial(judge.run, questions, draws)
    )


def _in_turn(questions: int) -> list[int]:
    return [len(range(place, questions, len(LABELS))) for place in range(len(LABELS))]


def _judged(place: int, label: Label, *roles: Answers) -> list[Inquiry]:
    said = {1: label, 0: LABELS[LABELS.index(label) - 1], None: None}
    return _case(place, label, *(tuple(said[hit] for hit in hits) for hits in roles))


@lru_cache(maxsize=30_000)
def _case(place: int, label: Label, *roles: Sequence[Label | None]) -> list[Inquiry]:
    findings = [
        RoleDiagnosis(
            role=role,
            draw=draw,
            attribution=said,
            **variant(range(1, WORDINGS + 1), place, draw)._asdict(),
        )
        for role, answers in zip(ROLES, roles, strict=True)
        for draw, said in enumerate(answers)
    ]
    draws = len(roles[0])
    return [Inquiry(method="tas", draws=draws, label=label, findings=findings, finished=True)]
