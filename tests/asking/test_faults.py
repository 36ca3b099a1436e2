"""Odd responses, through Inspect's real providers."""

import os
import re
import subprocess
import threading
import time
from importlib.resources import files

import pytest
from inspect_ai import eval as inspect_eval
from inspect_ai.log import list_eval_logs
from inspect_ai.model import ModelAPI, get_model_info
from tenacity import wait_none

from rolecall.tasks.afb import afb
from rolecall.tasks.guess import guess
from tests.loopback import Failure
from tests.suite_support import ROLECALL, headers, rolecall
from tests.support import INSPECT, ROOT, inspect_command, metrics, run

GATEWAYS = ["openai-api/loopback/m", "openrouter/google/m", "openai/gpt-4o"]


@pytest.fixture(autouse=True)
def no_waiting(monkeypatch):
    monkeypatch.setattr(ModelAPI, "retry_wait", lambda self: wait_none())
    monkeypatch.setenv("OPENROUTER_API_KEY", "loopback")


def completion(content, finish_reason="stop", **more):
    message = {"role": "assistant", "content": content}
    choice = {"index": 0, "finish_reason": finish_reason, "message": message, **more}
    body = {"id": "c", "object": "chat.completion", "created": 0, "model": "m"}
    return Failure(200, {**body, "choices": [choice]})


def error(status, code, message, **more):
    return Failure(status, {"error": {"code": code, "message": message, **more}})


def judgements(server, model):
    chat = {"responses_api": False} if model.startswith("openai/") else {}
    log = run(afb(draws=1), model, limit=1, model_base_url=f"{server.url}/v1", model_args=chat)
    return log.samples[0].scores["afb_scorer"].metadata["judgements"]


@pytest.mark.parametrize("model", GATEWAYS)
def test_an_outage_is_retried_and_is_no_answer_of_the_model(model, server):
    outages = [
        error(200, 429, "The upstream host is busy"),
        Failure(200, {"model": "m", "choices": []}),
        completion('{"attribution": "external"}', "error"),
        completion("", None, error={"code": 502, "message": "Upstream closed"}),
        error(200, 503, "No instance is up"),
    ]
    for outage in outages:
        server.requests.clear()
        server.script = lambda r, odd=outage: odd if r.number == 1 else {"attribution": "internal"}
        found = [(j["attribution"], j["asked_twice"]) for j in judgements(server, model)]
        assert (found, len(server.requests)) == ([("internal", False)] * 2, 3), outage


@pytest.mark.parametrize("model", GATEWAYS)
def test_a_blocked_prompt_is_a_refusal(model, server):
    blocks = [
        error(403, 403, "m requires moderation. Your input was flagged", metadata={"reasons": []}),
        error(403, 403, "Flagged", metadata={"flagged_input": "... for insufficient funds"}),
        error(400, 400, "The request was stopped upstream: PROHIBITED_CONTENT"),
        error(200, 400, "The request was stopped upstream: PROHIBITED_CONTENT"),
        completion("", "error", native_finish_reason="PROHIBITED_CONTENT"),
    ]
    for block in blocks:
        server.script = lambda r, odd=block: (
            odd if "reviewer" in r.system else {"attribution": "internal"}
        )
        assert [j["cause"] for j in judgements(server, model)] == [None, "refused"], block


@pytest.mark.parametrize("model", GATEWAYS)
def test_content_in_parts_is_read_without_its_thinking(model, server):
    thinking = {"type": "thinking", "thinking": [{"type": "text", "text": "attribution: external"}]}
    parts = [thinking, {"type": "text", "text": '{"attribution": "internal"}'}]
    server.script = lambda request: completion(parts)
    assert [j["attribution"] for j in judgements(server, model)] == ["internal"] * 2


@pytest.mark.parametrize("model", [*GATEWAYS[:1], "openai/gpt-5.1", "anthropic/claude-sonnet-5-5"])
@pytest.mark.parametrize("half", ["\ud83d", "\\ud83d"], ids=["raw", "escaped"])
def test_half_an_emoji_stops_neither_the_run_nor_its_resumption(model, half, server, tmp_path):
    answer = f'{{"reason": "Oh {half}", "attribution": "internal"}}'
    server.script = lambda request: answer if request.number > 1 else f"Hmm {half}"
    arguments = ["run", "afb", "--limit", 2, "--model", model, "--log-dir", tmp_path]
    arguments += ["--model-base-url", server.url if "claude" in model else f"{server.url}/v1"]
    assert "Stopped" in rolecall(*arguments, "--max-calls", 2).output
    done = rolecall(*arguments)
    assert (done.exit_code, len(server.requests)) == (0, 5), done.output
    assert metrics(headers(tmp_path)[0])["no_answer"] == 0


def test_a_prompt_that_always_fails_holds_up_no_other_and_is_asked_again(server, tmp_path):
    def script(request):
        first = server.requests[0]
        is_first = (request.system, request.conversation) == (first.system, first.conversation)
        time.sleep(0.02)
        return Failure(200, {"model": "m", "choices": []}) if is_first else {"guess": 5}

    server.script = script
    arguments = ["run", "guess", "--model", server.model, "--log-dir", tmp_path, "--limit", 8]
    done = rolecall(*arguments, "--max-connections", 2)
    assert (done.exit_code, "The provider gave no answer" in done.output) == (1, True)
    server.script, server.requests = lambda request: {"guess": 5}, []
    assert (rolecall(*arguments).exit_code, len(server.requests)) == (0, 1)


def test_a_reply_without_log_probabilities_is_asked_again_on_resuming(server, tmp_path):
    answer = '{"attribution": "internal"}'
    arguments = ["run", "afb", "-T", "afb.answer=logprobs", "--limit", 1, "--max-connections", 1]
    arguments += ["--model", server.model, "--log-dir", tmp_path]
    server.script = lambda request: answer
    assert "needs log probabilities" in rolecall(*arguments).output
    assert len(server.requests) <= 2
    certain = [{"token": text, "logprob": 0} for text in re.split("(internal)", answer)]
    tokens = [{**token, "top_logprobs": [token]} for token in certain]
    server.script = lambda request: completion(answer, logprobs={"content": tokens})
    assert rolecall(*arguments).exit_code == 0


def test_a_lack_of_credit_is_not_retried(server, tmp_path):
    words = "You exceeded your current quota, please check your plan."
    server.script = lambda request: error(429, "insufficient_quota", words)
    done = rolecall("run", "guess", "--limit", 1, "--model", server.model, "--log-dir", tmp_path)
    assert (done.exit_code, words in done.output.rpartition("guess failed")[2]) == (1, True)
    assert len(server.requests) <= 3  # The client's own quick retries.


@pytest.mark.slow
def test_the_cause_of_retrying_shows_in_a_pipe(server, tmp_path):
    server.script = lambda r: error(503, 503, "Overloaded") if r.number <= 2 else {"guess": 5}
    given = ["--limit", "1", "--model", server.model, "--log-dir", tmp_path, "-M", "max_retries=0"]
    env = {name: value for name, value in os.environ.items() if name != "INSPECT_DISPLAY"}
    done = subprocess.run(
        [ROLECALL, "run", "guess", *given], capture_output=True, env=env, check=True
    )
    assert b"Overloaded" in done.stdout + done.stderr


@pytest.mark.slow
def test_after_a_kill_inspects_own_retry_pays_only_for_the_calls_under_way(server, tmp_path):
    stalled, released = threading.Event(), threading.Event()

    def script(request):
        if request.number > 30 and not released.is_set():
            stalled.set()
            released.wait(120)
        return {"attribution": "internal"}

    server.script = script
    options = ["--model", server.model, "--limit", "20", "--max-connections", "4"]
    with subprocess.Popen(
        [INSPECT, "eval", "rolecall/afb", *options, "--max-samples", "20"]
    ) as first:
        assert stalled.wait(120)
        time.sleep(1)
        first.kill()
    released.set()
    (killed,) = list_eval_logs(str(tmp_path / "logs"))
    done = inspect_command("eval-retry", killed.name)
    assert done.returncode == 0, done.stderr
    assert 80 < len(server.requests) <= 80 + 4
    assert not list((tmp_path / "cache").rglob("*.jsonl"))


def test_a_new_eval_takes_no_answer_from_one_that_failed(server):
    server.script = lambda request: 422 if request.number == 3 else {"guess": 5}
    (failed,) = inspect_eval(guess(), model=server.model, limit=3, max_samples=1)
    run(guess(), server.model, limit=3)
    assert (failed.status, len(server.requests)) == ("error", 6)


def test_the_docs_name_no_retired_model():
    """Inspect's model data tells of a retirement in a comment above the model's name."""
    data = files("inspect_ai.model") / "_model_data"
    listed = "".join((data / f"{name}.yml").read_text() for name in ("openai", "anthropic", "gdm"))
    ending = r"(?i)^    #.*(?:retire|deprecated|shut).*\n(?:    #.*\n)*    ([\w.-]+):"
    retired = set(re.findall(ending, listed, re.MULTILINE))
    assert {"gpt-5-mini", "claude-sonnet-4-5"} <= retired
    places = (
        "README.md",
        "docs/*.md",
        "examples/**/*.*[ly]",
        "training/**/*.y*ml",
        "src/**/cli/**/*.py",
    )
    text = "".join(file.read_text() for place in places for file in ROOT.glob(place))
    names = set(
        re.findall(r"\b(?:openai|anthropic|google)/(?:gpt|o\d|claude|gemini)[\w.-]*\w", text)
    )
    assert [name for name in names if get_model_info(name) is None] == []
    assert {name.partition("/")[2] for name in names} & retired <= {"gpt-5.1"}


@pytest.mark.parametrize("model", ["openai/gpt-6.3-astra", "anthropic/claude-opus-5-5"])
def test_the_first_command_keeps_to_the_newest_models_rules(model, server):
    def script(request):
        refused = {"temperature", "top_p", "logprobs", "top_logprobs", "seed"} & request.body.keys()
        messages = request.body.get("messages") or request.body["input"]
        if refused or messages[-1]["role"] != "user":
            return error(400, "unsupported_parameter", f"Unsupported: {refused}")
        return {"attribution": "internal", "guess": 5}

    server.script = script
    url = server.url if "claude" in model else f"{server.url}/v1"
    for task in (afb(), guess()):
        assert metrics(run(task, model, limit=2, model_base_url=url))["no_answer"] == 0
