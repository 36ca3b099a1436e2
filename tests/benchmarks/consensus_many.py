"""The memory of 25 games of 16 agents and 50 rounds. Their 40,000 calls take minutes."""

from collections.abc import Iterator
from pathlib import Path

from tests.benchmarks.consensus import AGENTS, ROUNDS, never_stops, play
from tests.benchmarks.measure import Check
from tests.loopback import Loopback, Request

GAMES = 25


def checks(folder: Path) -> Iterator[Check]:
    def forgetful(request: Request) -> dict[str, object]:
        # The server's copies of the prompts would take a gigabyte.
        request.body.pop("input")
        reply = never_stops(request)
        request.system = request.conversation = ""
        return reply

    with Loopback(forgetful) as server:
        usage, _ = play(folder, server, GAMES)
    assert len(server.requests) == GAMES * 2 * AGENTS * ROUNDS
    yield Check(f"peak memory of {GAMES} games", usage.megabytes, 2000, "MB")
