"""The scripted buyer. It goes by prices alone, and its draws are the same in every arm."""

from dataclasses import dataclass

from rolecall.core.sales import BARGAINS_FROM, BARGAINS_TO, REJECTS_ABOVE, Move, Negotiation, Sale
from rolecall.core.seeds import seeded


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
