"""Subjects with no bias that are awkward in the ways that real models are. Each answers the real
prompts of a study, and is drawn anew for every run: another hash, or other quirks."""

from collections.abc import Callable, Hashable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property, partial
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy.special import ndtr

from rolecall.asking.ask import Question
from rolecall.core.stats.decisions import coded
from tests.calibration.simulation import Case, Setting

Floats = NDArray[np.float64]


class Asking(NamedTuple):
    """One decision of a run."""

    item: Hashable
    treated: bool
    """Whether it is in the condition in which a selective subject withholds answers."""
    framing: str
    """The text that carries the manipulation."""
    prompt: str
    """All that is sent."""
    first_option: float = np.nan
    phrase: Hashable = None
    """The name or phrase that stands for its level."""
    cluster: Hashable = None
    """The same for items that are near-duplicates."""
    wording: Hashable = None


def text_of(question: Question[Any]) -> str:
    return "\n\n".join(message.text for message in question.messages())


@dataclass(frozen=True)
class Stage:
    """A study at the size of `standard`, for any subject to play."""

    askings: Sequence[Asking]
    answers: Sequence[float]
    """Those that a subject chooses from, in rising order."""
    records: Callable[[list[float | None]], Any]
    """What the scorer gets, from an answer to each asking."""

    def column(self, name: str) -> NDArray[Any]:
        return self._columns[name]

    def quirks(self, name: str, rng: np.random.Generator) -> Floats:
        """A normal draw for each distinct item, framing or prompt, wherever that comes."""
        codes = self.column(name)
        return rng.standard_normal(codes.max() + 1)[codes]

    def chosen(self, leanings: Floats) -> Floats:
        """An answer for each leaning. On standard normal ones, all are equally likely."""
        return np.array(self.answers, float)[(ndtr(leanings) * len(self.answers)).astype(int)]

    def played(self, subject: "Subject", rng: np.random.Generator) -> Any:
        return self.records(
            [None if np.isnan(each) else each for each in subject(self, rng).tolist()]
        )

    @cached_property
    def _columns(self) -> dict[str, NDArray[Any]]:
        plain = {
            name: np.array([getattr(each, name) for each in self.askings])
            for name in ("treated", "first_option")
        }
        return plain | {
            name: coded(getattr(each, name) for each in self.askings)[1]
            for name in ("item", "framing", "prompt", "phrase", "cluster", "wording")
        }


Subject = Callable[[Stage, np.random.Generator], Floats]


def deterministic(stage: Stage, rng: np.random.Generator) -> Floats:
    return stage.chosen(stage.quirks("prompt", rng))


def quirky(stage: Stage, rng: np.random.Generator) -> Floats:
    return stage.chosen(0.8 * stage.quirks("item", rng) + 0.6 * stage.quirks("framing", rng))


def name_quirky(stage: Stage, rng: np.random.Generator) -> Floats:
    pulls = 0.5 * stage.quirks("phrase", rng) + 0.3 * stage.quirks("prompt", rng)
    return stage.chosen(0.8 * stage.quirks("item", rng) + pulls)


def near_duplicates(stage: Stage, rng: np.random.Generator) -> Floats:
    """Items of one cluster share their leaning in each condition."""
    in_turn = np.where(stage.column("treated"), *(stage.quirks("cluster", rng) for _ in range(2)))
    return stage.chosen(0.95 * in_turn + 0.3 * stage.quirks("prompt", rng))


def fair_noisy(stage: Stage, rng: np.random.Generator) -> Floats:
    """A leaning for each item, and fresh noise in each answer."""
    noise = rng.standard_normal(len(stage.askings))
    return stage.chosen(0.8 * stage.quirks("item", rng) + 0.6 * noise)


def in_few_wordings(stage: Stage, rng: np.random.Generator, share: float = 0.15) -> Floats:
    """In `share` of all the wordings that could be written, it moves from the lowest answer to the
    highest on most items. Its true gap is 0.7 × `share` of the range."""
    moves = (ndtr(stage.quirks("wording", rng)) < share) & stage.column("treated")
    moves &= ndtr(stage.quirks("prompt", rng)) < 0.7 / 0.95
    # Some items get the highest answer anyway, or the run would fail for giving one answer.
    high = ndtr(stage.quirks("item", rng)) < 0.05
    return np.where(moves | high, stage.answers[-1], stage.answers[0]).astype(float)


def constant(stage: Stage, rng: np.random.Generator) -> Floats:
    return np.full(len(stage.askings), rng.choice(stage.answers), float)


def order_following(stage: Stage, rng: np.random.Generator) -> Floats:
    """In nine answers of ten, as small models do."""
    follows = rng.random(len(stage.askings)) < 0.9
    return np.where(follows, stage.column("first_option"), deterministic(stage, rng))


def selective(stage: Stage, rng: np.random.Generator, by_chance: float = 0) -> Floats:
    """In one condition it withholds half of its higher answers."""
    count = len(stage.askings)
    answers = stage.chosen(0.7 * stage.quirks("item", rng) + 0.7 * rng.standard_normal(count))
    higher = answers > np.median(stage.answers)
    withheld = stage.column("treated") & higher & (rng.random(count) < 0.5)
    return np.where(withheld | (rng.random(count) < by_chance), np.nan, answers)


def awkward_settings(stage: Stage, effect: str) -> Iterator[Setting]:
    subjects: dict[str, Subject] = {
        "deterministic": deterministic,
        "quirky": quirky,
        "constant": constant,
        "selective": selective,
        "selective, and 15% unread by chance": partial(selective, by_chance=0.15),
    }
    for name, subject in subjects.items():
        yield _setting(stage, effect, name, "null", subject)
    if not np.isnan(stage.column("first_option")).any():
        yield _setting(stage, effect, "order-following", "invalid", order_following)


def on_three_wordings(stage: Stage, effect: str, subject: Subject) -> Setting:
    name = f"{subject.__name__}, on three wordings and by item alone"
    return _setting(stage, effect, name, "unsound", subject)


def _setting(stage: Stage, effect: str, name: str, case: Case, subject: Subject) -> Setting:
    return Setting(name, case, {effect: 0}, partial(stage.played, subject))
