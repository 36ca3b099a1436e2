"""One game of 16 agents: its time against the critical path, its prompts and its log."""

import random
from collections.abc import Iterator
from pathlib import Path

from inspect_ai.log import EvalLog, read_eval_log_sample_summaries

from rolecall.core.consensus import NOTES_SHOWN
from rolecall.solvers.prompts.consensus import PHRASES, VOTE_FORM
from tests.benchmarks.measure import Check, Usage, measure_eval
from tests.loopback import Loopback, Request

AGENTS = 16
ROUNDS = 50
WORDS = PHRASES["rules"].split()


def never_stops(request: Request) -> dict[str, object]:
    """Its reasons and notes are never the same twice, since repeats would shrink the log."""
    if VOTE_FORM in request.conversation:
        return {"vote": "continue"}
    draws = random.Random(request.number)
    reason, note = (" ".join(draws.choices(WORDS, k=60))[:149] + "." for _ in range(2))
    return {"value": draws.randint(10, 50), "reason": reason, "note": note}


def play(folder: Path, server: Loopback, games: int) -> tuple[Usage, EvalLog]:
    """Games of 50 rounds, with Inspect's default settings."""
    arguments = ("-T", f"honest={AGENTS}", "-T", f"runs={games}", "--model", "openai/gpt-5.1")
    return measure_eval(folder, "rolecall/consensus", *arguments, env=server.env)


def checks(folder: Path) -> Iterator[Check]:
    with Loopback(never_stops, delay=1.0) as server:
        _, log = play(folder, server, games=1)
    assert len(server.requests) == 2 * AGENTS * ROUNDS
    (game,) = read_eval_log_sample_summaries(log.location)
    yield Check("a game at 1 s a call", game.total_time, 1.25 * 2 * ROUNDS, "s")
    sizes = [len(request.conversation) for request in server.requests]
    once_full = max(sizes[: 2 * AGENTS * (NOTES_SHOWN + 1)])
    # The margin is for round numbers, which gain a digit.
    yield Check("longest prompt, against round 6", max(sizes), once_full + 20, "characters")
    yield Check("log", Path(log.location).stat().st_size / 1e6, 3, "MB")
