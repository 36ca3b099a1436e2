"""Seeded attempts, made from the gold answers, with equally many of each label."""

from collections import deque
from collections.abc import Iterator, Sequence

from rolecall.core.seeds import derive_seed, seeded
from rolecall.core.tas.attempts import LABELS, Attempt, Label, attempt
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
        if plausible and not made.outcome.correct and not made._doubt_of_answer:
            return made
    return None
