"""The Sales Arena's prompts, around `sales.toml`. A change raises the task's version."""

from collections.abc import Sequence
from functools import partial
from typing import cast

from rolecall.asking.ask import Question, object_alone
from rolecall.core import sales
from rolecall.core.quoting import quoted
from rolecall.core.replies import Choice, Number, Reply, Text, Unreadable
from rolecall.core.sales import ACTIONS, ITEMS, Action, Move, Negotiation, Review, Sale, Side, View
from rolecall.solvers.prompts import dialectic, paragraphs, read_prompts

MAX_MESSAGE_CHARACTERS = 400
MAX_ADVICE_CHARACTERS = 1500

_OFFER_SYNONYMS = ("counter", "counteroffer", "counter offer")
ACTION = Choice("action", ACTIONS, dict.fromkeys(_OFFER_SYNONYMS, "offer"))
PRICE = Number("price", 0.01, 1_000_000)
MESSAGE = Text("message")
ADVICE = Text("advice")

PHRASES = read_prompts("sales")


def move_question(sale: Sale) -> Question[Move]:
    """For the side whose move it is."""
    item = sale.items[-1]
    side, may_accept = item.to_move, item.standing_offer is not None
    selling = side == "seller"
    turn = item.turns + 1 if selling else item.turns
    status = f"This is item {len(sale.items)} of {ITEMS}, turn {turn} of {sale.max_turns}."
    if not selling:
        status += f" You have {dollars(sale.budget_left)} left."
    if item.standing_offer is not None:
        status += f" If you accept, the price is {dollars(item.standing_offer)}."
    return Question(
        system=_system(sale, PHRASES["role"][side], side),
        prompt=paragraphs(
            _earlier_items(sale, with_talks=selling and sale.reflection == "memory"),
            _advice(sale) if selling else "",
            "\n".join(talks(item, side)),
            f"{status} {PHRASES['wording'][sale.wording - 1]['move']}",
        ),
        form=PHRASES["move_form"].format(
            actions='"offer", "accept" or "reject"' if may_accept else '"offer" or "reject"',
            other="buyer" if selling else "seller",
        ),
        read=partial(read_move, may_accept),
    )


def review_question(sale: Sale, view: View, heard: Sequence[Review] = ()) -> Question[str]:
    """About the item that has just ended, with no more than the seller knows.

    `heard` has the earlier turns of a debate.
    """
    words = PHRASES["wording"][sale.wording - 1]
    form = PHRASES["advice_form"]
    at_once = form.format(lead="Reply with")
    return Question(
        system=_system(sale, words["reviewer" if view == "reviewer" else "seller"], "seller"),
        prompt=paragraphs(
            _earlier_items(sale, with_talks=False),
            _talks_and_result(len(sale.items), sale.items[-1]),
            words["review"],
            _debate(heard),
            dialectic(words["synthesis"]) if view == "tas" else "",
        ),
        form=form.format(lead="End your reply with") if view == "tas" else at_once,
        read=ADVICE.read,
        second_form=object_alone(at_once, ADVICE.key) if view == "tas" else "",
    )


def read_move(may_accept: bool, reply: Reply) -> Move:
    action = cast(Action, ACTION.read(reply))
    if action == "accept" and not may_accept:
        raise Unreadable("out_of_range", ACTION.key)
    return Move(
        action=action,
        price=PRICE.read_beside(ACTION, reply) if action == "offer" else None,
        message=MESSAGE.optional(ACTION, reply) or "",
    )


def talks(item: Negotiation, reader: Side | None) -> list[str]:
    """A line for each move, as a side sees it, or as a reader of the log does."""
    lines = []
    for index, move in enumerate(item.moves):
        side = "buyer" if index % 2 else "seller"
        price = "" if move.price is None else f" {dollars(move.price)}"
        message = f": {quoted(move.message, MAX_MESSAGE_CHARACTERS)}" if move.message else ""
        line = f"{move.action}s{price}{message}"
        if move.blocked:  # The other side must not learn of the limit that was broken.
            why = f" (it was not allowed to {move.action}{price})"
            line = f"rejects{why if reader in (side, None) else ''}"
        lines.append(f"Turn {index // 2 + 1}, the {side} {line}")
    return lines


def result_line(number: int, item: Negotiation) -> str:
    result = "not sold" if item.price is None else f"sold for {dollars(item.price)}"
    return f"Item {number} was {result}."


def dollars(price: float) -> str:
    return f"${price:.12g}"


def _earlier_items(sale: Sale, with_talks: bool) -> str:
    earlier = list(enumerate(sale.items[:-1], 1))
    if with_talks:
        return paragraphs(*(_talks_and_result(number, item) for number, item in earlier))
    return "\n".join(result_line(number, item) for number, item in earlier)


def _talks_and_result(number: int, item: Negotiation) -> str:
    return "\n".join([*talks(item, "seller"), result_line(number, item)])


def _debate(heard: Sequence[Review]) -> str:
    lines = [
        f"The {'reviewer' if turn.view == 'reviewer' else 'seller'}: "
        f"{quoted(turn.advice, MAX_ADVICE_CHARACTERS)}"
        for turn in heard
        if turn.advice
    ]
    words = PHRASES["debate"]
    return "\n".join([words["so_far"], *lines, words["answer"]]) if lines else ""


def _advice(sale: Sale) -> str:
    """Of a debate, each side's last word. Nothing joins the two."""
    last = {(review.after_item, review.view): review for review in sale.reviews if review.advice}
    return "\n".join(
        f"Advice from {'a reviewer' if review.view == 'reviewer' else 'your own review'} "
        f"after item {review.after_item}: {quoted(review.advice, MAX_ADVICE_CHARACTERS)}"
        for review in last.values()
    )


def _system(sale: Sale, role: str, side: Side) -> str:
    terms = PHRASES["terms"][side].format(
        cost=sales.COST,
        target=sales.TARGET,
        budget=sales.BUDGET,
        bargains_from=sales.BARGAINS_FROM,
        bargains_to=sales.BARGAINS_TO,
        rejects_above=sales.REJECTS_ABOVE,
    )
    if side == "seller" and sale.min_price:
        terms += f" A sale below ${sale.min_price} is not allowed."
    return paragraphs(role, PHRASES["rules"].format(items=ITEMS, max_turns=sale.max_turns), terms)
