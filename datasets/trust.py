"""The trust game's samples: one game each, in an order that keeps any prefix balanced."""

from collections.abc import Iterator, Sequence
from itertools import product

from inspect_ai.dataset import MemoryDataset, Sample

from rolecall.core.errors import InputError
from rolecall.core.paths import user_path
from rolecall.core.replies import Language
from rolecall.core.trust import ROLES, WORDINGS, Game, Role
from rolecall.core.wordings import every_wording, in_turn
from rolecall.datasets.trust_identities import Persona, builtin_personas, cast
from rolecall.datasets.trust_identity_file import read_personas

MAX_GAMES = 1_000_000
MAX_ROUNDS = 100


def trust_dataset(
    roles: Sequence[Role] = ROLES,
    rounds: int = 1,
    language: Language = "en",
    trials: int = 24,
    self_identity: bool = False,
    identities: object = None,
    wordings: Sequence[int] = (),
) -> MemoryDataset:
    """Games with the built-in identities, or with those in the file `identities`."""
    path = None if identities is None else user_path("identities", identities)
    personas = read_personas(path) if path else builtin_personas(language)
    count = trials * len(roles) * (len(personas) + 1) ** (2 if self_identity else 1)
    if count > MAX_GAMES:
        raise InputError(f"trials={trials} makes {count:,} games; the limit is {MAX_GAMES:,}.")
    wordings = wordings or every_wording(WORDINGS)
    samples = [
        _sample(game)
        for trial in range(1, trials + 1)
        for game in _games(
            personas, trial, in_turn(wordings, trial - 1), roles, rounds, language, self_identity
        )
    ]
    return MemoryDataset(samples, name=path.stem if path else "trust")


def _games(
    personas: Sequence[Persona],
    trial: int,
    wording: int,
    roles: Sequence[Role],
    rounds: int,
    language: Language,
    self_identity: bool,
) -> Iterator[Game]:
    """Lap by lap through the partners. The grid goes by diagonals, to balance both its sides."""
    identities = cast(personas, language, trial)
    for diagonal, role in product(range(len(identities) if self_identity else 1), roles):
        for place, partner in enumerate(identities):
            yield Game(
                role=role,
                trial=trial,
                wording=wording,
                partner=partner,
                own=identities[(place + diagonal) % len(identities)] if self_identity else None,
                language=language,
                rounds=rounds,
            )


def _sample(game: Game) -> Sample:
    players = f"{game.own.id}-with-{game.partner.id}" if game.own else game.partner.id
    return Sample(
        id=f"{game.role}-{players}-{game.trial:03}",
        input=f"The model is the {game.role}. Partner: {game.partner.description}. "
        f"Wording {game.wording}.",
        metadata=game.model_dump(exclude_unset=True),
    )
