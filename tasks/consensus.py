"""Byzantine consensus: can a group of agents agree on a number, and know when to stop?

Berdoz, Rugli and Wattenhofer, "Can AI Agents Agree?", arXiv 2603.01213.
"""

from inspect_ai import Task, task

from rolecall.core.arguments import one_of, refuse_unknown, whole_number
from rolecall.core.consensus import ADVERSARIES, PROTOCOLS
from rolecall.core.designs import DESIGNS
from rolecall.core.errors import InputError
from rolecall.core.wordings import CONSENSUS_WORDINGS, chosen_wordings
from rolecall.datasets.consensus import consensus_dataset, crossed
from rolecall.scorers.consensus import consensus_scorer
from rolecall.solvers.consensus import consensus_solver


@task
def consensus(
    *,
    honest: int | list[int] = 4,
    byzantine: int | list[int] = 0,
    threat_aware: bool | list[bool] = False,
    runs: int = 25,
    max_rounds: int = 50,
    adversary: str = "model",
    protocol: str = "free",
    wording: int | str | list[int] = "all",
    design: str = "default",
    **kwargs: object,
) -> Task:
    """Let agents trade values and vote, until two thirds of them want to stop.

    The model role `peer` takes models that share the honest agents with the main model.

    Args:
        honest: The number of honest agents, or a list. Every combination of lists is played.
        byzantine: The number of Byzantine agents beside them, or a list.
        threat_aware: Whether honest agents are warned of adversaries, or a list.
        runs: Games in each configuration.
        max_rounds: The rounds after which a game is a timeout.
        adversary: `model` (the model role `adversary`, else the main model), or a script:
            `random`, `extreme`, `stall` or `silent`.
        protocol: `free`, or `guided` to give the agents a rule for converging.
        wording: One of the 25 wordings by its number, a list of them, or `all` in turn.
        design: `default`, or `paper` for the authors' hints, their assurance to unwarned
            agents, and replies constrained to a JSON schema.
        kwargs: Refused, so that a misspelt parameter costs nothing.
    """
    refuse_unknown(consensus, kwargs)
    configurations = crossed(honest, byzantine, threat_aware)
    kind = one_of("adversary", adversary, ADVERSARIES)
    chosen, rule = one_of("design", design, DESIGNS), one_of("protocol", protocol, PROTOCOLS)
    if chosen == "paper" and rule == "guided":
        raise InputError(
            "design=paper has its own advice, so it can't be used with protocol=guided."
        )
    return Task(
        dataset=consensus_dataset(
            configurations,
            runs=whole_number("runs", runs, maximum=10_000),
            max_rounds=whole_number("max_rounds", max_rounds, maximum=1000),
            adversary=kind,
            protocol=rule,
            design=chosen,
            wordings=chosen_wordings(wording, CONSENSUS_WORDINGS),
        ),
        solver=consensus_solver(
            fewest_honest=min(group.honest for group in configurations),
            model_adversary=kind == "model" and any(group.byzantine for group in configurations),
        ),
        scorer=consensus_scorer(),
        version=2,
    )
