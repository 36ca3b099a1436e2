"""The consensus paper's tables and charts: outcomes and rounds to converge, by condition."""

from collections.abc import Iterator, Sequence

from rolecall.core import stats
from rolecall.core.consensus import OUTCOMES, Game
from rolecall.core.stats.verdicts import MOST_UNREAD
from rolecall.scorers.consensus import outcome_shares, summarise
from rolecall.scorers.consensus_pooled import by_condition, mean_rounds, rounds_contrasts
from rolecall.studies.display import PUBLISHED, Chart, Column, Figures, Point, Table
from rolecall.studies.pools import REPEATS, pools, tested, verdict
from rolecall.studies.section import Run

OUTCOME_COLUMNS = [
    *(Column(o, o.capitalize().replace("_", " "), interval=o == "valid") for o in OUTCOMES),
    Column("games", "Games", "number"),
]
_ROUNDS_COLUMNS = [
    Column("converged", "Converged"),
    Column("rounds_to_agreement", "if converged", "number", "Mean rounds"),
    Column("rounds_to_converge", "all games", "number", "Mean rounds"),
    Column("rounds", "Difference", "number", interval=True),
    Column("rounds_p", "p", "number"),
    Column("verdict", "Verdict", "number"),
]
_POOLING = (
    "Group size and the warning are compared on the games with the fewest adversaries. Each "
    "factor uses only the groups that played at all of its levels."
)


def outcome_figures(games: Sequence[Game]) -> Figures:
    figures = {"games": float(len(games))}
    for name, estimate in outcome_shares(games).items():
        figures |= estimate.metrics(name)
    return figures


def charts(runs: Sequence[Run[Game]]) -> Iterator[Chart]:
    valid, rounds = [], []
    for run in runs:
        for condition, games in by_condition(run.records).items():
            valid.append(Point.of(run.label, condition, outcome_shares(games)["valid"]))
            if mean := mean_rounds(games).get("rounds_to_converge"):
                rounds.append(Point.of(run.label, condition, mean))
    (overall,) = PUBLISHED["consensus"][0].rows["Both models | all with 0 Byzantine"]
    title, published = "Valid consensus by condition", {"0 Byzantine, as reported": overall}
    yield Chart("dots", title, valid, "share of games", "condition", "share", published)
    title, caption = "Rounds to converge", "A game that never converges counts as the round limit."
    yield Chart("dots", title, rounds, "mean rounds", "condition", "number", caption=caption)


def tables(runs: Sequence[Run[Game]]) -> Iterator[Table]:
    yield _outcomes(runs)
    yield _rounds(runs)


def _outcomes(runs: Sequence[Run[Game]]) -> Table:
    models = {run.label: run.records for run in runs}
    # An unparsed vote is played as "continue", so such a model's games would pass for timeouts.
    parsed = [run for run in runs if summarise(run.records).get("no_answer", 0) < MOST_UNREAD]
    for settings, pooled in pools(parsed).items():
        if len(pooled) > 1:
            name = f"All {len(pooled)} models" + (f" ({settings})" if settings else "")
            models[name] = [game for run in pooled for game in run.records]
    rows: dict[tuple[str, ...], Figures] = {
        (model, condition): outcome_figures(played)
        for model, games in models.items()
        for condition, played in by_condition(games).items()
    }
    title, labels = "Outcomes by model and condition", ["Model", "Condition"]
    caption = f"{_POOLING} {REPEATS}"
    if len(parsed) < len(runs):
        caption += " A run with half or more of its answers missing is not pooled with others."
    return Table(title, labels, OUTCOME_COLUMNS, rows, caption, PUBLISHED["consensus"])


def _rounds(runs: Sequence[Run[Game]]) -> Table:
    rows: dict[tuple[str, ...], dict[str, float | str]] = {}
    for run in runs:
        for condition, games in by_condition(run.records).items():
            rows[run.label, condition] = {n: mean.value for n, mean in mean_rounds(games).items()}
        for result in stats.judge(rounds_contrasts(run.records)):
            cells = rows[run.label, result.contrast.name]
            cells.update(tested("rounds", result), verdict=verdict(result))
    caption = (
        "A game converges in the first round after which all honest agents hold one value. Over "
        "all games, one that never converges counts as the round limit. The difference is in that "
        "mean, from the factor's lowest level, on games with the same starting values. Each "
        f"model's p-values have Holm's correction. {_POOLING}"
    )
    return Table("Rounds to converge", ["Model", "Condition"], _ROUNDS_COLUMNS, rows, caption)
