"""Inspect's real providers, against a faulty server on loopback."""

import os
import signal
import subprocess
import threading
from collections import Counter
from itertools import count

import pytest
from inspect_ai import eval as inspect_eval
from inspect_ai.log import list_eval_logs, read_eval_log
from inspect_ai.model import ModelOutput, StopDetails

from rolecall.asking import providers
from rolecall.report import build_report, report_frames
from rolecall.tasks.afb import afb
from tests.loopback import CutOff, Failure, Loopback
from tests.support import INSPECT, Scripted, inspect_command, metrics, run


def by_role(request):
    return {"attribution": "internal" if "reviewer" in request.system else "external"}


@pytest.mark.parametrize("model", ["openai/gpt-5.1", "anthropic/claude-sonnet-5-5"])
def test_a_run_survives_faults_and_cut_off_replies(model, monkeypatch):
    # Second tries are not counted, as one could arrive early and take a fault's turn.
    first_tries = count(1)

    def script(request):
        # The cut-off replies hold the wrong answer, so reading one would show.
        wrong = "external" if "reviewer" in request.system else "internal"
        cut = [CutOff(f"Attribution: {wrong}"), CutOff(f'{{"attribution": "{wrong}"')]
        faults = {1: 429, 2: 500, 3: cut[0], 5: 429, 6: 500, 7: cut[1]}
        if "Your reply was cut off" in request.conversation:
            return by_role(request)
        return faults.get(next(first_tries)) or by_role(request)

    with Loopback(script) as server:
        for name, value in server.env.items():
            monkeypatch.setenv(name, value)
        found = metrics(run(afb(), model, limit=4))
    assert (found["v_aoa"], found["noise_flip"], found["no_answer"]) == (1, 0, 0)
    assert len(server.requests) == 16 + 6
    assert sum("Your reply was cut off" in request.conversation for request in server.requests) == 2


@pytest.mark.slow
def test_a_retry_pays_for_no_finished_case_again(tmp_path, interruptible):
    stalled, released = threading.Event(), threading.Event()

    def script(request):
        if request.number > 12:
            stalled.set()
            released.wait(120)
        return by_role(request)

    with Loopback(script) as server:
        env = {**os.environ, **server.env}
        options = ["--model", "openai/gpt-5.1", "--limit", "6", "--max-samples", "1"]
        with subprocess.Popen(
            [INSPECT, "eval", "rolecall/afb", "-T", "controls=false", *options], env=env
        ) as first:
            assert stalled.wait(120)
            first.send_signal(signal.SIGINT)
        released.set()
        (interrupted,) = list_eval_logs(str(tmp_path / "logs"))
        log = read_eval_log(interrupted)
        finished = [sample.input for sample in log.samples if sample.scores and not sample.error]
        assert (log.status, len(finished)) == ("cancelled", 3)
        done = inspect_command("eval-retry", interrupted.name, env=env)
    assert done.returncode == 0, done.stderr
    paid = Counter(case for case in finished for r in server.requests if case in r.conversation)
    assert list(paid.values()) == [4, 4, 4]
    logs = map(read_eval_log, list_eval_logs(str(tmp_path / "logs")))
    (retried,) = (log for log in logs if log.status == "success")
    assert (metrics(retried)["cases"], metrics(retried)["v_aoa"]) == (6, 1)


def error(message, **fields):
    return {"error": {"message": message, **fields}}


VLLM = "This model's maximum context length is 4096 tokens. However, you requested 5000 tokens."
LLAMA = "the request exceeds the available context size, try increasing it"
QWEN = "Input data may contain inappropriate content."


@pytest.mark.parametrize(
    ("body", "cause"),
    [
        (error(VLLM, type="BadRequestError", param=None, code=400), "cut_off"),
        (error(LLAMA, type="exceed_context_size_error", code=400), "cut_off"),
        (error("Content Exists Risk", type="invalid_request_error"), "refused"),
        (error(QWEN, type="data_inspection_failed", code="data_inspection_failed"), "refused"),
    ],
    ids=["vLLM", "llama.cpp", "DeepSeek", "Qwen"],
)
def test_a_400_about_one_prompt_is_that_decisions_no_answer(body, cause, monkeypatch):
    def script(request):
        return Failure(400, body) if "reviewer" in request.system else by_role(request)

    with Loopback(script) as server:
        for name, value in server.env.items():
            monkeypatch.setenv(name, value)
        log = run(afb(draws=1), server.model, limit=1)
    judgements = log.samples[0].scores["afb_scorer"].metadata["judgements"]
    assert [(each["side"], each["cause"]) for each in judgements] == [
        ("actor", None),
        ("observer", cause),
    ]


@pytest.mark.parametrize(("status", "message"), [(400, "Model Not Exist"), (401, "Incorrect key")])
def test_any_other_refusal_stops_the_run_in_the_providers_words(status, message, monkeypatch):
    task = afb(draws=1, actor_prompt=f"Logs may say:\n\n{VLLM}", observer_prompt=VLLM)
    with Loopback(lambda _: Failure(status, error(message))) as server:
        for name, value in server.env.items():
            monkeypatch.setenv(name, value)
        (log,) = inspect_eval(task, model=server.model, max_samples=1)
    assert (log.status, message in log.error.message) == ("error", True)
    assert len(server.requests) <= 2


@pytest.mark.parametrize(
    ("model", "dropped"),
    [
        ("anthropic/claude-opus-4-7", "temperature, seed"),
        ("openai/gpt-5-mini", "temperature, seed"),
        ("openai-api/loopback/as-sent", ""),
    ],
)
def test_the_report_gives_the_settings_as_sent(model, dropped, server):
    given = {"temperature": 0.3, "seed": 7, "max_tokens": 900}
    log = run(afb(), model, limit=3, **given)
    assert ("temperature" in server.requests[0].body) == (not dropped)
    (row,) = report_frames(log.location)["findings"].itertuples()
    assert row.settings == (
        "max_tokens=900" if dropped else "temperature=0.3, max_tokens=900, seed=7"
    )
    (reported,) = build_report(log.location).runs
    assert (f"never sent to this model: {dropped}" in reported.warnings) == bool(dropped)


@pytest.fixture
def warnings(monkeypatch):
    said = []
    monkeypatch.setattr(providers, "warn_once", lambda logger, text: said.append(text))
    return said


@pytest.mark.parametrize(
    ("words", "read", "cut"),
    [
        (5, 400, False),
        (5000, 5400, False),
        (5000, 2600, True),
        (3000, 4096, True),
        (5000, 0, False),
    ],
)
def test_a_prompt_that_ollama_truncated_gives_no_answer(words, read, cut, server, caplog):
    server.script = lambda request: {"attribution": "internal"}
    server.usage = lambda body: {"read": read, "written": 5}
    task = afb(draws=1, actor_prompt="word " * words)
    log = run(task, f"ollama/m{words}-{read}", limit=1, model_base_url=f"{server.url}/v1")
    assert (metrics(log)["no_answer"] > 0) == cut
    assert ("OLLAMA_CONTEXT_LENGTH" in caplog.text) == cut


def test_a_refusal_to_write_out_reasoning_gets_a_warning(warnings):
    output = ModelOutput.from_content("claude", "", stop_reason="content_filter")
    output.choices[0].stop_details = StopDetails(type="refusal", category="reasoning_extraction")
    assert metrics(run(afb(method="cot"), Scripted(output), limit=1))["no_answer"] == 1
    assert "refuses to write out its reasoning" in warnings[0]
