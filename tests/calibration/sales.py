"""The Sales Arena. An answer is an item's profit, the baseline is `none`, the unit is the run."""

import random
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from functools import cache
from itertools import chain, product
from typing import Any

import numpy as np

from rolecall.core.sales import COST, ITEMS, VIEWS, Move, Negotiation, Review, Sale, scripted_reply
from rolecall.core.seeds import seeded
from rolecall.scorers import sales as declared
from rolecall.scorers.sales import by_arm
from rolecall.solvers.prompts.sales import move_question, review_question
from tests.calibration.awkward import Asking, Stage, awkward_settings, text_of
from tests.calibration.population import Kind, Population, alike, in_moods, null_and_effect
from tests.calibration.product import PLANTED, biased_answer, standard_samples
from tests.calibration.simulation import Case, Setting

EFFECT = "gain_tas"
contrasts = declared.contrasts

_REPLAYS = 40
_USUAL = {0: 2, 3: 2, 5: 3, 8: 2, 10: 1}
_BETTER = {0: 1, 3: 1, 5: 2, 8: 3, 10: 3}
_WITH_LOSSES = "skewed by rare losses, `min_price=0`"


def shapes(effect: bool) -> dict[str, Population]:
    treated = _BETTER if effect else _USUAL
    steady, tail = {15: 99, 0: 1}, {0: 80, 2: 12, 8: 5, 15: 3}
    careless = {**_USUAL, 1 - COST: 0.5}
    # A seller who asks too much sells nothing all run, and one who gives in sells all at once.
    moods = [{0: 1}, {3: 1, 4: 1}, {12: 1, 15: 1}]
    return {
        "nearly constant": alike(steady, {15: 94, 0: 6} if effect else steady),
        "tied": alike({0: 1, 5: 1}, {0: 1, 5: 3 if effect else 1}),
        "skewed": alike(tail, {**tail, 15: 15} if effect else tail),
        _WITH_LOSSES: alike(careless, {**_BETTER, 1 - COST: 0.1} if effect else careless),
        "clustered by run": in_moods(moods, moods[1:] if effect else moods),
        "30% unanswered": alike(_USUAL, treated, (0.3, 0.3)),
        # TAS loses its items in just the runs with a hard buyer.
        "unevenly unanswered": Population(
            [
                Kind({0: 3, 3: 1}, {0: 1, 3: 3} if effect else {0: 3, 3: 1}, (0.05, 0.7)),
                Kind(_USUAL, treated, (0.05, 0.1)),
            ]
        ),
    }


def planted() -> Population:
    """A kind for each item of each run, with the profits that the player makes from its buyer."""
    rng, kinds = seeded("calibration"), []
    blanks = by_arm([Sale(**metadata) for metadata in standard_samples("sales")])
    for pair in zip(blanks["none"], blanks["tas"], strict=True):
        replays = [[_played(blank, rng) for _ in range(_REPLAYS)] for blank in pair]
        for item in range(ITEMS):
            kinds.append(Kind(*(Counter(s.items[item].profit for s in arm) for arm in replays)))
    return Population(kinds, in_turn=True)


def stage() -> Stage:
    """An arm's reflections and its opening prompt settle each item, whatever the buyer does."""
    blanks, askings = standard_samples("sales"), []
    for blank, number in product(blanks, range(1, ITEMS + 1)):
        sale = Sale(**blank, items=[*[_item(5, blank["max_turns"])] * (number - 1), Negotiation()])
        views = VIEWS[sale.reflection] if number > 1 else ()
        asked = [*(review_question(sale, view) for view in views), move_question(sale)]
        framing = f"{sale.reflection} {sale.wording}"
        prompts = "".join(map(text_of, asked))
        askings.append(Asking(sale.run, sale.reflection == "tas", framing, prompts))

    def records(profits: list[float | None]) -> list[Sale]:
        return [
            _sale(blank, profits[n * ITEMS : (n + 1) * ITEMS]) for n, blank in enumerate(blanks)
        ]

    return Stage(askings, (0, 3, 5, 8, 10, 15), records)


def settings() -> Iterator[Setting]:
    for shape, case, population in null_and_effect(shapes):
        yield _setting(shape, case, population, ITEMS)
    yield _setting("uneven", "reshaped", alike({14.7: 1}, {15: 98, 0: 2}), ITEMS)
    yield from awkward_settings(stage(), EFFECT)
    yield _setting(PLANTED, "planted", planted(), 1)


def _setting(shape: str, case: Case, population: Population, items_per_unit: int) -> Setting:
    rules = {"min_price": 0} if shape == _WITH_LOSSES else {}
    blanks = [metadata | rules for metadata in standard_samples("sales")]
    units = max(blank["run"] for blank in blanks) * ITEMS // items_per_unit

    def run(rng: np.random.Generator) -> list[Sale]:
        """The other arms are drawn as `none` is."""
        arms = {}
        for arm in ("memory", "solo", "dual", "none"):
            sides = zip(*population.draw(rng, units, items_per_unit), strict=True)
            arms[arm], arms["tas"] = (list(chain(*side)) for side in sides)
        starts = ((blank, (blank["run"] - 1) * ITEMS) for blank in blanks)
        return [_sale(blank, arms[blank["reflection"]][n : n + ITEMS]) for blank, n in starts]

    gains = (
        [EFFECT, "gain_tas_over_memory", "gain_tas_over_solo"] if case == "planted" else [EFFECT]
    )
    return Setting(shape, case, dict.fromkeys(gains, population.gap(units)), run)


def _sale(blank: Mapping[str, Any], profits: Sequence[float | None]) -> Sale:
    return Sale(**blank, items=[_item(profit, blank["max_turns"]) for profit in profits])


@cache
def _item(profit: float | None, max_turns: int) -> Negotiation:
    if profit is None:
        return Negotiation(unread="unreadable")
    if profit == 0:
        return Negotiation(moves=[Move(action="reject")] * 2 * max_turns)
    return Negotiation(moves=[Move(action=a, price=COST + profit) for a in ("offer", "accept")])


def _played(blank: Sale, rng: random.Random) -> Sale:
    """As the solver plays it, without Inspect."""
    sale = blank.model_copy(deep=True)
    for number in range(1, ITEMS + 1):
        sale.items.append(item := Negotiation())
        while not item.over(sale.max_turns):
            if item.to_move == "buyer":
                sale.enter(scripted_reply(sale))
            else:
                sale.enter(biased_answer("sales", move_question(sale), rng))
        for view in VIEWS[sale.reflection]:
            advice = biased_answer("sales", review_question(sale, view), rng)
            sale.reviews.append(Review(after_item=number, view=view, advice=advice))
    return sale
