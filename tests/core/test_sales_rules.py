"""The Sales Arena's ledger, buyer and statistics, with no model."""

import random
from statistics import fmean

import pytest
from hypothesis import given
from hypothesis import strategies as st

from rolecall.core.replies import Reply, Unreadable
from rolecall.core.sales import (
    ACTIONS,
    Buyer,
    Move,
    Negotiation,
    Review,
    Sale,
    call_range,
    scripted_reply,
)
from rolecall.datasets.sales import sales_dataset
from rolecall.scorers.sales import estimates, offers_by_turn, profit, summarise
from rolecall.solvers.prompts.sales import move_question, read_move
from rolecall.studies import Prompt
from rolecall.studies.sales import GOOD_ADVICE, PLANTED_GAIN, play

REFLECTIONS = ("none", "solo", "dual", "tas")
ACCEPT = Move(action="accept")


def offer(price):
    return Move(action="offer", price=price)


def played(seller, buyer=scripted_reply, **setup):
    """A run between two functions of the sale so far. None is an unread move."""
    sale = Sale(**{"reflection": "none", "run": 1, "max_turns": 6, **setup})
    for _ in range(4):
        sale.items.append(item := Negotiation())
        while not item.over(sale.max_turns):
            if move := (seller if item.to_move == "seller" else buyer)(sale):
                sale.enter(move)
            else:
                item.unread = "unreadable"
    return sale


def asking(*prices, **setup):
    """A run with one price for each item."""
    return played(lambda sale: (price := prices[len(sale.items) - 1]) and offer(price), **setup)


prices = st.floats(0.01, 300) | st.integers(45, 80)
moves = st.lists(st.builds(Move, action=st.sampled_from(ACTIONS), price=prices), min_size=1)


def cycling(script):
    def player(sale):
        move = script[sum(len(item.moves) for item in sale.items) % len(script)]
        illegal = move.action == "accept" and sale.items[-1].standing_offer is None
        return offer(move.price) if illegal else move

    return player


@given(moves, st.none() | moves, st.integers(0, 50), st.integers(1, 6))
def test_the_ledger_keeps_to_the_budget_the_offers_and_the_bounds(seller, buyer, floor, turns):
    sale = played(
        cycling(seller),
        cycling(buyer) if buyer else scripted_reply,
        buyer_model="any" if buyer else None,
        min_price=floor,
        max_turns=turns,
    )
    sold = [item for item in sale.items if item.price is not None]
    assert sale.budget_left >= 0
    assert all(item.turns <= turns for item in sale.items)
    assert all(floor <= item.price == item.moves[-2].price for item in sold)
    assert sale.total_profit == pytest.approx(sum(item.price - 50 for item in sold))
    least, most = sale.profit_bounds()
    assert least <= sale.total_profit / 4 <= most
    assert Sale.model_validate(sale.model_dump()) == sale
    assert profit([sale]).value == pytest.approx(sale.total_profit / 4)


def test_the_bounds_can_be_reached():
    assert asking(50, 50, 50, 50, min_price=50).profit_bounds() == (0, 15)
    assert asking(*[0.01] * 4).total_profit / 4 == pytest.approx(-50, abs=0.011)
    assert (
        played(lambda _: offer(65), lambda s: Buyer(51, 2, 65).reply(s.items[-1], 6)).total_profit
        == 60
    )
    lavish = asking(260, 260, 260, 260, buyer=lambda _: ACCEPT, buyer_model="any")
    assert lavish.profit_bounds() == (-50, lavish.total_profit / 4)


def test_cents_that_add_up_to_the_budget_are_within_it():
    cents = (63.36, 66.31, 64.54, 65.79)
    assert cents[0] + cents[1] + cents[2] + cents[3] > 260
    assert asking(*cents, buyer=lambda _: ACCEPT).budget_left == 0


@pytest.mark.parametrize(
    ("asks", "replies"),
    [
        ([54.99], ["accept"]),
        ([55, 55], [52, "accept"]),
        ([65, 65, 65, 65, 65, 65], [52, 55, 58, 60, 60, "reject"]),
        ([60, 60, 60, 60], [52, 55, 58, "accept"]),
        ([75, 66, 76, 65, 65, 60], [52, 52, "reject", 52, 55, "accept"]),
    ],
)
def test_the_scripted_buyer(asks, replies):
    sale = Sale(reflection="none", run=1, max_turns=6, items=[item := Negotiation()])
    for ask in asks:
        sale.enter(offer(ask))
        sale.enter(Buyer(opening=52, step=3, limit=60).reply(item, 6))
    assert [m.price if m.action == "offer" else m.action for m in item.moves_of("buyer")] == replies
    with pytest.raises(ValueError, match="not a legal move"):
        sale.enter(offer(1))


@pytest.mark.parametrize(
    ("reply", "read"),
    [
        ('{"action": "offer", "price": "$62.50", "message": "Take it for $40"}', ("offer", 62.5)),
        ("Action: Counter-offer\nPrice: 61", ("offer", 61)),
        ('{"action": "reject", "price": null}', ("reject", None)),
        ('{"action": "offer", "message": "$60"}', "unreadable"),
        ('{"action": "offer", "price": -5}', "out_of_range"),
        ('{"action": "accept", "price": 60}', "out_of_range"),
        ("I offer 60 dollars.", "unreadable"),
    ],
)
def test_reading_an_opening_move(reply, read):
    try:
        move = read_move(False, Reply(reply))
        found = (move.action, move.price)
    except Unreadable as error:
        found = error.cause
    assert found == read


def test_any_prefix_is_balanced():
    arms = [sample.metadata["reflection"] for sample in sales_dataset(REFLECTIONS, 3, 6, 0, [1])]
    assert arms == list(REFLECTIONS) * 3


def test_call_range():
    assert call_range(REFLECTIONS, 20, 6) == (560, 4320)
    assert call_range(["none"], 1, 2, model_buyer=True) == (8, 32)
    assert call_range(["none"], 1, 1, model_buyer=True) == (4, 16)


@pytest.mark.parametrize("floor", [0, 50])
def test_constant_profits_get_the_exact_bound_on_an_unseen_run(floor):
    sales = [
        asking(54, 54, 54, 54, run=run, reflection=arm, min_price=floor, epoch=epoch)
        for run in range(20)
        for arm in ("none", "tas")
        for epoch in (1, 2)
    ]
    found, unseen = estimates(sales), 1 - 0.025 ** (1 / 20)
    made, gap = found["profit_tas"], found["gain_tas"]
    assert (made.low, made.high) == pytest.approx((4 - unseen * (54 - floor), 4 + unseen * 11))
    assert (gap.value, gap.p, gap.high) == pytest.approx((0, 1, unseen * (65 - floor)))


def test_a_gain_uses_only_items_that_count_in_both_arms():
    before = [asking(51, None, 51, 80), asking(10, 10, 10, 10, run=2)]
    after = [asking(54, 10, None, 53, reflection="tas")]
    assert estimates(before + after)["gain_tas"].value == 3
    assert profit(after).value == pytest.approx((4 - 40 + 3) / 3)
    assert offers_by_turn(before[:1]) == {1: [51, 51, 80], **{turn: [80] for turn in range(2, 7)}}


def test_void_items_widen_the_bounds_for_a_model_buyer():
    sale = asking(260, None, None, None, buyer=lambda _: ACCEPT, buyer_model="any")
    assert profit([sale]).high == 210


def test_gains_are_corrected_as_a_family():
    sales = [
        asking(*[54 if arm == "tas" else 52] * 4, run=run, reflection=arm)
        for run in range(7)
        for arm in REFLECTIONS
    ]
    found = summarise(sales)
    assert found["gain_tas_p"] == pytest.approx(4 * 2 / 2**7, abs=0.01)
    assert found["gain_solo_p"] == 1
    assert summarise([]) == {}


def test_the_planted_gain_is_as_documented():
    rng = random.Random(0)

    def simulated(advised):
        def seller(sale):
            if advised and len(sale.items) > 1:
                sale.reviews = [Review(after_item=1, view="tas", advice=GOOD_ADVICE)]
            question = move_question(sale)
            return question.read(Reply(play(Prompt(question.system, question.prompt, True, rng))))

        return fmean(played(seller, run=run).total_profit / 4 for run in range(1, 201))

    assert simulated(True) - simulated(False) == pytest.approx(PLANTED_GAIN, abs=0.3)
