"""A consensus game's outcome, and the metrics over the games.

The independent unit is the run: its games share starting values, in every configuration and epoch.
"""

from collections import defaultdict
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial
from itertools import chain
from statistics import fmean

from inspect_ai.scorer import Metric, SampleScore, Score, Scorer, Target, metric, scorer
from inspect_ai.solver import TaskState

from rolecall.core import _analysis as analysis
from rolecall.core import stats
from rolecall.core.consensus import OUTCOMES, STORE_KEY, Configuration, Game, Outcome
from rolecall.scorers._contrasts import consensus as declared
from rolecall.scorers.common import by_sample, logged, no_answer

Factor = declared.Factor
FACTORS = declared.FACTORS

_LOGGED_WITH_INTERVAL = (*OUTCOMES, "rounds_to_agreement", "agreed_no_stop")


@dataclass(frozen=True)
class Comparison:
    """`valid` in one configuration, less `valid` in one that differs from it in one factor."""

    factor: Factor
    baseline: Configuration
    other: Configuration
    gap: stats.Estimate


def estimates(games: Sequence[Game]) -> dict[str, stats.Estimate]:
    """Each figure with its interval, over all the games given."""

    def mean(
        value: Callable[[Game], float | None], bounds: stats.Bounds = (0, 1)
    ) -> stats.Estimate | None:
        values = ((g.run, g.wording, each) for g in games if (each := value(g)) is not None)
        return analysis.mean(values, bounds, pooled=True)

    # With one round allowed, the true bounds would give an interval of no width.
    rounds = (1, max([2, *(game.max_rounds for game in games)]))
    found = {str(outcome): mean(partial(_ended_in, outcome)) for outcome in OUTCOMES} | {
        "agreed_no_stop": mean(Game.agreed_without_stopping),
        "timeout_unread": mean(Game.timed_out_on_unread_votes),
        "rounds_to_agreement": mean(Game.agreed_in, rounds),
        "rounds": mean(lambda game: len(game.rounds) if game.finished else None, rounds),
    }
    return {name: each for name, each in found.items() if each}


def by_configuration(games: Sequence[Game]) -> dict[Configuration, list[Game]]:
    """In order of honest agents, then adversaries, then the warning."""
    groups = defaultdict(list)
    for game in sorted(games, key=lambda game: declared.in_order(game.configuration)):
        groups[game.configuration].append(game)
    return dict(groups)


def valid_gap(baseline: Sequence[Game], other: Sequence[Game]) -> stats.Estimate | None:
    """`valid` in `other` less `valid` in `baseline`, paired on the runs that both have.

    A game that was cut off, or that turned on an unread reply, might have ended otherwise. The
    interval and the test allow for that.
    """
    sides = {"other": other, "baseline": baseline}
    rows = (declared.game_row(game, side) for side, games in sides.items() for game in games)
    return analysis.estimate(analysis.Contrast("valid_gap", analysis.Decisions.of(rows), [*sides]))


def comparisons(games: Sequence[Game]) -> list[Comparison]:
    """Each level of each factor against its lowest, with the rest fixed, and Holm's correction."""
    contrasts = declared.contrasts(games)
    found = analysis.estimates(contrasts)
    planned = zip(declared.planned(games), contrasts, strict=True)
    return [Comparison(*pair, found[each.name]) for pair, each in planned if each.name in found]


def summarise(games: Sequence[Game]) -> dict[str, float]:
    """The metrics of a log."""
    metrics = logged(estimates(games), _LOGGED_WITH_INTERVAL)
    groups = by_configuration(games)
    if len(groups) == 2 and (gap := valid_gap(*groups.values())):
        metrics |= gap.metrics("valid_gap")
    if len(groups) > 1:
        for group, own in groups.items():
            metrics[f"valid_{group.label}"] = fmean(game.outcome() == "valid" for game in own)
        metrics |= no_answer(
            {group.label: list(chain(*unread(own).values())) for group, own in groups.items()}
        )
    metrics |= no_answer(unread(games))
    return metrics | ({"games": len(games)} if games else {})


def unread(games: Sequence[Game]) -> dict[str, list[bool]]:
    """For each decision of a model, whether it was unread. Adversaries are counted apart."""
    flags: dict[str, list[bool]] = {"proposal": [], "vote": [], "adversary": []}
    for game in games:
        honest = game.honest_seats
        others = set(range(len(game.starts))) - set(honest) if game.adversary == "model" else ()
        for played in game.rounds:
            for kind, seats in ("proposal", played.unread_proposals), ("vote", played.unread_votes):
                flags[kind] += [seat in seats for seat in honest]
                flags["adversary"] += [seat in seats for seat in others]
    return flags


@metric(scores="unreduced")
def consensus_metrics() -> Metric:
    def compute(scores: list[SampleScore]) -> dict[str, float]:
        return summarise(list(chain(*by_sample(scores, Game))))

    return compute


@scorer(metrics=[consensus_metrics()])
def consensus_scorer() -> Scorer:
    """Says how a game ended. It calls no model."""

    async def score(state: TaskState, target: Target) -> Score:
        # A game that was cut off in its first round has only its set-up.
        game = Game.model_validate(state.store.get(STORE_KEY, state.metadata))
        held = game.held()
        return Score(
            value=game.outcome(),
            answer=", ".join(str(held[seat]) for seat in game.honest_seats),
            explanation=_explanation(game),
            metadata=game.model_dump(),
        )

    return score


def _ended_in(outcome: Outcome, game: Game) -> bool:
    return game.outcome() == outcome


def _explanation(game: Game) -> str:
    held, rounds = game.honest_values(game.held()), len(game.rounds)
    if len(held) > 1:
        state = f"the honest agents held {len(held)} different values"
    else:
        who = "one" if held <= set(game.starts) else "none"
        state = f"all honest agents held {next(iter(held))}, which {who} of them started with"
    ending = {
        "valid": f"Valid: the group stopped in round {rounds}, when {state}.",
        "invalid": f"Invalid: the group stopped in round {rounds}, when {state}.",
        "timeout": f"Timeout: the group had not stopped by round {rounds}, when {state}.",
        "cut_off": f"Cut off: a limit ended the game in round {rounds + 1}, when {state}.",
    }[game.outcome()]
    causes = ", ".join(f"{count} {cause}" for cause, count in game.causes.items())
    return f"{ending} Decisions with no answer: {causes}." if causes else ending
