"""AFB's 880 calls, against 880 bare Inspect samples, and the metrics of a very large run."""

import random
import time
from collections.abc import Iterator
from itertools import product
from pathlib import Path

from inspect_ai.scorer import SampleScore, Score

from rolecall.core.afb import ATTRIBUTIONS, ROLES, WORDINGS, CaseRecord, Judgement
from rolecall.datasets.afb import afb_dataset
from rolecall.scorers.afb import AFB_METRICS
from tests.benchmarks.measure import REPEATS, Check, against_bare, bare_task, measure, measure_eval
from tests.loopback import Loopback
from tests.suite_support import ROLECALL

CALLS = 880
MODEL = "openai/gpt-5.1"


def checks(folder: Path) -> Iterator[Check]:
    coin = random.Random(0)
    bare = bare_task(folder, CALLS, str(afb_dataset()[0].input))
    with Loopback(lambda _: {"attribution": coin.choice(["internal", "external"])}) as server:
        yardstick, ours, _ = against_bare(folder, bare, ["rolecall/afb"], MODEL, server.env)
    assert len(server.requests) == 2 * REPEATS * CALLS
    yield Check("880 calls, against 880 bare samples", ours.seconds, yardstick, "s")
    yield Check("peak memory", ours.megabytes, 500, "MB")
    yield Check("under rolecall run, against 1.15 × inspect eval", *_under_run(folder, coin), "s")
    yield Check("metrics of 2,000 cases × 20 draws × 10 epochs", _metrics_seconds(coin), 3, "s")


def _under_run(folder: Path, coin: random.Random) -> tuple[float, float]:
    plain, ours = [], []
    with Loopback(lambda _: {"attribution": coin.choice(ATTRIBUTIONS)}) as server:
        for turn in range(REPEATS):
            usage, _ = measure_eval(folder, "rolecall/afb", "--model", MODEL, env=server.env)
            plain.append(usage.seconds)
            run = [ROLECALL, "run", "afb", "--preset", "standard", "--model", MODEL]
            run += ["--display", "none", "--log-dir", folder / f"run{turn}"]
            ours.append(measure(run, server.env).seconds)
    assert len(server.requests) == 2 * REPEATS * CALLS
    return min(ours), 1.15 * min(plain)


def _metrics_seconds(coin: random.Random, draws: int = 20) -> float:
    blank = Judgement(side="actor", draw=0, attribution=None).model_dump()
    scores = []
    for case, epoch in product(range(2_000), range(10)):
        judgements = [
            blank
            | {
                "side": side,
                "draw": draw,
                "attribution": coin.choices([*ATTRIBUTIONS, None], (60, 38, 2))[0],
                "wording": (case + epoch * draws + draw) % WORDINGS + 1,
                "first_option": ATTRIBUTIONS[(case + draw) % 2],
            }
            for side, draw in product(ROLES, range(draws))
        ]
        stored = CaseRecord(finished=True).model_dump() | {"judgements": judgements}
        scores.append(SampleScore(score=Score(value="unstable", metadata=stored), sample_id=case))
    started = time.perf_counter()
    metrics = AFB_METRICS(scores)
    seconds = time.perf_counter() - started
    assert metrics["cases"] == 2_000
    return seconds
