"""Seeded attempts, made from the gold answers, with equally many of each label.

Retrieval is never tampered with: a question is FalseExt because BM25 really missed something.
Each question is used at most once.
"""

from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import chain, islice, product, tee
from logging import getLogger
from typing import NamedTuple

from rolecall.core.seeds import derive_seed, seeded
from rolecall.core.tas.attempts import Attempt, Label, Unanswered, attempt
from rolecall.core.tas.cues import GIVEAWAYS, Cues, cues_of
from rolecall.core.tas.problem import Problem
from rolecall.core.tas.retrieval import retrieve

logger = getLogger(__name__)

_FEWEST_TRIOS = 20
_QUESTIONS_AT_ONCE = 1200
"""Partners are sought among this many, so that the first few of a large split come quickly."""
_FAULTS_TRIED = 4
_PARTNERS_TRIED = 12
_MOST_APART = 0.3
"""The share of their cues in which two attempts may differ."""
_BALANCE_WEIGHT = 0.12


def easy_attempts(problems: Sequence[Problem], top_k: int, seed: int = 0) -> Iterator[Attempt]:
    """`injected_easy`: FalseExt, FalseInt and True in turn, made only as they are taken."""
    one, other = tee(_questions(problems, top_k, seed))
    lacking = (question for question in one if question.missing and question.sound)
    complete = (question for question in other if not question.missing and question.sound)
    # FalseInt and True draw on the same questions, each taking the next that is left.
    external = filter(None, (question.easy_fault() for question in lacking))
    internal = filter(None, (question.easy_fault() for question in complete))
    right = (question.gold for question in complete)
    return chain.from_iterable(zip(external, internal, right, strict=False))


def matched_attempts(problems: Sequence[Problem], top_k: int, seed: int = 0) -> Iterator[Attempt]:
    """`injected`: FalseExt, FalseInt and True in turn, in threes that look alike, none doubtful."""
    questions = _questions(problems, top_k, seed)
    blocks = iter(lambda: list(islice(questions, _QUESTIONS_AT_ONCE)), [])
    trios = chain.from_iterable(map(_trios, blocks))
    if len(first := list(islice(trios, _FEWEST_TRIOS))) < _FEWEST_TRIOS:
        logger.warning(
            "Too few of these questions can be matched on their surface cues, so the attempts "
            "are those of injected_easy."
        )
        return easy_attempts(problems, top_k, seed)
    return chain.from_iterable(chain(first, trios))


def shuffled(problems: Sequence[Problem], seed: int = 0) -> list[Problem]:
    """In a fixed random order: the files keep the questions on one report or database together."""
    return sorted(problems, key=lambda problem: (derive_seed(seed, problem.id), problem.id))


class _Candidate(NamedTuple):
    attempt: Attempt
    cues: Cues


@dataclass(frozen=True)
class _Question(Unanswered):
    """A question, with the attempts that can be made from its gold answer."""

    seed: int

    @cached_property
    def gold(self) -> Attempt:
        return attempt(self.problem, self.evidence, self.problem.restated_gold())

    @property
    def sound(self) -> bool:
        """Whether the gold answer runs as right, and its verdict is beyond doubt."""
        return self.gold.outcome.correct and not self.gold.outcome.doubt

    @cached_property
    def wrong_candidates(self) -> list[_Candidate]:
        return list(islice(_candidates(self._wrong_attempts(easy=False)), _FAULTS_TRIED))

    def easy_fault(self) -> Attempt | None:
        for wrong in self._wrong_attempts(easy=True):
            # A guessed name may well fail to run. A slip that does would be too easy to see.
            if (wrong.outcome.ran or wrong.missing) and not wrong.outcome.doubt:
                return wrong
        return None

    def _wrong_attempts(self, easy: bool) -> Iterator[Attempt]:
        tried = {self.gold.answer}
        for answer in self.problem.faults(self.evidence, seeded(self.seed, self.problem.id), easy):
            if answer not in tried:
                tried.add(answer)
                if not (faulty := attempt(self.problem, self.evidence, answer)).outcome.correct:
                    yield faulty


def _questions(problems: Sequence[Problem], top_k: int, seed: int) -> Iterator[_Question]:
    for problem in shuffled(problems, seed):
        yield _Question(problem, retrieve(problem, top_k), seed)


def _candidates(attempts: Iterable[Attempt]) -> Iterator[_Candidate]:
    """The attempts whose label is beyond doubt, and is given away by no cue."""
    described = (_Candidate(case, cues_of(case)) for case in attempts if not case.doubt)
    return (candidate for candidate in described if not any(map(candidate.cues.get, GIVEAWAYS)))


def _trios(questions: Sequence[_Question]) -> Iterator[tuple[Attempt, Attempt, Attempt]]:
    """For each question that lacks evidence, a FalseInt and a True attempt that look like it."""
    by_id = {question.problem.id: question for question in questions}
    complete = (q.gold for q in questions if not q.missing and q.gold.outcome.correct)
    free = {right.attempt.problem.id: right for right in _candidates(complete)}
    # How many more of the FalseExt attempts so far have a cue than of each other label's.
    surplus: dict[Label, Counter[object]] = {"FalseInt": Counter(), "True": Counter()}

    def cost(label: Label, external: _Candidate, partner: _Candidate) -> float:
        """The number of cues that differ. One counts for less if it evens out those before."""
        ours, theirs, ahead = external.cues, partner.cues, surplus[label]
        unlike = [name for name in ours if ours[name] != theirs.get(name)]
        if len(unlike) > _MOST_APART * len(ours):
            return float("inf")
        tilt = sum(ahead[name, ours[name]] - ahead[name, theirs.get(name)] for name in unlike)
        return len(unlike) + _BALANCE_WEIGHT * tilt

    for question in (q for q in questions if q.missing and q.gold.outcome.correct):
        if not (pairs := list(product(question.wrong_candidates, free.values()))):
            continue
        external, right = min(pairs, key=lambda pair: cost("True", *pair))
        others = [name for name in free if free[name] is not right]
        others.sort(key=lambda name: len(external.cues.items() - free[name].cues.items()))
        slips = [slip for name in others[:_PARTNERS_TRIED] for slip in by_id[name].wrong_candidates]
        if not slips:
            continue
        internal = min(slips, key=lambda slip: cost("FalseInt", external, slip))
        partners: dict[Label, _Candidate] = {"FalseInt": internal, "True": right}
        limit = _MOST_APART * len(external.cues)
        if all(cost(label, external, partner) <= limit for label, partner in partners.items()):
            for label, partner in partners.items():
                surplus[label].update(external.cues.items())
                surplus[label].subtract(partner.cues.items())
                del free[partner.attempt.problem.id]
            yield external.attempt, internal.attempt, right.attempt
