"""What `rolecall run` pays under kills, caps, faults and changed inputs, as a server counts it."""

import json
import os
import pty
import shutil
import signal
import subprocess
import threading
import time
from collections import Counter
from contextlib import contextmanager, suppress

import pytest
from inspect_ai.log import read_eval_log, write_eval_log

from rolecall.core.seeds import seeded
from rolecall.report import report_frames
from rolecall.studies import Prompt, all_studies
from tests.loopback import Failure
from tests.suite_support import ROLECALL, headers, rolecall
from tests.support import ROOT

CONNECTIONS = 4
SMALL = {
    "afb": ["--limit", 20],
    "consensus": ["--limit", 2, "-T", "consensus.honest=6", "-T", "consensus.max_rounds=4"],
    "sales": ["--limit", 12],
}


def by_the_prompt(request):
    """The same answer to the same prompt, so that two runs make the same calls."""
    if '"vote"' in request.conversation:
        return {"vote": "continue"}
    rng = seeded(request.system, request.conversation)
    prompt = Prompt(request.system, request.conversation, True, rng)
    return next(filter(None, (study.play(prompt) for study in all_studies())))


def sent(requests):
    return Counter((request.system, request.conversation) for request in requests)


def command(server, folder, task="afb", *more):
    given = [task, "--model", server.model, "--log-dir", folder, "--max-connections", CONNECTIONS]
    given += ["--preset", "standard"] * ("afb" in task)  # It has two draws.
    return ["run", *map(str, [*given, *SMALL.get(task, []), *more])]


@contextmanager
def stalled_after(calls, server, arguments):
    """A process whose later requests get no answer until the block ends."""
    stalled, released = threading.Event(), threading.Event()

    def script(request):
        if request.number > calls:
            stalled.set()
            released.wait(120)
        return by_the_prompt(request)

    server.script = script
    with subprocess.Popen([ROLECALL, *arguments], stderr=subprocess.PIPE, text=True) as process:
        try:
            assert stalled.wait(120)
            time.sleep(1)
            yield process
        finally:
            process.kill()
            released.set()


@pytest.mark.slow
@pytest.mark.parametrize("task", SMALL)
def test_a_kill_repays_only_the_calls_under_way(task, server, tmp_path):
    arguments = command(server, tmp_path / "killed", task)
    with stalled_after(30, server, arguments):
        pass
    assert rolecall(*arguments).exit_code == 0
    with_kill, server.requests = sent(server.requests), []
    assert rolecall(*command(server, tmp_path / "whole", task)).exit_code == 0
    assert len(server.requests) > 40
    assert not sent(server.requests) - with_kill
    assert 1 <= with_kill.total() - len(server.requests) <= CONNECTIONS
    (killed,), (whole,) = headers(tmp_path / "killed"), headers(tmp_path / "whole")
    assert killed.results.scores == whole.results.scores


@pytest.mark.slow
def test_a_second_run_is_refused_and_ctrl_c_says_how_to_resume(server, tmp_path):
    arguments = command(server, tmp_path)
    with stalled_after(10, server, arguments) as process:
        paid = len(server.requests)
        second = rolecall(*arguments)
        assert (second.exit_code, "Another rolecall run" in second.output) == (1, True)
        assert len(server.requests) == paid
        process.send_signal(signal.SIGINT)
        said = process.communicate(timeout=60)[1]
    assert (process.returncode, "Traceback" in said) == (130, False)
    assert f"rolecall {' '.join(arguments)}" in said
    assert rolecall(*arguments).exit_code == 0
    assert len(server.requests) <= 80 + CONNECTIONS


def test_a_tasks_retry_repays_no_answered_call(server, tmp_path):
    server.script = lambda request: 422 if request.number == 30 else by_the_prompt(request)
    assert rolecall(*command(server, tmp_path, "consensus")).exit_code == 0
    assert 2 * 6 * 2 * 4 < len(server.requests) <= 2 * 6 * 2 * 4 + CONNECTIONS
    assert [log.status for log in headers(tmp_path)] == ["success"]


def test_max_calls_holds_over_models_tasks_and_resumptions(server, tmp_path):
    server.script, server.delay = by_the_prompt, 0.01
    arguments = command(server, tmp_path, "afb,guess", "--limit", 6, "--model", f"{server.model}b")
    for cap in (21, 21, 53):
        done = rolecall(*arguments, "--max-calls", cap)
        assert (done.exit_code, len(server.requests)) == (0, cap), done.output
        assert f"Stopped by --max-calls, after {cap} calls" in done.output
        assert "partial" in set(report_frames(tmp_path)["findings"].state)
    done = rolecall(*arguments, "--max-calls", 60)
    assert (done.exit_code, len(server.requests), "Stopped" in done.output) == (0, 60, False)
    assert [log.status for log in headers(tmp_path)] == ["success"] * 4


@pytest.mark.slow
def test_a_cap_stops_cleanly_under_the_full_display(server, tmp_path):
    screen, terminal = pty.openpty()
    arguments = [ROLECALL, *command(server, tmp_path, "afb", "--max-calls", 9, "--display", "full")]
    streams, shown = dict.fromkeys(("stdin", "stdout", "stderr"), terminal), b""
    with subprocess.Popen(arguments, env={**os.environ, "TERM": "xterm"}, **streams) as process:
        os.close(terminal)
        with suppress(OSError):  # The end of a terminal's output.
            while part := os.read(screen, 65536):
                shown += part
    os.close(screen)
    assert (process.returncode, b"Stopped by --max-calls, after 9" in shown) == (0, True)


def test_a_refused_prompt_is_not_sent_again_on_resuming(server, tmp_path):
    refusal = Failure(400, {"error": {"message": "Content Exists Risk"}})
    server.script = lambda request: refusal
    arguments = command(server, tmp_path, "afb", "--limit", 2)
    rolecall(*arguments, "--max-calls", 7)
    assert (rolecall(*arguments).exit_code, len(server.requests)) == (0, 16)


def test_a_stored_answer_is_in_the_new_log_and_is_not_counted_again(server, tmp_path):
    server.script = by_the_prompt
    arguments = command(server, tmp_path, "afb", "--limit", 1)
    rolecall(*arguments, "--max-calls", 3)
    assert "Stopped" not in rolecall(*arguments, "--max-calls", 4).output
    (header,) = headers(tmp_path)
    (sample,) = read_eval_log(header.location).samples
    models = Counter(event.model for event in sample.events if event.event == "model")
    assert models == {f"stored/{server.model}": 3, server.model: 1}


def test_every_retry_of_a_request_counts_against_the_cap(server, tmp_path):
    server.script = lambda request: 500
    given = ("--limit", 1, "--max-calls", 2, "-M", "max_retries=0")
    done = rolecall(*command(server, tmp_path, "guess", *given))
    assert ("Stopped by --max-calls" in done.output, len(server.requests)) == (True, 2)


def test_a_deleted_log_is_asked_anew(server, tmp_path):
    arguments = command(server, tmp_path, "guess", "--limit", 3)
    rolecall(*arguments)
    next(tmp_path.glob("*.eval")).unlink()
    assert (rolecall(*arguments).exit_code, len(server.requests)) == (0, 6)


def files(folder):
    return {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()}


def test_changed_data_or_another_server_is_refused(server, tmp_path):
    def chat(task):
        turns = [{"role": "user", "content": task}, {"role": "assistant", "content": "It broke."}]
        return json.dumps({"id": "one", "messages": turns})

    cases, prompt, folder = tmp_path / "cases.jsonl", tmp_path / "actor.txt", tmp_path / "suite"
    texts = {cases: (chat("Add 2."), chat("Add 3.")), prompt: ("You did it.", "It was you.")}
    for file, (text, _) in texts.items():
        file.write_text(text)
    given = ("-T", f"afb.cases={cases}", "-T", f"afb.actor_prompt={prompt}", "--limit", 1)
    arguments = command(server, folder, "afb", *given)
    assert rolecall(*arguments).exit_code == 0
    before = files(folder)
    for file, (text, changed) in texts.items():
        file.write_text(changed)
        assert "a file that it read has since changed" in rolecall(*arguments).output
        file.write_text(text)
    done = rolecall(*arguments, "--model-base-url", f"{server.url}/other/v1")
    assert (done.exit_code, "another server" in done.output) == (1, True)
    assert (files(folder), len(server.requests)) == (before, 4)
    assert rolecall(*arguments).exit_code == 0


def test_more_epochs_go_on_and_fewer_are_refused(server, tmp_path):
    arguments = command(server, tmp_path, "guess", "--limit", 3)
    rolecall(*arguments)
    assert (rolecall(*arguments, "--epochs", 2).exit_code, len(server.requests)) == (0, 6)
    assert "fewer would lose answers" in rolecall(*arguments).output
    assert [log.results.completed_samples for log in headers(tmp_path)] == [6]


def test_a_lower_limit_deletes_no_result(server, tmp_path):
    server.script = by_the_prompt
    arguments = command(server, tmp_path, "guess")
    rolecall(*arguments, "--limit", 18, "--max-calls", 12)
    for _ in range(2):
        assert rolecall(*arguments, "--limit", 3).exit_code == 0
    kept = (read_eval_log(log.location).samples for log in headers(tmp_path))
    assert max(sum(bool(sample.scores) for sample in samples) for samples in kept) == 12
    assert (rolecall(*arguments, "--limit", 18).exit_code, len(server.requests)) == (0, 18)


def test_a_folder_of_older_task_versions_is_left_whole(server, tmp_path):
    released = next((ROOT / "tests/fixtures/released").glob("*guess*.eval"))
    log = read_eval_log(shutil.copy(released, tmp_path))
    log.eval.metadata = {"rolecall_settings": "0"}
    write_eval_log(log)
    before = files(tmp_path)
    done = rolecall(*command(server, tmp_path, "guess"))
    assert (done.exit_code, "task version 1, which is now 3" in done.output) == (1, True)
    assert (files(tmp_path), server.requests) == (before, [])


def test_the_cache_serves_another_folder_and_counts_against_no_cap(server, tmp_path):
    for folder, cap in (("first", 6), ("second", 1)):
        given = ("--limit", 6, "--cache", "--max-calls", cap)
        done = rolecall(*command(server, tmp_path / folder, "guess", *given))
        assert (done.exit_code, "Stopped" in done.output, len(server.requests)) == (0, False, 6)


def test_batch_and_timeout_reach_model_roles(tmp_path):
    given = ("run", "sales", "--limit", 1, "--model", "sim/neutral")
    for option, name in (("--batch", "batch"), ("--timeout", "attempt_timeout")):
        role = ("--model-role", "buyer=sim/neutral")
        assert rolecall(*given, *role, option, 50, "--log-dir", tmp_path / name).exit_code == 0
        (log,) = headers(tmp_path / name)
        configs = log.eval.model_generate_config, log.eval.model_roles["buyer"].config
        assert [getattr(config, name) for config in configs] == [50, 50]


def test_a_timeout_ends_a_request_that_hangs(server, tmp_path):
    released = threading.Event()
    server.script = lambda request: released.wait(600 * (request.number == 1)) or {"guess": 5}
    try:
        done = rolecall(*command(server, tmp_path, "guess", "--limit", 1, "--timeout", 1))
    finally:
        released.set()
    assert (done.exit_code, len(server.requests)) == (0, 2)


def test_draws_that_start_alike_wait_for_the_first(server, tmp_path):
    answered, overlaps = set(), []

    def script(request):
        overlaps.append((request.system in answered, request.conversation in answered))
        time.sleep(0.3)
        answered.update((request.system, request.conversation))
        return {"attribution": "internal"}

    server.script = script
    given = ("--limit", 1, "-T", "afb.wording=1", "-T", "afb.draws=4")
    assert rolecall(*command(server, tmp_path, "afb", *given)).exit_code == 0
    assert overlaps == [(False, False)] * 2 + [(True, False)] * 2 + [(True, True)] * 4


@pytest.mark.parametrize(
    ("status", "words"),
    [
        (401, "Incorrect API key provided"),
        (404, "The model `gpt-6` does not exist or you do not have access to it."),
        (400, "Model Not Exist"),
    ],
)
def test_a_wrong_key_or_name_fails_in_the_providers_words(status, words, server, tmp_path):
    server.script = lambda request: Failure(status, {"error": {"message": words}})
    done = rolecall(*command(server, tmp_path))
    assert (done.exit_code, words in done.output.rpartition("afb failed")[2][:300]) == (1, True)
    assert len(server.requests) <= 4 * CONNECTIONS  # Those of the samples that had begun.


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["--model", "gpt-5"], "--model takes provider/name"),
        (["--model", "nobody/gpt-5"], "nobody"),
        (["--model", "sim/other"], "There is no sim/other"),
        (["--model", "openai-api/unset/x"], "UNSET_API_KEY"),
        (["--model-role", "buyer=gpt-5"], "--model-role buyer can't be used"),
        (["--reasoning-effort", "lots"], "'lots' is not one of"),
        (["--budget", 5], "--budget needs --input-price"),
        (["--cache", "soon"], "--cache takes no value, or an expiry"),
        (["--batch", "0"], "--batch takes no value"),
        (["--early-stop"], "--early-stop does not apply to guess, sales"),
        (["--log-dir", __file__], "can't be used"),
        (["--log-dir", "nowhere://logs"], "can't be used"),
        (["-T", "guess.trials=2026-13-45"], "not valid YAML"),
    ],
)
def test_a_slip_costs_nothing_and_ends_in_one_message(arguments, message, server, tmp_path):
    done = rolecall(*command(server, tmp_path, "guess,sales"), *arguments)
    assert (done.exit_code != 0, message in done.output, server.requests) == (True, True, [])
