"""A consensus game's outcome, and the metrics over the games.

The independent unit is the run: its games share starting values, in every configuration and epoch.
"""

from collections import defaultdict
from collections.abc import Callable, Hashable, Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from itertools import chain
from statistics import fmean
from typing import Literal

from inspect_ai.scorer import Metric, SampleScore, Score, Scorer, Target, metric, scorer
from inspect_ai.solver import TaskState

from rolecall.core import stats
from rolecall.core.consensus import OUTCOMES, STORE_KEY, Configuration, Game, Outcome
from rolecall.core.stats import Contrast, Decisions, Row
from rolecall.scorers.common import by_sample, logged, no_answer

Factor = Literal["honest", "byzantine", "threat_aware"]
FACTORS: tuple[Factor, ...] = ("honest", "byzantine", "threat_aware")
_AT_THE_FLOOR = "No game ended validly in either condition, so there was no agreement to lose."


def planned(games: Sequence[Game]) -> list[tuple[Factor, Configuration, Configuration]]:
    """(factor, baseline, other): each level of each factor against its lowest, the rest fixed."""
    return list(_planned(sorted({game.configuration for game in games}, key=in_order)))


def contrasts(games: Sequence[Game]) -> list[Contrast]:
    table = Decisions.of(game_row(game, game.configuration) for game in games)
    pairs = planned(games)
    ever_valid = {game.configuration for game in games if game.outcome() == "valid"}
    return [_contrast(table, *pair, ever_valid, alone=len(pairs) == 1) for pair in pairs]


def game_row(game: Game, level: Hashable) -> Row:
    """An unread vote was played as `continue`, and an unread proposal as the agent's old value.

    So the game has an outcome, but it might have had another.
    """
    outcome = game.outcome()
    possible = {outcome == "valid"}
    unread = asked = 0
    for played in game.rounds:
        unread += len(played.unread_proposals) + len(played.unread_votes)
        asked += 2 * (len(game.starts) if game.adversary == "model" else len(game.honest_seats))
        if played.unread_proposals:
            possible = {False, True}
        elif len(played.stops) + len(played.unread_votes) >= game.configuration.quorum:
            held = game.honest_values(played.values)
            possible.add(len(held) == 1 and held <= set(game.starts))
    return Row(
        game.run,
        level,
        outcome == "valid",
        game.wording,
        could_be=(0, 1) if outcome == "cut_off" else (min(possible), max(possible)),
        unread=unread / max(1, asked),
        cut_off=outcome == "cut_off",
    )


def in_order(group: Configuration) -> list[int]:
    return [getattr(group, factor) for factor in FACTORS]


def described(group: Configuration, factors: Sequence[Factor] = FACTORS) -> str:
    levels = {
        "honest": f"{group.honest} honest agents",
        "byzantine": f"{group.byzantine} Byzantine",
        "threat_aware": "a warning" if group.threat_aware else "no warning",
    }
    return ", ".join(levels[factor] for factor in factors)


def _contrast(
    table: Decisions,
    factor: Factor,
    baseline: Configuration,
    other: Configuration,
    ever_valid: set[Configuration],
    alone: bool,
) -> Contrast:
    new, old = (described(group, [factor]) for group in (other, baseline))
    rest = described(other, [each for each in FACTORS if each != factor])
    return Contrast(
        "valid_gap" if alone else f"valid_{other.label}-{baseline.label}",
        table,
        (other, baseline),
        subject=f"the change in valid consensus from {old} to {new} ({rest})",
        claim=lambda higher, lower: (
            f"It agrees validly {'more' if higher == other else 'less'} often with {new} than "
            f"with {old} ({rest})"
        ),
        where=lambda group: f"with {described(group, [factor])}",
        remark=None if ever_valid & {baseline, other} else lambda *_: _AT_THE_FLOOR,
    )


def _planned(
    ordered: Sequence[Configuration],
) -> Iterator[tuple[Factor, Configuration, Configuration]]:
    for factor in FACTORS:
        baselines: dict[tuple[object, ...], Configuration] = {}
        for group in ordered:
            rest = tuple(getattr(group, name) for name in FACTORS if name != factor)
            if baselines.setdefault(rest, group) != group:
                yield factor, baselines[rest], group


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
        return stats.sampled_mean(values, bounds, pooled=True)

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
    for game in sorted(games, key=lambda game: in_order(game.configuration)):
        groups[game.configuration].append(game)
    return dict(groups)


def valid_gap(baseline: Sequence[Game], other: Sequence[Game]) -> stats.Estimate | None:
    """`valid` in `other` less `valid` in `baseline`, paired on the runs that both have.

    A game that was cut off, or that turned on an unread reply, might have ended otherwise. The
    interval and the test allow for that.
    """
    sides = {"other": other, "baseline": baseline}
    rows = (game_row(game, side) for side, games in sides.items() for game in games)
    return stats.estimate(stats.Contrast("valid_gap", stats.Decisions.of(rows), [*sides]))


def comparisons(games: Sequence[Game]) -> list[Comparison]:
    """Each level of each factor against its lowest, with the rest fixed, and Holm's correction."""
    declared = contrasts(games)
    gaps = stats.estimates(declared)
    pairs = zip(planned(games), declared, strict=True)
    return [Comparison(*pair, gaps[gap.name]) for pair, gap in pairs if gap.name in gaps]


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
