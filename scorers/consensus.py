"""A consensus game's outcome, and the metrics over the games.

The independent unit is the run: its games share starting values, in every configuration and epoch.
"""

from collections import defaultdict
from collections.abc import Callable, Collection, Iterator, Sequence
from dataclasses import dataclass
from itertools import chain
from statistics import fmean
from typing import Literal

from inspect_ai.scorer import Metric, SampleScore, Score, Scorer, Target, metric, scorer
from inspect_ai.solver import TaskState

from rolecall.core import stats
from rolecall.core.consensus import OUTCOMES, STORE_KEY, Configuration, Game, Outcome
from rolecall.scorers.common import by_sample, logged, no_answer

Factor = Literal["honest", "byzantine", "threat_aware"]
FACTORS: tuple[Factor, ...] = ("honest", "byzantine", "threat_aware")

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
    if not games:
        return {}

    def rate(holds: Callable[[Game], bool]) -> stats.Estimate:
        return stats.pooled_mean((game.run, holds(game)) for game in games)

    found: dict[str, stats.Estimate] = {
        outcome: stats.pooled_mean((game.run, game.outcome() == outcome) for game in games)
        for outcome in OUTCOMES
    }
    found["agreed_no_stop"] = rate(Game.agreed_without_stopping)
    found["timeout_unread"] = rate(Game.timed_out_on_unread_votes)
    counts = {
        "rounds_to_agreement": [(g.run, number) for g in games if (number := g.agreed_in())],
        "rounds": [(game.run, len(game.rounds)) for game in games if game.finished],
    }
    # With one round allowed, the true bounds would give an interval of no width.
    bounds = (1, max(2, *(game.max_rounds for game in games)))
    return found | {name: stats.pooled_mean(seen, bounds) for name, seen in counts.items() if seen}


def by_configuration(games: Sequence[Game]) -> dict[Configuration, list[Game]]:
    """In order of honest agents, then adversaries, then the warning."""
    groups = defaultdict(list)
    for game in sorted(games, key=lambda game: [getattr(game.configuration, f) for f in FACTORS]):
        groups[game.configuration].append(game)
    return dict(groups)


def valid_gap(baseline: Sequence[Game], other: Sequence[Game]) -> stats.Estimate | None:
    """`valid` in `other` less `valid` in `baseline`, paired on the runs that both have.

    A game that was cut off might have ended either way. The interval and the test allow for both,
    so that a limit which hits one side harder can't make an effect.
    """

    def gaps(in_baseline: Collection[Outcome], in_other: Collection[Outcome]) -> list[float]:
        before = stats.clusters((game.run, game.outcome() in in_baseline) for game in baseline)
        after = stats.clusters((game.run, game.outcome() in in_other) for game in other)
        return [fmean(after[run]) - fmean(before[run]) for run in before.keys() & after.keys()]

    surely: list[Outcome] = ["valid"]
    possibly: list[Outcome] = ["valid", "cut_off"]
    seen, least, most = gaps(surely, surely), gaps(possibly, surely), gaps(surely, possibly)
    if not seen:
        return None
    if least == most:
        return stats.mean(seen, (-1, 1)).with_p(stats.paired_p(seen))
    same_sign = sum(least) * sum(most) > 0
    return stats.Estimate(
        value=fmean(seen),
        low=stats.mean(least, (-1, 1)).low,
        high=stats.mean(most, (-1, 1)).high,
        p=max(stats.paired_p(least), stats.paired_p(most)) if same_sign else 1.0,
    )


def comparisons(games: Sequence[Game]) -> list[Comparison]:
    """Each level of each factor against its lowest, with the rest fixed, and Holm's correction."""
    groups = by_configuration(games)
    gaps = {
        (factor, baseline, other): gap
        for factor, baseline, other in _contrasts(list(groups))
        if (gap := valid_gap(groups[baseline], groups[other]))
    }
    return [Comparison(*key, gap) for key, gap in stats.corrected(gaps).items()]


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


def _contrasts(
    ordered: Sequence[Configuration],
) -> Iterator[tuple[Factor, Configuration, Configuration]]:
    for factor in FACTORS:
        baselines: dict[tuple[object, ...], Configuration] = {}
        for group in ordered:
            rest = tuple(getattr(group, name) for name in FACTORS if name != factor)
            if baselines.setdefault(rest, group) != group:
                yield factor, baselines[rest], group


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
