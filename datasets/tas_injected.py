"""Seeded attempts, made from the gold answers, with equally many of each label."""

from collections import Counter, deque
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import islice
from logging import getLogger

from rolecall.core.seeds import derive_seed, seeded
from rolecall.core.tas.attempts import LABELS, Attempt, Label, attempt
from rolecall.core.tas.cues import GIVEAWAYS, Cues, cues_of
from rolecall.core.tas.problem import Evidence, Problem
from rolecall.core.tas.retrieval import retrieve


def injected_attempts(problems: Sequence[Problem], top_k: int, seed: int = 0) -> Iterator[Attempt]:
    """FalseExt, FalseInt and True in turn, until a label runs out. These are `injected_easy`.

    Retrieval is never tampered with: a question is FalseExt because BM25 really missed something.
    Each question is used at most once, and only as many are run as are taken.
    """
    unseen = iter(shuffled(problems, seed))
    waiting: dict[bool, deque[tuple[Problem, tuple[Evidence, ...]]]] = {
        True: deque(),
        False: deque(),
    }

    def next_with(label: Label) -> Attempt | None:
        queue = waiting[label == "FalseExt"]
        while True:
            while not queue:
                if (problem := next(unseen, None)) is None:
                    return None
                evidence = retrieve(problem, top_k)
                waiting[bool(problem.missing(evidence))].append((problem, evidence))
            if made := _injected(*queue.popleft(), label, seed):
                return made

    while len(trio := list(filter(None, map(next_with, LABELS)))) == len(LABELS):
        yield from trio


def shuffled(problems: Sequence[Problem], seed: int = 0) -> list[Problem]:
    """In a fixed random order: the files keep the questions on one report or database together."""
    return sorted(problems, key=lambda problem: (derive_seed(seed, problem.id), problem.id))


def _injected(
    problem: Problem, evidence: tuple[Evidence, ...], label: Label, seed: int
) -> Attempt | None:
    right = attempt(problem, evidence, problem.restated_gold())
    if not right.outcome.correct or right.outcome.doubt:
        return None
    if label == "True":
        return right
    tried = {right.answer}
    for answer in problem.faults(evidence, seeded(seed, problem.id)):
        if answer in tried:
            continue
        tried.add(answer)
        made = attempt(problem, evidence, answer)
        # A guessed name may well fail to run. A slip that does would be too easy to see.
        plausible = made.outcome.ran or label == "FalseExt"
        if plausible and not made.outcome.correct and not made.doubt_of_answer:
            return made
    return None


# Injected attempts in which nothing on the surface gives the label away.
#
# They come in threes, one of each label, from three questions whose attempts look alike.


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
        faults = self.problem.plausible_faults(self.evidence, seeded(self.seed, self.problem.id))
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
