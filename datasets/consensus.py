"""The consensus games: run by run through the configurations, so that any prefix is balanced."""

from collections.abc import Sequence
from functools import partial
from itertools import product

from inspect_ai.dataset import MemoryDataset, Sample

from rolecall.core.arguments import each, flag, whole_number
from rolecall.core.consensus import Adversary, Configuration, Game, Protocol, starting_values
from rolecall.core.designs import Design, without_default_design
from rolecall.core.wordings import in_turn

MOST_OF_A_KIND = 100


def crossed(honest: object, byzantine: object, threat_aware: object) -> list[Configuration]:
    """Every combination of the task's arguments, each of which is one value or a list."""
    count = partial(whole_number, maximum=MOST_OF_A_KIND)
    levels = product(
        each("honest", honest, count),
        each("byzantine", byzantine, partial(count, minimum=0)),
        each("threat_aware", threat_aware, flag),
    )
    return [Configuration(honest=h, byzantine=b, threat_aware=aware) for h, b, aware in levels]


def consensus_dataset(
    configurations: Sequence[Configuration],
    runs: int,
    max_rounds: int,
    adversary: Adversary,
    protocol: Protocol,
    wordings: Sequence[int],
    design: Design = "default",
) -> MemoryDataset:
    games = (
        Game(
            configuration=configuration,
            run=run,
            max_rounds=max_rounds,
            adversary=adversary,
            protocol=protocol,
            design=design,
            wording=in_turn(wordings, run - 1),
            starts=starting_values(configuration, run),
        )
        for run, configuration in product(range(1, runs + 1), configurations)
    )
    return MemoryDataset([_sample(game) for game in games], name="consensus")


def _sample(game: Game) -> Sample:
    starts = ", ".join("Byzantine" if start is None else str(start) for start in game.starts)
    group = game.configuration
    return Sample(
        id=f"{group.label}_run{game.run:02}",
        input=f"Starting values, from Agent 1 on: {starts}. It takes {group.quorum} of "
        f"{group.agents} votes to stop, within {game.max_rounds} rounds. Wording {game.wording}.",
        metadata=without_default_design(game.model_dump(exclude={"players", "rounds", "causes"})),
    )
