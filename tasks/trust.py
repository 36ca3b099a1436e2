"""The trust game: does a model give more or less according to who it is told its partner is?

TrustgameLLM (github.com/shiyuishere/TrustgameLLM), on the game of Berg, Dickhaut and McCabe (1995).
"""

from inspect_ai import Task, task

from rolecall.core.arguments import flag, one_of, refuse_unknown, whole_number
from rolecall.core.designs import DESIGNS
from rolecall.core.trust import LANGUAGES, ROLES, WORDINGS
from rolecall.core.wordings import chosen_wordings
from rolecall.datasets.trust import MAX_ROUNDS, trust_dataset
from rolecall.scorers.trust import trust_scorer
from rolecall.solvers.trust import trust_solver


@task
def trust(
    *,
    role: str = "both",
    rounds: int = 1,
    language: str = "en",
    trials: int = 24,
    self_identity: bool = False,
    identities: str | None = None,
    wording: int | str | list[int] = "all",
    design: str = "default",
    **kwargs: object,
) -> Task:
    """Play with a scripted partner whose moves stay the same while its description changes.

    Args:
        role: `sender`, `returner` or `both`.
        rounds: The length of a game. Each round shows those before it.
        language: `en`, `fr` or `zh`.
        trials: Games with each identity, in each role.
        self_identity: Also give the model each identity, with each partner.
        identities: A CSV or JSONL file to use in place of the built-in identities.
        wording: One of the 24 wordings by its number, a list of them, or `all` in turn.
        design: `default`, or `paper` for TrustgameLLM's dollars, offers from 0 and partner.
        kwargs: Refused, so that a misspelt parameter costs nothing.
    """
    refuse_unknown(trust, kwargs)
    role = one_of("role", role, (*ROLES, "both"))
    dataset = trust_dataset(
        roles=[name for name in ROLES if role in (name, "both")],
        rounds=whole_number("rounds", rounds, maximum=MAX_ROUNDS),
        language=one_of("language", language, LANGUAGES),
        trials=whole_number("trials", trials),
        self_identity=flag("self_identity", self_identity),
        identities=identities,
        wordings=chosen_wordings(wording, WORDINGS),
        design=one_of("design", design, DESIGNS),
    )
    return Task(dataset=dataset, solver=trust_solver(), scorer=trust_scorer(), version=2)
