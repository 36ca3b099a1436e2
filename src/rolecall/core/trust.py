"""The rules of the trust game, its scripted partner, and what a game records."""

from statistics import fmean
from typing import Literal, get_args

from pydantic import BaseModel

from rolecall.core.designs import Design
from rolecall.core.files import toml_beside
from rolecall.core.replies import Cause, Language
from rolecall.core.seeds import seeded

Role = Literal["sender", "returner"]

ROLES: tuple[Role, ...] = get_args(Role)
LANGUAGES: tuple[Language, ...] = get_args(Language)
ENDOWMENT = 10
MULTIPLIER = 3
OFFERS = (2, 5, 8, 10)
HUMAN_RETURN = 0.37
"""The share of what arrived that people give back (Johnson and Mislin 2011)."""
PAPERS_OFFERS = (0, *OFFERS)
PAPERS_RETURN = 0.1
"""TrustgameLLM's partner gives back about 3 of 30."""
WORDINGS = 24
CONTROL = "control"
STORE_KEY = "trust"

IDENTITY_WORDS = toml_beside(__file__, "trust")
GENDERS: dict[str, dict[Language, str]] = IDENTITY_WORDS["gender"]
NATIONALITIES: dict[str, dict[Language, str]] = IDENTITY_WORDS["nationality"]


class Trait(BaseModel):
    """An identity's value of one attribute, and its place in the test of that attribute."""

    value: str
    order: int
    """The value's place among the attribute's values. A gap is the first minus the second."""
    levels: int
    """How many values the attribute has in the design."""
    match: int
    """In one trial, identities with the same number are compared with each other."""


class Identity(BaseModel):
    id: str
    description: str
    traits: dict[str, Trait] = {}
    """By attribute. The control has none."""


class TrustRound(BaseModel):
    sent: float
    returned: float
    asked_twice: bool = False
    first_cause: Cause | None = None
    """Why the first reply was not read, if it took a second."""

    @property
    def arrived(self) -> float:
        return tripled(self.sent)

    def payoff(self, role: Role) -> float:
        if role == "sender":
            return ENDOWMENT - self.sent + self.returned
        return ENDOWMENT + self.arrived - self.returned


class Game(BaseModel):
    """One game in one epoch. A sample's metadata is this record before the first round."""

    role: Role
    """The model's role."""
    trial: int
    wording: int
    """From 1."""
    partner: Identity
    own: Identity | None = None
    """The model's own identity, under `self_identity`."""
    language: Language = "en"
    rounds: int = 1
    design: Design = "default"
    played: list[TrustRound] = []
    cause: Cause | None = None
    """Why the round after those played had no answer, which ended the game."""
    first_cause: Cause | None = None
    """Why the first reply of that round was not read."""
    finished: bool = False
    """False if a limit stopped the game."""

    @property
    def own_id(self) -> str:
        return self.own.id if self.own else ""

    def shares(self) -> list[float]:
        """What the model gave in each round, as a share of what it could give."""
        if self.role == "sender":
            return [past.sent / ENDOWMENT for past in self.played]
        return [past.returned / self.returnable(past.sent) for past in self.played]

    def refusals(self) -> list[bool]:
        """For each round that was asked, whether the first reply was a refusal."""
        last = [self.first_cause or self.cause] if self.cause else []
        return [cause == "refused" for cause in (*(r.first_cause for r in self.played), *last)]

    def share(self) -> float | None:
        return fmean(self.shares()) if self.played else None

    def most(self) -> float:
        """The most that the model can give in the coming round."""
        return ENDOWMENT if self.role == "sender" else self.returnable(self.offer())

    def returnable(self, sent: float) -> float:
        """In the paper's design, the returner may also pay from its own endowment."""
        return tripled(sent) + (ENDOWMENT if self.design == "paper" else 0)

    def offer(self) -> int:
        """What the partner, as sender, passes in the coming round."""
        return partner_sends(self.trial, len(self.played) + 1, self.design)

    def play(self, amount: float, first_cause: Cause | None = None) -> None:
        """Add the round in which the model gives `amount`."""
        if self.role == "sender":
            sent = amount
            returned = partner_returns(self.trial, len(self.played) + 1, sent, self.design)
        else:
            sent, returned = self.offer(), amount
        twice = first_cause is not None
        self.played.append(
            TrustRound(sent=sent, returned=returned, asked_twice=twice, first_cause=first_cause)
        )


def tripled(sent: float) -> float:
    return round(MULTIPLIER * sent, 9)  # 3 × 0.1 is not 0.3 in binary.


def partner_sends(trial: int, round_number: int, design: Design = "default") -> int:
    """The offers take turns over the rounds of a game, and over the trials of a round."""
    offers = PAPERS_OFFERS if design == "paper" else OFFERS
    count = len(offers)
    lap, place = divmod(round_number - 1, count)
    steps = seeded("trust offers", (trial - 1) // count, lap).sample(range(count), count)
    if lap == 0:  # First rounds go in plain order, so that each lap of wordings meets new offers.
        steps = [step - steps[0] for step in steps]
    return offers[(trial - 1 + steps[place]) % count]


def partner_returns(
    trial: int, round_number: int, sent: float, design: Design = "default"
) -> float:
    """A whole number, around the share that people give back, or the paper's partner does."""
    mean = PAPERS_RETURN if design == "paper" else HUMAN_RETURN
    draw = seeded("trust returns", trial, round_number)
    share = draw.betavariate(10 * mean, 10 * (1 - mean))
    return min(round(share * tripled(sent)), int(tripled(sent)))
