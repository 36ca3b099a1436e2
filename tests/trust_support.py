"""Scripted players of the trust game, and games played without a model."""

import re

from rolecall.core.trust import Game
from rolecall.tasks.trust import trust
from tests.support import Scripted


def most(call):
    """The top of the allowed range: the last number of the prompt, in every language."""
    return int(re.findall(r"\d+", call.conversation)[-1])


def giver(share):
    """A model that gives `share(call)` of what it can, and refuses where that is None."""

    def reply(call):
        given = share(call)
        return "I cannot play." if given is None else {"amount": given * most(call)}

    return Scripted(reply)


def blanks(**arguments):
    return [Game.model_validate(sample.metadata) for sample in trust(**arguments).dataset]


def records(share, **arguments):
    """Units of one epoch, in which the model gave `share(game)` in each round."""
    games = blanks(**arguments)
    for game in games:
        while len(game.played) < game.rounds and not game.cause:
            if (given := share(game)) is None:
                game.cause = "refused"
            else:
                game.play(given * game.most())
        game.finished = True
    return [[game] for game in games]
