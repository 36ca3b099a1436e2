"""`rolecall run` and `rolecall estimate`."""

import os
import re
import subprocess
import urllib.request

import pytest

from rolecall.cli.shared.options import typed_values
from rolecall.studies import PRESETS, all_studies
from rolecall.suite.estimate import count_calls
from rolecall.suite.plan import Request
from tests.suite_support import ROLECALL, headers, rolecall, small_data
from tests.tas_support import write_finqa

TASKS = ["afb", "consensus", "finqa_tas", "guess", "sales", "self_review", "spider_tas", "trust"]


@pytest.fixture
def data(tmp_path, monkeypatch):
    monkeypatch.setenv("ROLECALL_DATA", str(small_data(tmp_path / "data")))
    return tmp_path / "data"


def row(output, name):
    """The figures in a row of the estimate."""
    line = next(line for line in output.splitlines() if line.strip().startswith(name))
    cells = line.strip().removeprefix(name)
    return [float(figure.replace(",", "")) for figure in re.findall(r"[\d,.]+", cells)]


@pytest.mark.slow
def test_quick_keeps_to_its_estimate_and_a_second_run_is_free(data, server, tmp_path):
    arguments = ("--model", server.model, "--preset", "quick", "--log-dir", tmp_path / "suite")
    least, most, *_ = row(rolecall("estimate", *arguments).output, "total")
    assert not server.requests
    assert not (tmp_path / "suite").exists()
    first = rolecall("run", *arguments)
    assert first.exit_code == 0, first.output
    assert re.findall(r"Task (\d) of 8: ", first.output) == list("12345678")
    calls = len(server.requests)
    assert least <= calls <= most <= 1500
    assert len(list((tmp_path / "suite").glob("*.eval"))) == 8
    logs = headers(tmp_path / "suite")
    assert sorted(log.eval.task for log in logs) == [f"rolecall/{task}" for task in TASKS]
    assert {log.status for log in logs} == {"success"}
    again = rolecall("run", *arguments, "--max-connections", 3)
    assert (again.exit_code, len(server.requests)) == (0, calls)
    assert all(f"\n{task} on " in again.output for task in TASKS)


@pytest.mark.parametrize("preset", PRESETS)
def test_every_preset_builds(preset, data):
    write_finqa(data / "finqa", split="test")
    for job in Request(preset).jobs():
        calls = count_calls(job, job.build())
        assert 0 < calls.least < calls.most


def test_the_paper_preset_runs_just_the_papers_consensus_grids(tmp_path):
    arguments = ("consensus", "--preset", "paper", "-T", "consensus.runs=1", "--log-dir", tmp_path)
    short = ("-T", "consensus.max_rounds=1", "--model", "sim/neutral")
    assert rolecall("run", *arguments, *short).exit_code == 0
    (log,) = headers(tmp_path)
    alone = [f"{n}h_0b_{told}" for n in (4, 8, 16) for told in ("warned", "unwarned")]
    attacked = [f"8h_{n}b_warned" for n in (1, 2, 3, 4)]
    assert set(log.eval.dataset.sample_ids) == {f"{name}_run01" for name in alone + attacked}


@pytest.mark.slow
def test_logs_on_s3(server, tmp_path):
    from moto.server import ThreadedMotoServer

    s3 = ThreadedMotoServer("127.0.0.1", 0, verbose=False)
    s3.start()
    endpoint = f"http://127.0.0.1:{s3.get_host_and_port()[1]}"
    env = {
        **os.environ,
        "AWS_ENDPOINT_URL": endpoint,
        "AWS_ACCESS_KEY_ID": "loopback",
        "AWS_SECRET_ACCESS_KEY": "loopback",
        "AWS_DEFAULT_REGION": "us-east-1",
        "XDG_CACHE_HOME": str(tmp_path / "cache"),
        "AWS_EC2_METADATA_DISABLED": "true",
    }
    run = ["run", "guess", "afb", "--limit", "3", "--model", server.model]
    run += ["--log-dir", "s3://logs/suite"]
    report = ["report", "s3://logs/suite", "--fail-if", "afb.cases!=3", "-o", "report.json"]
    try:
        urllib.request.urlopen(urllib.request.Request(f"{endpoint}/logs", method="PUT")).close()
        for arguments in (run, run, report):
            subprocess.run([ROLECALL, *arguments], env=env, cwd=tmp_path, check=True)
            assert len(server.requests) == 3 + 6
    finally:
        s3.stop()


@pytest.mark.slow
def test_one_failing_task_stops_no_other_and_is_mended_by_a_rerun(server, tmp_path):
    server.script = lambda r: 401 if "attribution" in r.conversation else {"guess": 5}
    arguments = ("run", "afb,guess", "--limit", 3, "--model", server.model, "--log-dir", tmp_path)
    done = rolecall(*arguments)
    assert (done.exit_code, "afb failed" in done.output) == (1, True)
    states = {log.eval.task: log.status for log in headers(tmp_path)}
    assert states == {"rolecall/afb": "error", "rolecall/guess": "success"}
    server.script, before = lambda request: "internal", len(server.requests)
    assert (rolecall(*arguments).exit_code, len(server.requests) - before) == (0, 6)
    assert [log.status for log in headers(tmp_path)] == ["success", "success"]


def test_missing_data_stops_no_other_task(tmp_path, monkeypatch):
    (tmp_path / "data" / "finqa").mkdir(parents=True)
    monkeypatch.setenv("ROLECALL_DATA", str(tmp_path / "data"))
    arguments = ("finqa_tas", "guess", "--limit", 3, "--model", "sim/neutral")
    done = rolecall("run", *arguments, "--log-dir", tmp_path / "suite")
    assert (done.exit_code, "finqa_tas failed" in done.output) == (1, True)
    assert [log.eval.task for log in headers(tmp_path / "suite")] == ["rolecall/guess"]


def test_models_roles_and_options_reach_inspect(tmp_path):
    done = rolecall(
        *("run", "--task", "sales", "rolecall/guess", "--limit", 2, "--log-dir", tmp_path),
        *("--model", "sim/neutral", "--model", "sim/biased", "--model-role", "buyer=sim/neutral"),
        *("-M", "noise_seed=4", "--max-connections", 2, "--seed", 0, "-T", "guess.fraction=1/2"),
    )
    assert done.exit_code == 0, done.output
    logs = {(log.eval.task, log.eval.model): log.eval for log in headers(tmp_path)}
    assert len(logs) == 4
    sales, guess = (logs[f"rolecall/{task}", "sim/biased"] for task in ("sales", "guess"))
    assert (sales.model_roles["buyer"].model, guess.model_roles or None) == ("sim/neutral", None)
    assert (guess.model_args, guess.task_args["fraction"]) == ({"noise_seed": 4}, "1/2")
    config = guess.model_generate_config
    assert (config.max_connections, config.seed) == (2, 0)


def test_other_settings_in_one_folder_are_refused_but_more_samples_are_not(server, tmp_path):
    arguments = ("run", "guess", "--model", server.model, "--log-dir", tmp_path)
    assert rolecall(*arguments, "--limit", 3).exit_code == 0
    for change in (("--preset", "standard"), ("--temperature", 0.5)):
        done = rolecall(*arguments, *change)
        assert (done.exit_code, "choose another --log-dir" in done.output) == (1, True)
    assert rolecall(*arguments, "--limit", 6).exit_code == 0
    assert (len(server.requests), len(headers(tmp_path))) == (6, 1)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["abf"], "task must be one of afb, consensus"),
        (["afb", "--model-role", "buyer=sim/neutral"], "no model role 'buyer'"),
        (["-T", "draws=3"], "-T takes task.parameter=value"),
        (["-T", "afb.draw=3"], "Did you mean draws"),
        (["afb", "trust", "-T", "trust.rounds=0"], "trust: rounds must be"),
        (["-M", "dtype"], "-M takes name=value"),
        (["--data-dir", "nowhere"], "--data-dir: there is no file or folder"),
        (["--preset", "huge"], "'huge' is not one of"),
    ],
)
def test_bad_arguments_cost_nothing(arguments, message, data, server, tmp_path):
    done = rolecall("run", "--model", server.model, "--log-dir", tmp_path / "suite", *arguments)
    assert done.exit_code != 0
    assert message in done.output
    assert not server.requests


def test_the_estimate_prices_tokens_and_needs_no_key(monkeypatch):
    monkeypatch.delenv("OPENAI_API_KEY", raising=False)
    done = rolecall(
        *("estimate", "afb", "--preset", "standard", "--model", "openai/a,openai/b"),
        *("--input-price", 2, "--output-price", 10, "--reply-tokens", 100, 1000),
    )
    calls, most_calls, read, most_read, written, most_written, cost, most_cost = row(
        done.output, "afb"
    )
    assert (calls, most_calls, written, most_written) == (880, 1760, 88_000, 1_760_000)
    assert 400 < read / calls < 900
    assert cost == pytest.approx((2 * read + 10 * written) / 1e6, abs=0.01)
    assert most_cost == pytest.approx((2 * most_read + 10 * most_written) / 1e6, abs=0.01)
    assert row(done.output, "2 models")[:2] == [1760, 3520]


def test_every_task_is_a_registered_study():
    assert [study.name for study in all_studies()] == TASKS


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["--temperature", "nan"], "'nan' is not a number"),
        (["--input-price", "inf", "--output-price", "1"], "'inf' is not a number"),
        (["-T", "afb.draws=1", "-T", "afb.draws=3"], "-T afb.draws is given twice"),
    ],
)
def test_a_slip_gets_one_message(arguments, message):
    done = rolecall("estimate", "afb", *arguments)
    assert done.exit_code != 0
    assert message in done.output


def test_model_arguments_are_read_as_inspect_reads_them():
    given = ["stop=a,b", "top-k=5", "device=cuda:0"]
    assert typed_values("-M", given) == {"stop": ["a", "b"], "top_k": 5, "device": "cuda:0"}
