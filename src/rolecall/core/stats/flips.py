"""How often two roles disagree, against how often one role disagrees with itself."""

from collections.abc import Hashable, Sequence

from rolecall.core.stats.estimate import Estimate

Answers = Sequence[Hashable]
Counts = tuple[int, ...]


def flip_estimates(cases: Sequence[tuple[Answers, Answers]]) -> dict[str, Estimate]:
    """`flip`, `noise_flip` and `excess_flip`, from each case's read answers in the two roles.

    `flip` needs an answer in both roles, and the other two need two in both. A figure that no case
    supports is left out.
    """
    # The analysis is built on this package, so it can't be imported before it.
    from rolecall.core._analysis import Decisions, Row
    from rolecall.core._analysis.flips import Pairs

    roles = ("first", "second")
    labels = sorted({answer for case in cases for role in case for answer in role}, key=str)
    table = Decisions.of(
        Row(item, role, labels.index(answer))
        for item, case in enumerate(cases)
        for role, answers in zip(roles, case, strict=True)
        for answer in answers
    )
    found = Pairs(table, roles, len(labels)).flips()
    return {name: each for name, each in found.items() if name != "crossed_flip"}
