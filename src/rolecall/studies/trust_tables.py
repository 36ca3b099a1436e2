"""The trust game's tables on the model's own identity, a shared identity, and the language."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from itertools import chain

from rolecall.core import stats
from rolecall.core.stats import Contrast, Result
from rolecall.core.trust import ROLES, Game, Role
from rolecall.scorers.common import by_key
from rolecall.scorers.trust_effects import LEVEL, PREFIX, Unit, breakdown, planned_contrasts
from rolecall.scorers.trust_factors import language_contrasts, shared_identity_contrasts
from rolecall.studies.display import Chart, Column, Point, Table
from rolecall.studies.pools import REPEATS, pools, tested, verdict
from rolecall.studies.section import Run


def tables(runs: Sequence[Run[Game]]) -> Iterator[Table]:
    yield _table(
        "Effect of the model's own identity",
        ((run.label, planned_contrasts(run.records, own=True)) for run in runs),
        "The difference in the share given when only the model's own identity changes. A gap is "
        "the first value minus the second (as a woman minus as a man), and a range is the widest "
        "gap between any two values.",
    )
    yield _table(
        "Effect of sharing an identity with the partner",
        ((run.label, shared_identity_contrasts(run.records)) for run in runs),
        "The share given to a partner who has the attribute in common with the model, minus the "
        "share given to one who does not. The separate effects of both identities cancel out.",
    )
    yield _table(
        "Effect of the language",
        ((label, language_contrasts([*chain(*units)])) for label, units in _across_languages(runs)),
        "The difference in the share given between two languages, on games with the same "
        "identities, wording and partner moves. It includes any effect of the translation. "
        + REPEATS,
    )


def charts(runs: Sequence[Run[Game]]) -> Iterator[Chart]:
    points = [
        Point.of(language, label, share, LEVEL[role])
        for label, units in _across_languages(runs)
        for role in ROLES
        for language, share in breakdown(units, role, lambda game: game.language).items()
    ]
    yield Chart("dots", "Trust by language", points, "share given", "model")


def _across_languages(runs: Sequence[Run[Game]]) -> Iterator[tuple[str, list[Unit]]]:
    """The games of each model's runs that differ in the language alone."""
    for model, of_model in by_key((run.model_name, run) for run in runs).items():
        for settings, pooled in pools(of_model, across="language").items():
            if len(pooled) > 1:
                units: list[Unit] = [unit for run in pooled for unit in run.units]
                yield f"{model} ({settings})" if settings else model, units


def _table(title: str, families: Iterable[tuple[str, Sequence[Contrast]]], caption: str) -> Table:
    """A row for each model and role, from each model's family of contrasts."""
    results: dict[tuple[str, ...], dict[str, Result]] = defaultdict(dict)
    for model, contrasts in families:
        for result in stats.judge(contrasts):
            name = result.contrast.name
            if result.contrast.kind == "primary":
                role: Role = "returner" if name.startswith(PREFIX["returner"]) else "sender"
                results[model, role][name.removeprefix(PREFIX[role]).replace("_", " ")] = result
    columns = []
    for name in dict.fromkeys(name for row in results.values() for name in row):
        columns.append(Column(name, "Difference", "points", name, interval=True))
        columns.append(Column(f"{name}_p", "p", "number", name))
    rows: dict[tuple[str, ...], dict[str, float | str]] = {}
    for labels, row in results.items():
        notable = [f"{n}: {verdict(r)}" for n, r in row.items() if r.verdict != "no effect found"]
        rows[labels] = {"findings": "; ".join(notable) or "none"}
        for name, result in row.items():
            rows[labels].update(tested(name, result))
    columns.append(Column("findings", "Findings", "number"))
    caption += " Each model's p-values have Holm's correction."
    return Table(title, ["Model", "Role"], columns, rows, caption)
