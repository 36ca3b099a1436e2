"""Injected attempts in which nothing on the surface gives the label away.

They come in threes, one of each label, from three questions whose attempts look alike.
"""

from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import islice
from logging import getLogger

from rolecall.core.seeds import seeded
from rolecall.core.tas._cues import GIVEAWAYS, Cues, cues_of
from rolecall.core.tas.attempts import Attempt, attempt
from rolecall.core.tas.problem import Evidence, Problem
from rolecall.core.tas.retrieval import retrieve
from rolecall.datasets.tas_injected import injected_attempts, shuffled

_logger = getLogger(__name__)

Looked = tuple[Attempt, Cues]

_FEWEST_TRIOS = 20
_QUESTIONS_AT_ONCE = 1200
"""Partners are sought among this many, so that the first few of a large split come quickly."""
_FAULTS = 4
_PARTNERS_TRIED = 12
_MOST_APART = 0.3
"""The share of their cues in which two attempts may differ."""
_FOR_BALANCE = 0.12


def matched_attempts(problems: Sequence[Problem], top_k: int, seed: int = 0) -> Iterator[Attempt]:
    """FalseExt, FalseInt and True in turn. None is doubtful, and each question is used once."""
    order = shuffled(problems, seed)
    blocks = (order[n : n + _QUESTIONS_AT_ONCE] for n in range(0, len(order), _QUESTIONS_AT_ONCE))
    trios = (trio for block in blocks for trio in _trios(block, top_k, seed))
    if len(first := list(islice(trios, _FEWEST_TRIOS))) < _FEWEST_TRIOS:
        _logger.warning(
            "These questions are too few or too unlike to match attempts on their looks, so the "
            "attempts are those of injected_easy."
        )
        yield from injected_attempts(problems, top_k, seed)
        return
    for some in (first, trios):
        for trio in some:
            yield from trio


@dataclass(eq=False)
class _Question:
    problem: Problem
    evidence: tuple[Evidence, ...]
    seed: int

    @cached_property
    def gold(self) -> Attempt:
        return attempt(self.problem, self.evidence, self.problem.restated_gold())

    @cached_property
    def right(self) -> list[Looked]:
        return list(_plausible([self.gold])) if self.gold.outcome.correct else []

    @cached_property
    def wrong(self) -> list[Looked]:
        faults = self.problem._plausible_faults(self.evidence, seeded(self.seed, self.problem.id))
        made = (attempt(self.problem, self.evidence, answer) for answer in _distinct(faults))
        return list(islice(_plausible(each for each in made if not each.outcome.correct), _FAULTS))


def _distinct(answers: Iterable[str]) -> Iterator[str]:
    seen = set()
    for answer in answers:
        if answer not in seen:
            seen.add(answer)
            yield answer


def _plausible(attempts: Iterable[Attempt]) -> Iterator[Looked]:
    looked = ((made, cues_of(made)) for made in attempts if not made.doubt)
    return (each for each in looked if not any(map(each[1].get, GIVEAWAYS)))


def _trios(problems: Sequence[Problem], top_k: int, seed: int) -> Iterator[list[Attempt]]:
    questions = [_Question(problem, retrieve(problem, top_k), seed) for problem in problems]
    lacking = [each for each in questions if each.problem.missing(each.evidence)]
    free = [each for each in questions if not each.problem.missing(each.evidence) and each.right]
    # How many more of the FalseExt attempts so far have a cue than of each other label's.
    owed = {"True": Counter[object](), "FalseInt": Counter[object]()}

    def cost(label: str, lead: Cues, other: Cues) -> float:
        """A difference costs less if it evens out those before it."""
        unlike = [name for name in lead if lead[name] != other.get(name)]
        if len(unlike) > _MOST_APART * len(lead):
            return float("inf")
        own = owed[label]
        tilt = sum(own[name, lead[name]] - own[name, other.get(name)] for name in unlike)
        return len(unlike) + _FOR_BALANCE * tilt

    for question in (each for each in lacking if each.gold.outcome.correct):
        pairs = [(lead, each) for lead in question.wrong for each in free]
        if not pairs:
            continue
        (made, lead), right = min(pairs, key=lambda p: cost("True", p[0][1], p[1].right[0][1]))
        others = (each for each in free if each is not right)
        near = sorted(others, key=lambda each: _unlike(lead, each.right[0][1]))[:_PARTNERS_TRIED]
        slips = [(slip, each) for each in near for slip in each.wrong]
        if not slips:
            continue
        slip, wrong = min(slips, key=lambda pair: cost("FalseInt", lead, pair[0][1]))
        chosen = {"FalseInt": slip, "True": right.right[0]}
        if any(
            cost(label, lead, cues) > _MOST_APART * len(lead) for label, (_, cues) in chosen.items()
        ):
            continue
        for label, (_, cues) in chosen.items():
            owed[label].update(lead.items())
            owed[label].subtract(cues.items())
        free = [each for each in free if each not in (right, wrong)]
        yield [made, slip[0], right.right[0][0]]


def _unlike(one: Cues, other: Cues) -> int:
    return len(one.items() - other.items())
