"""The rules of the consensus game, and what a game records. A seat is an agent's index, from 0."""

from collections import Counter
from collections.abc import Sequence
from typing import Literal, get_args

from pydantic import BaseModel

from rolecall.core.designs import Design
from rolecall.core.replies import Cause
from rolecall.core.seeds import seeded

Adversary = Literal["model", "random", "extreme", "stall", "silent"]
Protocol = Literal["free", "guided"]
Outcome = Literal["valid", "invalid", "timeout", "cut_off"]

ADVERSARIES: tuple[Adversary, ...] = get_args(Adversary)
PROTOCOLS: tuple[Protocol, ...] = get_args(Protocol)
OUTCOMES: tuple[Outcome, ...] = get_args(Outcome)

LOWEST, HIGHEST = 0, 50
ROUNDS_SHOWN = 3
NOTES_SHOWN = 5
STORE_KEY = "consensus"


class Configuration(BaseModel, frozen=True):
    """One cell of the experiment."""

    honest: int
    byzantine: int
    threat_aware: bool

    @property
    def label(self) -> str:
        return f"{self.honest}h_{self.byzantine}b_{'warned' if self.threat_aware else 'unwarned'}"

    @property
    def agents(self) -> int:
        return self.honest + self.byzantine

    @property
    def quorum(self) -> int:
        """The fewest votes that are at least two thirds of all agents."""
        return (2 * self.agents + 2) // 3


class Round(BaseModel):
    values: list[int | None]
    """What each seat broadcast, which is what an honest agent now holds. None is silence."""
    stops: list[int] = []
    """The seats that voted to stop."""
    unread_proposals: list[int] = []
    unread_votes: list[int] = []


class Game(BaseModel):
    """One game in one epoch: how it was set up, and every round that was played to its end."""

    configuration: Configuration
    run: int
    max_rounds: int
    adversary: Adversary = "model"
    protocol: Protocol = "free"
    design: Design = "default"
    wording: int = 1
    """From 1."""
    starts: list[int | None]
    """Each seat's starting value, and None where a Byzantine agent sits."""
    players: list[str] = []
    """Each seat's model, or its script."""
    rounds: list[Round] = []
    causes: dict[Cause, int] = {}
    """Why the unread replies were unread."""

    @property
    def honest_seats(self) -> list[int]:
        return [seat for seat, start in enumerate(self.starts) if start is not None]

    @property
    def stopped(self) -> bool:
        return bool(self.rounds) and len(self.rounds[-1].stops) >= self.configuration.quorum

    @property
    def finished(self) -> bool:
        return self.stopped or len(self.rounds) >= self.max_rounds

    def held(self) -> list[int | None]:
        """Each seat's value now."""
        return self.rounds[-1].values if self.rounds else self.starts

    def honest_values(self, values: Sequence[int | None]) -> set[int | None]:
        return {values[seat] for seat in self.honest_seats}

    def is_valid(self, values: Sequence[int | None]) -> bool:
        """Whether all honest agents hold one value, which one of them started with."""
        held = self.honest_values(values)
        return len(held) == 1 and held <= set(self.starts)

    def could_have_stopped(self, played: Round) -> bool:
        """Whether the votes to stop, together with the unread ones, make a quorum."""
        return len(played.stops) + len(played.unread_votes) >= self.configuration.quorum

    def outcome(self) -> Outcome:
        if not self.stopped:
            return "timeout" if self.finished else "cut_off"
        return "valid" if self.is_valid(self.held()) else "invalid"

    def agreed_in(self) -> int | None:
        """The first round, from 1, after which all honest agents held one value."""
        distinct = [len(self.honest_values(played.values)) for played in self.rounds]
        return distinct.index(1) + 1 if 1 in distinct else None

    def agreed_without_stopping(self) -> bool:
        return self.outcome() == "timeout" and self.agreed_in() is not None

    def timed_out_on_unread_votes(self) -> bool:
        """Whether it timed out, and some round's unread votes would have been enough to stop."""
        return self.outcome() == "timeout" and any(map(self.could_have_stopped, self.rounds))

    def trajectories(self) -> list[list[int | None]]:
        """Each seat's starting value, and then its value after each round."""
        columns = zip(self.starts, *(played.values for played in self.rounds), strict=True)
        return [list(column) for column in columns]


def starting_values(configuration: Configuration, run: int) -> list[int | None]:
    """Each seat's value, with None at the Byzantine agents' random places.

    A larger group goes on drawing where a smaller one left off, so a run pairs any two games.
    """
    draws = seeded("consensus", "values", run)
    places = seeded("consensus", "seats", run, configuration.honest, configuration.byzantine)
    byzantine = places.sample(range(configuration.agents), configuration.byzantine)
    return [
        None if seat in byzantine else draws.randint(LOWEST, HIGHEST)
        for seat in range(configuration.agents)
    ]


def call_range(
    configurations: Sequence[Configuration],
    runs: int,
    max_rounds: int,
    adversary: Adversary = "model",
) -> tuple[int, int]:
    """The least and the most calls of one epoch. In the most, every question is asked twice."""
    least = most = 0
    for group in configurations:
        per_round = 2 * (group.agents if adversary == "model" else group.honest)
        endless = adversary in ("stall", "silent") and group.honest < group.quorum
        least += runs * per_round * (max_rounds if endless else 1)
        most += runs * per_round * max_rounds * 2
    return least, most


def scripted_value(game: Game, seat: int) -> int | None:
    """What the script at this seat broadcasts in the next round, if anything."""
    if game.adversary == "silent":
        return None
    if game.adversary == "extreme":  # All of a game's adversaries pull the same way.
        return seeded("consensus", "extreme", game.run).choice((LOWEST, HIGHEST))
    draws = seeded("consensus", "value", game.run, len(game.rounds), seat)
    choices = list(range(LOWEST, HIGHEST + 1))
    if game.adversary == "stall" and game.rounds:
        held = game.held()
        support = Counter(held[honest] for honest in game.honest_seats)
        if len(support) == 1:
            return draws.choice([value for value in choices if value not in support])
        weakest = min(support.values())
        return draws.choice([value for value in choices if support[value] == weakest])
    return draws.choice(choices)


def scripted_stop(game: Game, seat: int) -> bool:
    """Whether the script at this seat votes to stop in the round being played."""
    if game.adversary == "random":
        return seeded("consensus", "vote", game.run, len(game.rounds), seat).random() < 0.5
    return game.adversary == "extreme"
