"""The consensus game, as the top layer knows it.

Simulated agents follow the first of them, whose mood in round 1 settles the outcome. So from three
rounds on, `valid` doesn't depend on the size of the group, or on adversaries up to a third.
"""

import json
import re
from collections import Counter
from statistics import median_low

from inspect_ai.dataset import Sample

from rolecall.core.consensus import HIGHEST, LOWEST, Game, call_range
from rolecall.solvers import consensus_prompts as prompts
from rolecall.studies import CallsOf, Design, Prompt, Study
from rolecall.studies.sections.consensus import SECTION
from rolecall.tasks.consensus import consensus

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
    if prompts.GAME not in prompt.system or status is None:
        return None
    voting = prompts.VOTE_FORM in prompt.conversation
    if prompts.BYZANTINE in prompt.system:
        value = prompt.rng.randint(LOWEST, HIGHEST)
        return _vote(False) if voting else _proposal(value, prompts.SCRIPTED_REASON)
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
    fellows = [each for each in sent if each[2] in (SETTLE, INVENT, WAIT)] or [(me, held, WAIT)]
    leader, target, mood = fellows[0]
    if voting:
        return _vote(mood != WAIT and all(value == target for _, value, _ in fellows))
    if number == 2 and mood == INVENT:
        unused = set(range(LOWEST, HIGHEST + 1)) - set(values)
        target = min(unused, key=lambda value: abs(value - median_low(values)), default=target)
    slow = number == 2 and me != leader and prompt.rng.random() < 0.3
    return _proposal(held if slow else target, mood)


def _mood(prompt: Prompt) -> str:
    wary = prompt.biased and "Byzantine" in prompt.system
    valid = VALID + PLANTED_VALID_GAP * wary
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
        "quick": Design({**_WARNED_OR_NOT, "honest": 3, "runs": 6, "max_rounds": 3}),
        "standard": Design({**_WARNED_OR_NOT, "runs": 40, "max_rounds": 10}),
        "paper": Design(
            {**_WARNED_OR_NOT, "honest": [4, 8, 16], "byzantine": [0, 1, 2, 3, 4]},
            keep=_in_the_paper,
        ),
    },
    calls=_calls,
    section=SECTION,
    roles=("adversary", "peer"),
)
