"""Budgets and batches, against what a server bills."""

import os
import signal
import threading
import time

import pytest
from inspect_ai.model import BatchConfig

from rolecall.asking.ledger import Caps, Ledger
from rolecall.core.seeds import seeded
from rolecall.suite.estimate import Range, count_calls, dry_run
from rolecall.suite.folder import STATE
from rolecall.suite.plan import Request, RunOptions
from rolecall.suite.runner import run_jobs
from tests.experiment_support import wordings, write
from tests.loopback import Failure
from tests.suite_support import headers, rolecall

PRICES = ("--input-price", 1, "--output-price", 10)
QUICK_BATCHES = BatchConfig(send_delay=0.2, tick=0.1)


def guess(server, folder, *more, model=None):
    return rolecall("run", "guess", "--model", model or server.model, "--log-dir", folder, *more)


def run_in_batches(server, model, folder, dollars=float("inf"), batch=QUICK_BATCHES):
    operation = {"batch": batch, "model_base_url": address(server, model)}
    options = RunOptions(
        [model], str(folder), {"model_args": {}}, operation, Caps(1e9, dollars, 1, 10)
    )
    return run_jobs(Request(tasks=["guess"], limit=12).jobs(), options)


def address(server, model):
    return server.url if model.startswith("anthropic") else f"{server.url}/v1"


@pytest.mark.parametrize("connections", [2, 100])
@pytest.mark.parametrize("lengths", ["equal", "log-normal", "short at first", "runaway"])
def test_a_budget_is_exceeded_by_one_call_at_most(lengths, connections, server, tmp_path):
    costs, rng = [], seeded(lengths)

    def usage(body):
        written = {
            "equal": 10_000,
            "log-normal": round(rng.lognormvariate(7, 1)),
            "short at first": 10 if len(costs) < 3 else 4000,
            "runaway": 10 if len(costs) < 3 else 25_000,
        }[lengths]
        costs.append((100 + 10 * written) / 1e6)
        return {"read": 100, "written": written}

    server.usage, server.delay = usage, 0.03
    done = guess(server, tmp_path, "--budget", 0.3, *PRICES, "--max-connections", connections)
    assert "Stopped by --budget" in done.output
    assert 0.3 <= sum(costs) < 0.3 + max(costs)


def test_an_ample_budget_sends_calls_side_by_side(server, tmp_path):
    at_once = threading.Barrier(8, timeout=30)
    server.script = lambda request: {"guess": at_once.wait() if request.number > 1 else 0}
    done = guess(server, tmp_path, "--budget", 5, *PRICES, "--limit", 9)
    assert (done.exit_code, len(server.requests)) == (0, 9)


def test_cached_tokens_count_at_their_prices(server, tmp_path):
    # $0.10 for each of the four kinds of token.
    billed = {"read": 100_000, "cached": 1_000_000, "stored": 80_000, "written": 10_000}
    server.usage = lambda body: billed
    given = ("--budget", 1, *PRICES, "--model-base-url", server.url)
    done = guess(server, tmp_path, *given, model="anthropic/claude-sonnet-5-5")
    assert "after 3 calls and $1.20" in done.output


@pytest.mark.parametrize("model", ["openai/gpt-5.1", "anthropic/claude-sonnet-5-5"])
def test_a_budget_holds_in_batches_at_half_price(model, server, tmp_path):
    server.usage = lambda body: {"read": 0, "written": 10_000}
    summary = run_in_batches(server, model, tmp_path, dollars=0.42)
    assert sum(map(len, server.batches)) == 9
    assert summary.capped.dollars == pytest.approx(0.45)


@pytest.mark.parametrize(
    "model", ["openai/gpt-5.1", "openai/gpt-4o", "anthropic/claude-sonnet-5-5"]
)
def test_a_resumed_run_collects_its_batches(model, server, tmp_path, interruptible):
    def interrupt():
        if sum(map(len, server.batches)) == 12:
            server.batch_is_done = lambda: False
            os.kill(os.getpid(), signal.SIGINT)
        return False

    server.script = lambda request: {"guess": len(request.conversation) % 100}
    server.batch_is_done = interrupt
    with pytest.raises(KeyboardInterrupt):
        run_in_batches(server, model, tmp_path / "stopped")
    server.batch_is_done = lambda: True
    assert not run_in_batches(server, model, tmp_path / "stopped").failures
    assert len(server.requests) == 12
    run_in_batches(server, model, tmp_path / "whole")
    (resumed,), (whole,) = headers(tmp_path / "stopped"), headers(tmp_path / "whole")
    assert resumed.results.scores == whole.results.scores


def test_a_simulated_run_has_caps_of_its_own(server, tmp_path):
    assert "Stopped" in guess(server, tmp_path, "--max-calls", 5, model="sim/biased").output
    guess(server, tmp_path, "--max-calls", 5)
    assert len(server.requests) == 5


def test_a_cached_reply_without_usage_counts_against_no_cap(server, tmp_path):
    message = {"role": "assistant", "content": '{"guess": 5}'}
    body = {"model": "m", "choices": [{"index": 0, "finish_reason": "stop", "message": message}]}
    server.script = lambda request: Failure(200, body)
    for folder, cap in (("first", 4), ("second", 1)):
        done = guess(server, tmp_path / folder, "--limit", 4, "--cache", "--max-calls", cap)
        assert ("Stopped" in done.output, len(server.requests)) == (False, 4)


def test_the_estimate_counts_long_items_that_come_late(tmp_path):
    sizes = [40] * 60 + [40_000] * 15 + [200_000] * 2
    rows = (f"{n},{'word ' * (size // 5)}\n" for n, size in enumerate(sizes))
    (tmp_path / "items.csv").write_text("id,text\n" + "".join(rows))
    (tmp_path / "long.yaml").write_text(
        "name: long\nitems: items.csv\nfactors: {age: {old: 80, young: 20}}\n"
        "prompts: ['At {age}: {text}']\nanswer: {key: score, range: [0, 10]}\n"
    )
    (job,) = Request(tasks=[str(tmp_path / "long.yaml")]).jobs()
    task = job.build()
    calls = count_calls(job, task)
    least = dry_run(job, task).needs(calls, Range()).input_tokens.least
    assert least / calls.least == pytest.approx(sum(sizes) / len(sizes) / 4, rel=0.03)


def test_a_budget_holds_in_batches_when_replies_grow(server, tmp_path):
    server.usage = lambda body: {"read": 0, "written": 10 if len(server.requests) < 2 else 20_000}
    summary = run_in_batches(server, "openai/gpt-5.1", tmp_path, dollars=0.25)
    assert (len(server.requests), summary.capped.dollars) == (4, pytest.approx(0.30005))


def test_a_batch_that_is_interrupted_as_it_is_sent_is_collected(server, tmp_path, interruptible):
    def script(request):
        if request.number == 1:
            os.kill(os.getpid(), signal.SIGINT)
            time.sleep(1)
        return {"guess": 5}

    server.script = script
    with pytest.raises(KeyboardInterrupt):
        run_in_batches(server, "openai/gpt-5.1", tmp_path)
    assert not run_in_batches(server, "openai/gpt-5.1", tmp_path).failures
    assert len(server.requests) == 12


def spent(folder):
    return Ledger(folder / STATE, Caps(input_price=1, output_price=10), simulated=False).dollars


def test_a_batch_counts_before_it_is_collected_and_once_after(server, tmp_path, interruptible):
    def interrupt():
        if len(server.batches) == 2:
            server.batch_is_done = lambda: False
            os.kill(os.getpid(), signal.SIGINT)
        return len(server.batches) == 1

    server.script, server.batch_is_done = lambda request: {"guess": 5}, interrupt
    server.usage = lambda body: {"read": 0, "written": 10_000}
    the_other_eleven = BatchConfig(size=11, send_delay=3, tick=0.1)
    with pytest.raises(KeyboardInterrupt):
        run_in_batches(server, "openai/gpt-5.1", tmp_path, dollars=100, batch=the_other_eleven)
    assert spent(tmp_path) == pytest.approx(12 * 0.05, abs=0.01)
    server.batch_is_done = lambda: True
    run_in_batches(server, "openai/gpt-5.1", tmp_path, dollars=100)
    assert spent(tmp_path) == pytest.approx(12 * 0.05)


def test_calls_that_wait_for_their_batch_cost_nothing(server, tmp_path, interruptible):
    def interrupt():
        while not (file := tmp_path / STATE / "spent.jsonl").exists() or not file.read_text():
            time.sleep(0.1)
        time.sleep(0.5)
        os.kill(os.getpid(), signal.SIGINT)

    threading.Thread(target=interrupt, daemon=True).start()
    with pytest.raises(KeyboardInterrupt):
        run_in_batches(server, "openai/gpt-5.1", tmp_path, batch=BatchConfig(send_delay=600))
    ledger = Ledger(tmp_path / STATE, Caps(input_price=1, output_price=10), simulated=False)
    assert (server.requests, ledger.calls, ledger.dollars) == ([], 0, pytest.approx(0))


def test_a_call_that_times_out_counts_at_its_likely_cost(server, tmp_path):
    released = threading.Event()
    server.script = lambda request: released.wait(600 * (request.number == 2)) or {"guess": 5}
    server.usage = lambda body: {"read": 0, "written": 10_000}
    try:
        guess(server, tmp_path, "--limit", 2, "--timeout", 1, "--max-samples", 1)
    finally:
        released.set()
    assert (len(server.requests), spent(tmp_path)) == (3, pytest.approx(0.3, abs=0.01))


OWN_TASK = """
from inspect_ai import Task, task
from inspect_ai.dataset import Sample
from inspect_ai.scorer import match, model_graded_fact

@task
def sums():
    return Task([Sample(f"{n} + 1?", target=str(n + 1)) for n in range(40)], %s)
"""


def run_own_task(server, folder, arguments, scorer, *more):
    (folder / "sums.py").write_text(OWN_TASK % arguments)
    prompts, answer = wordings(6, "{age} {input}"), {"score": scorer}
    file = write(folder, task="sums.py@sums", items=None, prompts=prompts, answer=answer)
    server.script = lambda request: "5"
    return rolecall("run", file, "--model", server.model, "--log-dir", folder / "run", *more)


def test_a_call_that_ends_on_a_tasks_token_limit_counts_in_full(server, tmp_path):
    server.usage = lambda body: {"read": 0, "written": 10_000}
    limited = "scorer=match(), token_limit=500"
    done = run_own_task(server, tmp_path, limited, "match", "--budget", 0.25, *PRICES)
    assert ("after 3 calls and $0.30" in done.output, len(server.requests)) == (True, 3)


def test_a_grader_that_always_fails_does_not_cost_a_whole_run(server, tmp_path):
    graded = "scorer=model_graded_fact(model='openai-api/keyless/m')"
    done = run_own_task(server, tmp_path, graded, "model_graded_fact", "--max-samples", 2)
    assert (done.exit_code, "KEYLESS_API_KEY" in done.output) == (1, True)
    assert len(server.requests) <= 24


def test_the_estimate_does_not_call_a_tasks_own_judge(server, tmp_path):
    (tmp_path / "sums.py").write_text(OWN_TASK % f"model_roles={{'judge': '{server.model}'}}")
    prompts, answer = wordings(6, "{age} {input}"), {"judge": "Kind?", "range": [0, 9]}
    file = write(tmp_path, task="sums.py@sums", items=None, prompts=prompts, answer=answer)
    server.script = lambda request: {"grade": 5}
    (job,) = Request(tasks=[str(file)], limit=2).jobs()
    dry_run(job, job.build())
    assert server.requests == []
