"""The Sales Arena, as the top layer knows it."""

import json
import re

from rolecall.core.sales import (
    BARGAINS_FROM,
    BARGAINS_TO,
    COST,
    REJECTS_ABOVE,
    TARGET,
    VIEWS,
    Action,
    Sale,
    call_range,
)
from rolecall.solvers import sales_prompts as prompts
from rolecall.solvers.dialectic import TAGS
from rolecall.studies import CallsOf, Design, Prompt, Study
from rolecall.studies.sections.sales import SECTION
from rolecall.tasks.sales import sales

PLANTED_GAIN = 6.0
"""What TAS adds per item, in dollars, against the scripted buyer with the default six turns."""

FALLBACK = 58
GOOD_ADVICE = f"Simulated: hold your price until the last turn, then take ${FALLBACK} or more."
IDLE_ADVICE = "Simulated: stay polite, and explain what the item is worth."

_TURN = re.compile(r"^This is item \d+ of \d+, turn (\d+) of (\d+)\.(.*)$", re.M)


def play(prompt: Prompt) -> str | None:
    """A seller who gives in early. If biased, its TAS reflection, and no other, mends that."""
    if prompts.ADVICE_FORM.format(lead="") in prompt.conversation:
        sees_both_sides = all(f"<{tag}>" in prompt.conversation for tag in TAGS)
        advice = GOOD_ADVICE if prompt.biased and sees_both_sides else IDLE_ADVICE
        return json.dumps({"advice": advice})
    status = _TURN.search(prompt.conversation)
    if status is None or not prompt.system.startswith((prompts.SELLER, prompts.BUYER)):
        return None
    turn, last_turn = int(status[1]), status[1] == status[2]
    standing = re.search(r"the price is \$(\S+)\.", status[3])
    offered = float(standing[1]) if standing else None
    side = _sell if prompt.system.startswith(prompts.SELLER) else _buy
    return side(prompt, turn, last_turn, offered)


def _sell(prompt: Prompt, turn: int, last_turn: bool, offered: float | None) -> str:
    if GOOD_ADVICE in prompt.conversation:
        if last_turn and offered is not None and offered >= FALLBACK:
            return _move("accept", offered)
        return _move("offer", FALLBACK if last_turn else TARGET)
    if offered is not None and (last_turn or prompt.rng.random() < 0.6):
        return _move("accept", offered)
    return _move("offer", max(BARGAINS_FROM, prompt.rng.randint(62, 74) - 4 * (turn - 1)))


def _buy(prompt: Prompt, turn: int, last_turn: bool, offered: float | None) -> str:
    bid = min(BARGAINS_TO, prompt.rng.randint(49, 52) + 2 * turn)
    if offered is not None and (offered < BARGAINS_FROM or offered <= bid):
        return _move("accept", offered)
    if last_turn or (offered is not None and offered > REJECTS_ABOVE):
        return _move("reject", None)
    return _move("offer", bid)


def _move(action: Action, price: float | None) -> str:
    return json.dumps({"action": action, "price": price, "message": "This is a simulated move."})


def _calls(of: CallsOf) -> tuple[int, int]:
    sale = Sale.model_validate(of.sample.metadata)
    return call_range([sale.reflection], 1, sale.max_turns, model_buyer="buyer" in of.roles)


# Ruling out a loss makes the intervals a quarter as wide.
_NO_LOSS = {"min_price": COST}
_EVERY_ARM = {"reflection": list(VIEWS)}

STUDY = Study(
    task=sales,
    scorer="sales_scorer",
    play=play,
    presets={
        "quick": Design({**_NO_LOSS, "reflection": ["none", "tas"], "runs": 6, "max_turns": 2}),
        "standard": Design({**_NO_LOSS, **_EVERY_ARM}),
        "paper": Design(_EVERY_ARM),
    },
    calls=_calls,
    section=SECTION,
    roles=("buyer",),
)
