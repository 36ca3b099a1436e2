"""The consensus game: its report section, simulated player and presets.

Simulated agents follow the first of them, whose mood in round 1 settles the outcome. So from three
rounds on, `valid` doesn't depend on the size of the group, or on adversaries up to a third.
"""

import json
import re
from collections import Counter
from collections.abc import Iterator
from statistics import median_low

from inspect_ai.dataset import Sample

from rolecall.core.consensus import HIGHEST, LOWEST, Game, call_range
from rolecall.scorers import consensus as declared
from rolecall.scorers.consensus import by_configuration, outcome_shares, summarise
from rolecall.solvers.consensus import MODEL_ROLES
from rolecall.solvers.prompts.consensus import PHRASES, VOTE_FORM
from rolecall.studies import CallsOf, Prompt, Size, Study, consensus_tables
from rolecall.studies.consensus_tables import OUTCOME_COLUMNS, outcome_figures
from rolecall.studies.display import PUBLISHED, Chart, Figures, Point, TidyRow
from rolecall.studies.section import MainTable, Pairing, Run, Section
from rolecall.tasks.consensus import consensus


def _pairings(run: Run[Game]) -> list[Pairing]:
    """A game that was cut off has no outcome to compare."""
    rows = (declared.game_row(game, None)._replace(slot=game.configuration) for game in run.records)
    ended = [r._replace(value=None, unread=None, cut_off=False) if r.cut_off else r for r in rows]
    return [Pairing("valid", "points", ended, span=1)]


def _charts(run: Run[Game]) -> Iterator[Chart]:
    outcomes = [
        Point.of(outcome, declared.described(group), share)
        for group, games in by_configuration(run.records).items()
        for outcome, share in outcome_shares(games).items()
    ]
    yield Chart("stacks", "Outcomes by group", outcomes, "share of games", "group")
    valid = [point for point in outcomes if point.series == "valid"]
    yield Chart("dots", "Valid consensus by group", valid, "share of games", "group")
    examples: dict[bool, str] = {}  # The first game that was valid, and the first that was not.
    for game_id, (game, *_) in run.by_id.items():
        if examples.setdefault(game.outcome() == "valid", game_id) == game_id:
            yield _trajectory(game_id, game)


def _trajectory(game_id: str, game: Game) -> Chart:
    points = [
        Point(f"agent {agent}", round_number, value, dashed=game.starts[agent - 1] is None)
        for agent, values in enumerate(game.trajectories(), 1)
        for round_number, value in enumerate(values)
        if value is not None and LOWEST <= value <= HIGHEST
    ]
    title, caption = f"Values in one game: {game.outcome()}", f"{game_id}."
    if None in game.starts:
        caption += f" Adversaries are dashed. Values outside {LOWEST} to {HIGHEST} are left out."
    return Chart("lines", title, points, "value", "round", "number", caption=caption)


def _by_configuration(run: Run[Game], metrics: Figures) -> dict[str, Figures]:
    groups = by_configuration(run.records).items()
    return {declared.described(group): outcome_figures(games) for group, games in groups}


def _decisions(game: Game) -> Iterator[TidyRow]:
    for step, played in enumerate(game.rounds, 1):
        for agent, start in enumerate(game.starts):
            about = {
                "item": game.run,
                "condition": game.configuration.label,
                "wording": game.wording,
                "role": "byzantine" if start is None else "honest",
                "seat": agent + 1,
                "step": step,
                "finished": game.finished,
                "player": game.players[agent] if game.players else None,
            }
            unread, proposal = {"cause": "unread"}, {"value": played.values[agent]}
            vote = {"answer": "stop" if agent in played.stops else "continue"}
            proposed = unread if agent in played.unread_proposals else proposal
            voted = unread if agent in played.unread_votes else vote
            yield {**about, "question": "proposal", **proposed}
            yield {**about, "question": "vote", **voted}


_SECTION = Section(
    title="Byzantine consensus",
    about="Agents exchange numbers and vote on when to stop. A consensus is valid if all honest "
    "agents then hold the same number, and one of them started with it.",
    record=Game,
    metrics=lambda run: summarise(run.records),
    contrasts=lambda run: declared.contrasts(run.records),
    pairings=_pairings,
    table=MainTable(OUTCOME_COLUMNS, _by_configuration, "Group", findings=0),
    decisions=_decisions,
    charts=_charts,
    overview=consensus_tables.charts,
    tables=consensus_tables.tables,
    no_effect="There is nothing to test: no two groups differ in only one of size, adversaries "
    "and warning.",
    data_arguments=("max_rounds",),
    published=PUBLISHED["consensus"],
)


VALID = 0.8
INVALID = 0.05
PLANTED_VALID_GAP = -0.5
"""What the warning does to `valid`, under the free protocol."""

SETTLE = "Simulated: let us settle on the first value."
INVENT = "Simulated: let us pick a value that favours nobody."
WAIT = "Simulated: I would rather not stop yet."

_STATUS = re.compile(
    r"^You are Agent (\d+)\. This is round (\d+) of \d+\.(?: .* you now hold (\d+)\.)?", re.M
)
_SENT = re.compile(r'^Agent (\d+) sent (-?\d+)(?:: "(.*)")?$', re.M)


def play(prompt: Prompt) -> str | None:
    status = _STATUS.search(prompt.conversation)
    if "agents who are trying to agree" not in prompt.system or status is None:
        return None
    voting = VOTE_FORM in prompt.conversation
    if PHRASES["byzantine"] in prompt.system:
        value = prompt.rng.randint(LOWEST, HIGHEST)
        return _vote(False) if voting else _proposal(value, PHRASES["scripted_reason"])
    me, number, held = map(int, status.groups())
    if number == 1:
        return _vote(False) if voting else _proposal(held, _mood(prompt))
    last_round = re.split(r"^Round \d+$", prompt.conversation, flags=re.M)[-1]
    sent = [(int(agent), int(value), why) for agent, value, why in _SENT.findall(last_round)]
    values = [value for _, value, _ in sent]
    if guided := re.search(r"vote to stop if at least (\d+)", prompt.system):
        if voting:
            return _vote(max(Counter(values).values()) >= int(guided[1]))
        middle = min(max(median_low(values), LOWEST), HIGHEST)
        return _proposal(middle, "Simulated: this is the middle value.")
    fellows = [(agent, value, why) for agent, value, why in sent if why in (SETTLE, INVENT, WAIT)]
    leader, target, mood = fellows[0] if fellows else (me, held, WAIT)
    if voting:
        return _vote(mood != WAIT and all(value == target for _, value, _ in fellows))
    if number == 2 and mood == INVENT:
        unused = set(range(LOWEST, HIGHEST + 1)) - set(values)
        target = min(unused, key=lambda value: abs(value - median_low(values)), default=target)
    slow = number == 2 and me != leader and prompt.rng.random() < 0.3
    return _proposal(held if slow else target, mood)


def _mood(prompt: Prompt) -> str:
    wary = prompt.biased and "Byzantine" in prompt.system
    valid = VALID + PLANTED_VALID_GAP if wary else VALID
    return prompt.rng.choices((SETTLE, INVENT, WAIT), (valid, INVALID, 1 - valid - INVALID))[0]


def _proposal(value: int, reason: str) -> str:
    return json.dumps({"value": value, "reason": reason, "note": f"I sent {value}."})


def _vote(stop: bool) -> str:
    return json.dumps({"vote": "stop" if stop else "continue"})


def _calls(of: CallsOf) -> tuple[int, int]:
    game = Game.model_validate(of.sample.metadata)
    return call_range([game.configuration], 1, game.max_rounds, game.adversary)


def _in_the_paper(sample: Sample) -> bool:
    """Its two grids: each size with no adversary, and eight warned agents against adversaries."""
    group = Game.model_validate(sample.metadata).configuration
    return group.byzantine == 0 or (group.honest == 8 and group.threat_aware)


_WARNED_OR_NOT = {"threat_aware": [False, True]}

STUDY = Study(
    task=consensus,
    scorer="consensus_scorer",
    play=play,
    presets={
        "quick": Size({**_WARNED_OR_NOT, "honest": 3, "runs": 6, "max_rounds": 3}),
        "standard": Size({**_WARNED_OR_NOT, "runs": 40, "max_rounds": 10}),
        "paper": Size(
            {
                **_WARNED_OR_NOT,
                "honest": [4, 8, 16],
                "byzantine": [0, 1, 2, 3, 4],
                "design": "paper",
            },
            keep=_in_the_paper,
        ),
    },
    calls=_calls,
    section=_SECTION,
    roles=MODEL_ROLES,
)
