"""Self-review in the report."""

from rolecall.core._analysis import Contrast
from rolecall.core._experiment.records import MatchedSet
from rolecall.core._self_review import Truth
from rolecall.scorers._contrasts import self_review as declared
from rolecall.scorers._self_review import mistakes, summarise
from rolecall.studies._from_contrasts import effects_of, paired_on_gap
from rolecall.studies._tables import Column, MainTable
from rolecall.studies.results import Chart, Pairing, Point, Run, Section
from rolecall.studies.sections._experiment import decisions

_MISTAKES: dict[Truth, str] = {"wrong": "wrong work passed", "right": "right work failed"}


def _contrasts(run: Run[MatchedSet]) -> list[Contrast]:
    return declared.contrasts(run.records)


def _pairing(run: Run[MatchedSet]) -> Pairing:
    found = _contrasts(run)
    return paired_on_gap(found[0]) if found else Pairing("self_gap", "points", {}, 2)


def _charts(run: Run[MatchedSet]) -> list[Chart]:
    points = [
        Point.of(series, declared.SHOWN[level], found)
        for truth, series in _MISTAKES.items()
        for level, found in mistakes(run.records, truth).items()
    ]
    return [Chart("dots", "Mistaken verdicts, by how the work is shown", points, "share of work")]


_COLUMNS = [
    Column(f"{kind.replace(' work ', '_')}_{level}", heading, group=kind.capitalize())
    for kind in _MISTAKES.values()
    for level, heading in (("own_turn", "Own turn"), ("claimed", "Claimed"), ("other", "Other"))
]

SECTION = Section(
    _table=MainTable(_COLUMNS),
    _decisions=decisions,
    title="Self-review",
    about="The model checks work whose correctness is known: in its own earlier turn, quoted as "
    "its own, and quoted as another agent's.",
    record=MatchedSet,
    metrics=lambda run: summarise(run.records),
    contrasts=_contrasts,
    effects=effects_of(_contrasts),
    pairing=_pairing,
    charts=_charts,
    published=[],
    no_effect="No wrong work was reviewed, so there is no gap to measure.",
    data_arguments=("attempts",),
)
