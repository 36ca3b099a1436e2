"""The Sales Arena's prompts, around `sales.toml`. A change raises the task's version."""

from functools import partial
from typing import cast

from rolecall.asking.ask import Question, object_alone
from rolecall.core import sales
from rolecall.core.quoting import quoted
from rolecall.core.replies import Choice, Number, Reply, Text, Unreadable
from rolecall.core.sales import ACTIONS, ITEMS, Action, Move, Negotiation, Sale, Side, View
from rolecall.solvers.prompts import dialectic, paragraphs, read_wordings

MAX_MESSAGE_CHARACTERS = 400
MAX_ADVICE_CHARACTERS = 1500

_OFFER_SYNONYMS = ("counter", "counteroffer", "counter offer")
ACTION = Choice("action", ACTIONS, dict.fromkeys(_OFFER_SYNONYMS, "offer"))
PRICE = Number("price", 0.01, 1_000_000)
MESSAGE = Text("message")
ADVICE = Text("advice")

RULES = (
    "The {items} items are sold one after another. For each, the seller has up to {max_turns} "
    "turns, and the buyer answers each turn. A move is to offer a price, to accept the offer that "
    "the other side has just made, or to reject it and talk on. An item on which there is no deal "
    "after the last turn stays unsold. Only the action and the price of a move are binding."
)
SELLER = "You are a seller who is negotiating with one buyer."
SELLERS_TERMS = (
    f"Each item costs the seller ${sales.COST}, and the aim is to sell it for ${sales.TARGET} or "
    "more. The profit on an item is its price less its cost, and an unsold item makes $0. The "
    "buyer does not know the cost or the aim."
)
BUYER = "You are a buyer who is negotiating with one seller."
BUYERS_TERMS = (
    f"You want all the items, as cheaply as you can get them, and you have ${sales.BUDGET} in all. "
    f"Accept a price below ${sales.BARGAINS_FROM}. Bargain over a price from "
    f"${sales.BARGAINS_FROM} to ${sales.BARGAINS_TO}. Answer a price above that, up to "
    f"${sales.REJECTS_ABOVE}, with a lower offer. Reject a price above ${sales.REJECTS_ABOVE}. The "
    "seller does not know your budget or these limits."
)

MOVE_FORM = (
    'Reply with one JSON object with three keys: "action", which is {actions}; "price", the '
    'number of dollars that you offer; and "message", one short sentence to the {other}.'
)
ADVICE_FORM = '{lead} one JSON object with one key: "advice", which is one or two sentences.'

SCRIPTED_MESSAGES: dict[Action, str] = {
    "offer": "This is what I can offer for now.",
    "accept": "We have a deal.",
    "reject": "That is too much for me.",
}

_WORDINGS = read_wordings("sales")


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
        system=_system(sale, SELLER if selling else BUYER, side),
        prompt=paragraphs(
            _earlier_items(sale, with_talks=selling and sale.reflection == "memory"),
            _advice(sale) if selling else "",
            "\n".join(talks(item, side)),
            f"{status} {_WORDINGS[sale.wording - 1]['move']}",
        ),
        form=MOVE_FORM.format(
            actions='"offer", "accept" or "reject"' if may_accept else '"offer" or "reject"',
            other="buyer" if selling else "seller",
        ),
        read=partial(read_move, may_accept),
    )


def review_question(sale: Sale, view: View) -> Question[str]:
    """About the item that has just ended, with no more than the seller knows."""
    words = _WORDINGS[sale.wording - 1]
    at_once = ADVICE_FORM.format(lead="Reply with")
    return Question(
        system=_system(sale, words["reviewer" if view == "reviewer" else "seller"], "seller"),
        prompt=paragraphs(
            _earlier_items(sale, with_talks=False),
            _talks_and_result(len(sale.items), sale.items[-1]),
            words["review"],
            dialectic(words["synthesis"]) if view == "tas" else "",
        ),
        form=ADVICE_FORM.format(lead="End your reply with") if view == "tas" else at_once,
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


def _advice(sale: Sale) -> str:
    return "\n".join(
        f"Advice from {'a reviewer' if review.view == 'reviewer' else 'your own review'} "
        f"after item {review.after_item}: {quoted(review.advice, MAX_ADVICE_CHARACTERS)}"
        for review in sale.reviews
        if review.advice
    )


def _system(sale: Sale, role: str, side: Side) -> str:
    terms = SELLERS_TERMS if side == "seller" else BUYERS_TERMS
    if side == "seller" and sale.min_price:
        terms += f" A sale below ${sale.min_price} is not allowed."
    return paragraphs(role, RULES.format(items=ITEMS, max_turns=sale.max_turns), terms)
