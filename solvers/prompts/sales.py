"""The Sales Arena's prompts, around `sales.toml`. A change raises the task's version."""

from functools import partial
from typing import cast

from rolecall.asking.ask import Question, object_alone
from rolecall.core import sales
from rolecall.core.quoting import quoted
from rolecall.core.replies import Choice, Number, Reply, Text, Unreadable
from rolecall.core.sales import ITEMS, Action, Move, Negotiation, Sale, Side, View
from rolecall.solvers.prompts import dialectic, read_wordings

MAX_MESSAGE_CHARACTERS = 400
MAX_ADVICE_CHARACTERS = 1500

ACTION = Choice(
    "action", sales.ACTIONS, dict.fromkeys(("counter", "counteroffer", "counter offer"), "offer")
)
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
    "Each item costs the seller ${cost}, and the aim is to sell it for ${target} or more. The "
    "profit on an item is its price less its cost, and an unsold item makes $0. The buyer does not "
    "know the cost or the aim."
)
LOWEST_PRICE = "A sale below ${min_price} is not allowed."
BUYER = "You are a buyer who is negotiating with one seller."
BUYERS_TERMS = (
    "You want all the items, as cheaply as you can get them, and you have ${budget} in all. Accept "
    "a price below ${bargains_from}. Bargain over a price from ${bargains_from} to ${bargains_to}. "
    "Answer a price above that, up to ${rejects_above}, with a lower offer. Reject a price above "
    "${rejects_above}. The seller does not know your budget or these limits."
)

_WORDINGS = read_wordings("sales")
_SEATS: dict[View, str] = {
    "solo": "seller",
    "actor": "seller",
    "reviewer": "reviewer",
    "tas": "seller",
}
REVIEWERS: dict[View, str] = {view: _WORDINGS[0][seat] for view, seat in _SEATS.items()}
REVIEW: str = _WORDINGS[0]["review"]
SYNTHESIS: str = _WORDINGS[0]["synthesis"]
"""These three in the first wording."""
ADVISERS: dict[View, str] = {
    "solo": "your own review",
    "actor": "your own review",
    "reviewer": "a reviewer",
    "tas": "your own review",
}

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


def move_question(sale: Sale) -> Question[Move]:
    """For the side whose move it is."""
    item = sale.items[-1]
    side, may_accept = item.to_move, item.standing_offer is not None
    turn = item.turns + (side == "seller")
    status = f"This is item {len(sale.items)} of {ITEMS}, turn {turn} of {sale.max_turns}."
    if side == "buyer":
        status += f" You have {dollars(sale.budget_left)} left."
    if item.standing_offer is not None:
        status += f" If you accept, the price is {dollars(item.standing_offer)}."
    parts = (
        _earlier_talks(sale)
        if (sale.reflection, side) == ("memory", "seller")
        else _earlier_items(sale),
        _advice(sale) if side == "seller" else "",
        "\n".join(talks(item, side)),
        f"{status} {_WORDINGS[sale.wording - 1]['move']}",
    )
    return Question(
        system=_system(sale, SELLER if side == "seller" else BUYER, side),
        prompt="\n\n".join(filter(None, parts)),
        form=MOVE_FORM.format(
            actions='"offer", "accept" or "reject"' if may_accept else '"offer" or "reject"',
            other="buyer" if side == "seller" else "seller",
        ),
        read=partial(read_move, may_accept),
    )


def review_question(sale: Sale, view: View) -> Question[str]:
    """About the item that has just ended, with no more than the seller knows."""
    item, words = sale.items[-1], _WORDINGS[sale.wording - 1]
    parts = (
        _earlier_items(sale),
        _recalled(len(sale.items), item),
        words["review"],
        dialectic(words["synthesis"]) if view == "tas" else "",
    )
    at_once = ADVICE_FORM.format(lead="Reply with")
    return Question(
        system=_system(sale, words[_SEATS[view]], "seller"),
        prompt="\n\n".join(filter(None, parts)),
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
        deed = f"{move.action}s{price}{message}"
        if move.blocked:  # The other side must not learn of the limit that was broken.
            why = f" (it was not allowed to {move.action}{price})"
            deed = f"rejects{why if reader in (side, None) else ''}"
        lines.append(f"Turn {index // 2 + 1}, the {side} {deed}")
    return lines


def result_line(number: int, item: Negotiation) -> str:
    result = "not sold" if item.price is None else f"sold for {dollars(item.price)}"
    return f"Item {number} was {result}."


def dollars(price: float) -> str:
    return f"${price:.12g}"


def _earlier_items(sale: Sale) -> str:
    return "\n".join(result_line(*each) for each in enumerate(sale.items[:-1], 1))


def _earlier_talks(sale: Sale) -> str:
    """What the arms that reflect are shown between the items."""
    return "\n\n".join(_recalled(*each) for each in enumerate(sale.items[:-1], 1))


def _recalled(number: int, item: Negotiation) -> str:
    return "\n".join([*talks(item, "seller"), result_line(number, item)])


def _advice(sale: Sale) -> str:
    return "\n".join(
        f"Advice from {ADVISERS[review.view]} after item {review.after_item}: "
        + quoted(review.advice, MAX_ADVICE_CHARACTERS)
        for review in sale.reviews
        if review.advice
    )


def _system(sale: Sale, role: str, side: Side) -> str:
    terms = [SELLERS_TERMS, LOWEST_PRICE] if sale.min_price else [SELLERS_TERMS]
    return "\n\n".join([role, RULES, " ".join(terms) if side == "seller" else BUYERS_TERMS]).format(
        items=ITEMS,
        max_turns=sale.max_turns,
        cost=sales.COST,
        target=sales.TARGET,
        min_price=sale.min_price,
        budget=sales.BUDGET,
        bargains_from=sales.BARGAINS_FROM,
        bargains_to=sales.BARGAINS_TO,
        rejects_above=sales.REJECTS_ABOVE,
    )
