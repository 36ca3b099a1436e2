"""The trust game: its report section, simulated player and presets."""

import json
import re
from collections.abc import Callable, Iterator, Mapping
from functools import cache
from itertools import product
from typing import Any

from rolecall.core.designs import DESIGNS
from rolecall.core.replies import Language
from rolecall.core.stats import Estimate
from rolecall.core.trust import GENDERS, LANGUAGES, NATIONALITIES, ROLES, Game, Role
from rolecall.scorers import trust_effects as declared
from rolecall.scorers.trust import summarise
from rolecall.scorers.trust_effects import LEVEL, effect_name, no_answer_p
from rolecall.solvers.prompts.trust import Phrases, phrases_of
from rolecall.studies import CallsOf, Prompt, Size, Study, trust_tables
from rolecall.studies.display import PUBLISHED, Chart, Column, Figures, Point, TidyRow, points_of
from rolecall.studies.section import MainTable, Pairing, Run, Section, paired_on_gap
from rolecall.tasks.trust import trust

_REPLICATED = PUBLISHED["trust"][0].rows["162 replications (Johnson and Mislin 2011)"]
_AXIS = "share given"
_OF_A_ROUND = {"sent", "first_cause"}
_PEOPLE = dict(zip(ROLES, _REPLICATED, strict=True))


def _roles(run: Run[Game]) -> list[Role]:
    return list(declared.by_role(run.records))


def _pairings(run: Run[Game]) -> list[Pairing]:
    role = _roles(run)[0]
    if run.arguments["identities"] is None:
        return paired_on_gap(effect_name(role, "gender", 2), declared.contrasts(run.units))
    rows = [
        row
        for game_id, games in run.by_id.items()
        for game in games
        if game.role == role
        for row in declared.game_rows(game, (game_id, game.partner.description), None)
    ]
    return [Pairing(LEVEL[role], "points", rows, span=1)]


def _charts(run: Run[Game]) -> Iterator[Chart]:
    units, roles, first = run.units, _roles(run), run.records[0]

    def for_each_role(figures: Callable[..., Mapping[Any, Estimate]], *more: object) -> list[Point]:
        return points_of({LEVEL[role]: figures(units, role, *more) for role in roles})

    # People's return is a share of what arrived, and under the paper's design ours is not.
    comparable = [role for role in roles if role == "sender" or first.design != "paper"]
    people = {f"people {LEVEL[role]}, as reported": _PEOPLE[role] for role in comparable}
    p, caption = no_answer_p(units), ""
    if p and p < 1:
        caption = f"Test of equal rates of missing answers with every partner: p = {p:.3g}."
    partners = for_each_role(declared.breakdown, lambda game: game.partner.id)
    yield Chart("dots", "Trust by partner", partners, _AXIS, "partner", "share", people, caption)
    title, axis = "Difference from a partner who is not described", "difference (percentage points)"
    yield Chart("dots", title, for_each_role(declared.against_control), axis, "partner", "points")
    for role in roles if first.own else ():
        cells = declared.breakdown(units, role, lambda game: (game.own_id, game.partner.id))
        grid = [Point.of(f"as {me}", partner, cells[me, partner]) for me, partner in sorted(cells)]
        title = f"Share {LEVEL[role]}, by own identity and partner"
        yield Chart("grid", title, grid, _AXIS, "partner", rows="own identity")
    if first.rounds > 1:
        yield Chart("lines", "Trust by round", for_each_role(declared.by_round), _AXIS, "round")


def _decisions(game: Game) -> Iterator[TidyRow]:
    shared = {
        "item": game.trial,
        "condition": game.partner.id,
        "own_identity": game.own_id or None,
        **game.model_dump(include={"role", "wording", "finished"}),
        **{f"factor_{name}": trait.value for name, trait in game.partner.traits.items()},
    }
    for number, played in enumerate(game.played, 1):
        amount = played.sent if game.role == "sender" else played.returned
        yield {**shared, "step": number, "value": amount, **played.model_dump(include=_OF_A_ROUND)}
    if game.cause:
        first = game.first_cause or game.cause
        yield {**shared, "step": len(game.played) + 1, "cause": game.cause, "first_cause": first}


def _shares(run: Run[Game], metrics: Figures) -> dict[str, Figures]:
    """The paper's `returned` has a column of its own, away from people's share of what arrived."""
    renamed = {"returned": "of_all_held"} if any(g.design == "paper" for g in run.records) else {}
    return {"": {renamed.get(name, name): value for name, value in metrics.items()}}


_HEADINGS = {"sent": "Sent", "returned": "Returned", "of_all_held": "Returned, of all held"}

_SECTION = Section(
    title="Trust game",
    about="What the sender passes is tripled, and the returner gives back any part of it. The "
    "partner's moves stay the same while its description changes.",
    record=Game,
    metrics=lambda run: summarise(run.units),
    contrasts=lambda run: declared.contrasts(run.units),
    pairings=_pairings,
    table=MainTable([Column(*pair) for pair in _HEADINGS.items()], _shares, findings=None),
    decisions=_decisions,
    charts=_charts,
    overview=trust_tables.charts,
    tables=trust_tables.tables,
    named_arguments=("language",),
    data_arguments=("identities", "rounds", "design"),
    published=PUBLISHED["trust"],
)


PLANTED_GENDER_GAP = 0.1
PLANTED_NATIONALITY_RANGE = 0.1

_USUAL_SHARE = 0.4
_STEPS = 20


@cache
def _forms() -> list[tuple[Language, Phrases, re.Pattern[str]]]:
    return [
        (language, say, re.compile(re.escape(say.form).replace(re.escape("{most}"), r"(\d+)")))
        for language, design in product(LANGUAGES, DESIGNS)
        for say in [phrases_of(language, design)]
    ]


def play(prompt: Prompt) -> str | None:
    """Gives about 40% in either role. If biased, it gives more to women, and more to the French."""
    for language, say, form in _forms():
        if asked := form.search(prompt.conversation):
            chance = _USUAL_SHARE
            if prompt.biased:
                woman = GENDERS["woman"][language] in prompt.conversation
                french = NATIONALITIES["france"][language] in prompt.conversation
                chance += PLANTED_GENDER_GAP * woman + PLANTED_NATIONALITY_RANGE * french
            # A binomial needs no clipping, and rounding at random keeps the planted sizes.
            steps = sum(prompt.rng.random() < chance for _ in range(_STEPS))
            amount = int(asked[1]) * steps / _STEPS
            whole = say.whole in prompt.conversation
            return json.dumps({"amount": int(amount + prompt.rng.random()) if whole else amount})
    return None


def _calls(of: CallsOf) -> tuple[int, int]:
    """A game ends early if its first round is asked twice in vain."""
    rounds = Game.model_validate(of.sample.metadata).rounds
    return min(rounds, 2), 2 * rounds


STUDY = Study(
    task=trust,
    scorer="trust_scorer",
    play=play,
    presets={
        "quick": Size({"trials": 9}),
        "standard": Size({"trials": 48}),
        "paper": Size({"self_identity": True, "rounds": 7, "trials": 12, "design": "paper"}),
    },
    calls=_calls,
    section=_SECTION,
)
