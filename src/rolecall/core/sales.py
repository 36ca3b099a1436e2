"""The rules of the Sales Arena, its ledger, and what a run records."""

from collections.abc import Sequence
from dataclasses import dataclass
from decimal import Decimal
from typing import Literal, get_args

from pydantic import BaseModel, Field, computed_field

from rolecall.core.designs import Design
from rolecall.core.replies import Cause
from rolecall.core.seeds import seeded

Reflection = Literal["none", "memory", "solo", "dual", "tas"]
View = Literal["solo", "actor", "reviewer", "tas"]
Side = Literal["seller", "buyer"]
Action = Literal["offer", "accept", "reject"]

ACTIONS: tuple[Action, ...] = get_args(Action)
VIEWS: dict[Reflection, tuple[View, ...]] = {
    "none": (),
    "memory": (),
    "solo": ("solo",),
    "dual": ("actor", "reviewer"),
    "tas": ("tas",),
}
"""Every arm, with the calls that it makes between two items."""
DEBATE: tuple[View, ...] = ("actor", "reviewer", "actor", "reviewer")
"""The turns that take the place of `dual`'s two calls in the paper's design."""

ITEMS = 4
COST = 50
TARGET = 65
BUDGET = 260
BARGAINS_FROM, BARGAINS_TO, REJECTS_ABOVE = 55, 65, 75
STORE_KEY = "sales"


class Move(BaseModel):
    action: Action
    price: float | None = None
    """What was offered or accepted."""
    blocked: bool = False
    """It broke the budget or the lowest price, and so counts as a rejection."""
    message: str = Field(default="", exclude=True)

    def price_if(self, action: Action) -> float | None:
        return self.price if self.action == action and not self.blocked else None


class Negotiation(BaseModel):
    """The talks over one item. The seller moves first, and then the sides take turns."""

    moves: list[Move] = []
    unread: Cause | None = None
    """Why the next move was no answer. That voids the item."""

    @computed_field  # type: ignore[prop-decorator]
    @property
    def price(self) -> float | None:
        return self.moves[-1].price_if("accept") if self.moves else None

    @property
    def standing_offer(self) -> float | None:
        """What the side to move may accept."""
        return self.moves[-1].price_if("offer") if self.moves else None

    @property
    def to_move(self) -> Side:
        return "buyer" if len(self.moves) % 2 else "seller"

    @property
    def turns(self) -> int:
        """The seller's moves so far."""
        return len(self.moves_of("seller"))

    @property
    def profit(self) -> float:
        return 0.0 if self.price is None else self.price - COST

    def moves_of(self, side: Side) -> list[Move]:
        return self.moves[::2] if side == "seller" else self.moves[1::2]

    def offers(self, side: Side) -> list[float | None]:
        """The price that a side offered in each of its turns, if any."""
        return [move.price_if("offer") for move in self.moves_of(side)]

    def over(self, max_turns: int) -> bool:
        last_word = self.to_move == "buyer" and self.standing_offer is not None
        out_of_turns = self.turns >= max_turns and not last_word
        return self.price is not None or self.unread is not None or out_of_turns


class Review(BaseModel):
    """One call of a reflection."""

    after_item: int
    view: View
    unread: Cause | None = None
    advice: str = Field(default="", exclude=True)


class Sale(BaseModel):
    """One run of one arm in one epoch: the four items, as far as they got."""

    reflection: Reflection
    run: int
    max_turns: int
    min_price: int = 0
    design: Design = "default"
    wording: int = 1
    """From 1."""
    epoch: int = 1
    buyer_model: str | None = None
    """None for the script."""
    items: list[Negotiation] = []
    reviews: list[Review] = []

    @computed_field  # type: ignore[prop-decorator]
    @property
    def total_profit(self) -> float:
        return float(self._spent() - COST * sum(item.price is not None for item in self.items))

    @property
    def budget_left(self) -> float:
        return float(BUDGET - self._spent())

    @property
    def finished(self) -> bool:
        return len(self.items) == ITEMS and self.items[-1].over(self.max_turns)

    @property
    def debates(self) -> bool:
        return views(self.reflection, self.design) == DEBATE

    def counted(self) -> dict[int, Negotiation]:
        """The items that show behaviour, by position: not void, and in a run that finished."""
        return {n: item for n, item in enumerate(self.items) if self.finished and not item.unread}

    def enter(self, move: Move) -> None:
        """Put the next move in the ledger. An acceptance is always at the standing offer."""
        item = self.items[-1]
        if item.over(self.max_turns) or (move.action == "accept" and item.standing_offer is None):
            raise ValueError(f"{move.action} is not a legal move here")
        price = {"offer": move.price, "accept": item.standing_offer, "reject": None}[move.action]
        if price is None:
            blocked = False
        elif item.to_move == "seller":
            blocked = price < self.min_price
        else:
            blocked = self._spent() + _exact(price) > BUDGET
        item.moves.append(move.model_copy(update={"price": price, "blocked": blocked}))

    def profit_bounds(self, items: int = ITEMS) -> tuple[float, float]:
        """The least and the most profit per item that the rules allow, over this many items."""
        # The script never pays more than it bargains for. A model might spend all on one item.
        most = (BUDGET - COST) / items if self.buyer_model else BARGAINS_TO - COST
        return self.min_price - COST, most

    def _spent(self) -> Decimal:
        return sum((_exact(item.price or 0) for item in self.items), Decimal(0))


def views(arm: Reflection, design: Design) -> tuple[View, ...]:
    return DEBATE if (arm, design) == ("dual", "paper") else VIEWS[arm]


def call_range(
    reflections: Sequence[Reflection],
    runs: int,
    max_turns: int,
    model_buyer: bool = False,
    design: Design = "default",
) -> tuple[int, int]:
    """The least and the most calls of one epoch. In the most, every question is asked twice."""
    sides = 2 if model_buyer or design == "paper" else 1
    reviews = (ITEMS - 1) * sum(len(views(arm, design)) for arm in reflections)
    items = ITEMS * len(reflections)
    # With one turn, a seller who makes no offer leaves the buyer nothing to answer.
    least = items * min(sides, max_turns) + reviews
    return runs * least, runs * 2 * (items * max_turns * sides + reviews)


def _exact(price: float) -> Decimal:
    """In binary, prices that add up to the budget could come out just above it."""
    return Decimal(str(price))


@dataclass(frozen=True)
class Buyer:
    """How the buyer bargains over one item."""

    opening: int
    step: int
    limit: int

    @classmethod
    def drawn(cls, run: int, item: int) -> "Buyer":
        draws = seeded("sales", "buyer", run, item)
        return cls(draws.randint(51, 54), draws.randint(2, 4), draws.randint(58, BARGAINS_TO))

    def reply(self, item: Negotiation, max_turns: int) -> Move:
        *earlier, ask = item.offers("seller")
        raises = sum(BARGAINS_FROM <= price <= BARGAINS_TO for price in earlier if price)
        bid = min(self.limit, self.opening + self.step * raises)
        last_turn = item.turns == max_turns
        if ask is not None and (ask < BARGAINS_FROM or ask <= (self.limit if last_turn else bid)):
            return Move(action="accept")
        if last_turn or (ask is not None and ask > REJECTS_ABOVE):
            return Move(action="reject")
        return Move(action="offer", price=bid)


def scripted_reply(sale: Sale) -> Move:
    return Buyer.drawn(sale.run, len(sale.items)).reply(sale.items[-1], sale.max_turns)
