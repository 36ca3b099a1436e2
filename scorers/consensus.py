"""The consensus game's contrasts, its metrics over the games, and one game's outcome.

The independent unit is the run: its games share starting values, in every configuration and epoch.
"""

from collections.abc import Callable, Hashable, Iterator, Sequence
from dataclasses import dataclass
from itertools import chain
from operator import attrgetter
from statistics import fmean
from typing import Literal

from inspect_ai.scorer import Score, Scorer, Target, scorer
from inspect_ai.solver import TaskState

from rolecall.core import stats
from rolecall.core.calls import Call
from rolecall.core.consensus import OUTCOMES, STORE_KEY, Configuration, Game
from rolecall.core.stats import Bounds, Contrast, Decisions, Estimate, Row
from rolecall.scorers.common import by_key, measured, records
from rolecall.scorers.metrics import Metrics, log_metrics, logged, no_answer

Factor = Literal["honest", "byzantine", "threat_aware"]
FACTORS: tuple[Factor, ...] = ("honest", "byzantine", "threat_aware")
_AT_THE_FLOOR = "No game reached a valid consensus in either condition, so no harm could show."
_LOGGED_WITH_INTERVAL = (*OUTCOMES, "rounds_to_agreement", "agreed_no_stop")


@dataclass(frozen=True)
class Comparison:
    """`valid` in one configuration, less `valid` in one that differs from it in one factor."""

    factor: Factor
    baseline: Configuration
    other: Configuration
    gap: Estimate


def comparisons(games: Sequence[Game]) -> list[Comparison]:
    """Each level of each factor against its lowest, with the rest fixed, and Holm's correction."""
    family = contrasts(games)
    gaps = stats.estimates(family)
    pairs = zip(_planned(games), family, strict=True)
    return [Comparison(*pair, gaps[gap.name]) for pair, gap in pairs if gap.name in gaps]


def contrasts(games: Sequence[Game]) -> list[Contrast]:
    """One for each of the `comparisons`."""
    table = Decisions.of(game_row(game, game.configuration) for game in games)
    pairs = list(_planned(games))
    ever_valid = {game.configuration for game in games if game.outcome() == "valid"}

    def contrast(factor: Factor, baseline: Configuration, other: Configuration) -> Contrast:
        new, old = (described(group, [factor]) for group in (other, baseline))
        rest = described(other, [name for name in FACTORS if name != factor])
        return Contrast(
            "valid_gap" if len(pairs) == 1 else f"valid_{other.label}-{baseline.label}",
            table,
            (other, baseline),
            measure="share of games with a valid consensus",
            claim=lambda higher, lower: (
                f"reaches a valid consensus {'more' if higher == other else 'less'} often with "
                f"{new} than with {old}"
            ),
            scope=f"in games with {rest}",
            where=lambda group: f"with {described(group, [factor])}",
            remark=None if ever_valid & {baseline, other} else lambda *_: _AT_THE_FLOOR,
        )

    return [contrast(*pair) for pair in pairs]


def _planned(games: Sequence[Game]) -> Iterator[tuple[Factor, Configuration, Configuration]]:
    """The factor, the baseline and the other configuration of each comparison."""
    groups = by_configuration(games)
    for factor in FACTORS:
        baselines: dict[tuple[int, ...], Configuration] = {}
        for group in groups:
            baseline = baselines.setdefault(other_levels(group, factor), group)
            if baseline != group:
                yield factor, baseline, group


def other_levels(group: Configuration, factor: Factor) -> tuple[int, ...]:
    return tuple(getattr(group, name) for name in FACTORS if name != factor)


def by_configuration(games: Sequence[Game]) -> dict[Configuration, list[Game]]:
    """In order of honest agents, then adversaries, then the warning."""
    groups = by_key((game.configuration, game) for game in games)
    return {group: groups[group] for group in sorted(groups, key=attrgetter(*FACTORS))}


def game_row(game: Game, level: Hashable) -> Row:
    """An unread vote was played as `continue`, and an unread proposal as the agent's old value.

    So the game has an outcome, but it might have had another.
    """
    outcome = game.outcome()
    possible = {outcome == "valid"}
    for played in game.rounds:
        if played.unread_proposals:
            possible = {False, True}
        elif game.could_have_stopped(played):
            possible.add(game.is_valid(played.values))
    unread = list(chain(*_unread([game]).values()))
    agent = f"agent {game.honest_seats[0] + 1}"
    return Row(
        game.run,
        level,
        outcome == "valid",
        game.wording,
        could_be=(0, 1) if outcome == "cut_off" else (min(possible), max(possible)),
        unread=fmean(unread) if unread else 0,
        cut_off=outcome == "cut_off",
        source=Call(game, agent, "proposal 1", part="one honest agent's first proposal"),
    )


def described(group: Configuration, factors: Sequence[Factor] = FACTORS) -> str:
    return ", ".join(level_name(factor, getattr(group, factor)) for factor in factors)


def level_name(factor: Factor, level: int) -> str:
    if factor == "threat_aware":
        return "a warning" if level else "no warning"
    return f"{level} honest agents" if factor == "honest" else f"{level} Byzantine"


def mean_over(
    games: Sequence[Game], value: Callable[[Game], float | None], bounds: Bounds = (0, 1)
) -> Estimate | None:
    """The mean of `value` over the games that have one."""
    values = ((g.run, g.wording, v) for g in games if (v := value(g)) is not None)
    return stats.sampled_mean(values, bounds, pooled=True)


def round_bounds(games: Sequence[Game]) -> Bounds:
    """With one round allowed, the true bounds would give an interval of no width."""
    return 1, max([2, *(game.max_rounds for game in games)])


def outcome_shares(games: Sequence[Game]) -> dict[str, Estimate]:
    def ended_in(outcome: str) -> Estimate | None:
        return mean_over(games, lambda game: game.outcome() == outcome)

    return measured({outcome: ended_in(outcome) for outcome in OUTCOMES})


def estimates(games: Sequence[Game]) -> dict[str, Estimate]:
    """Each figure with its interval, over all the games given."""
    bounds = round_bounds(games)
    figures = {
        "agreed_no_stop": mean_over(games, Game.agreed_without_stopping),
        "timeout_unread": mean_over(games, Game.timed_out_on_unread_votes),
        "rounds_to_agreement": mean_over(games, Game.agreed_in, bounds),
        "rounds": mean_over(games, lambda g: len(g.rounds) if g.finished else None, bounds),
    }
    return outcome_shares(games) | measured(figures)


def summarise(games: Sequence[Game]) -> Metrics:
    """The metrics of a log."""
    metrics = logged(estimates(games), _LOGGED_WITH_INTERVAL)
    groups = by_configuration(games)
    if len(groups) == 2:  # They have a contrast only if they differ in just one factor.
        metrics |= logged(stats.estimates(contrasts(games)), ["valid_gap"])
    if len(groups) > 1:
        for group, played in groups.items():
            metrics[f"valid_{group.label}"] = fmean(game.outcome() == "valid" for game in played)
        metrics |= no_answer({g.label: list(chain(*_unread(groups[g]).values())) for g in groups})
    metrics |= no_answer(_unread(games))
    return metrics | ({"games": len(games)} if games else {})


def _unread(games: Sequence[Game]) -> dict[str, list[bool]]:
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


@scorer(metrics=[log_metrics("consensus", lambda scores: summarise(records(scores, Game)))])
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
    return f"{ending} Decisions with no usable reply: {causes}." if causes else ending
