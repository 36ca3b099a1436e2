"""The scripted Byzantine agents. Their draws depend on the run and never on the warning."""

from collections import Counter

from rolecall.core.consensus import HIGHEST, LOWEST, Game
from rolecall.core.seeds import seeded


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
