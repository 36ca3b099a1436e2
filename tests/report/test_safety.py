"""The report destroys no file, shows no credential, and names what went wrong in a run."""

import pytest

from rolecall.core.outputs import is_our_output
from rolecall.report import build_report, report_frames
from rolecall.tasks.afb import afb
from rolecall.tasks.consensus import consensus
from tests.loopback import CutOff
from tests.suite_support import rolecall
from tests.support import FIXTURES, Scripted, run

LOG = FIXTURES / "released" / "guess.eval"
SUMS = [FIXTURES / "released_0.2.0" / "logs" / f"{name}.eval" for name in ("sums", "sums_reflect")]
KEY = "sk-proj-" + "a1B2c3D4e5" * 4


@pytest.mark.parametrize(
    ("command", "suffix"),
    [
        *((["report", LOG], suffix) for suffix in ("html", "csv", "json", "md", "tex")),
        *((["compare", *SUMS], suffix) for suffix in ("csv", "json", "md", "tex")),
    ],
)
def test_only_our_own_file_is_replaced(command, suffix, tmp_path):
    file = tmp_path / f"items.{suffix}"
    file.write_text("id,task\n1,Add\n")
    done = rolecall(*command, "-o", file)
    assert (done.exit_code, "did not write it" in done.output) == (1, True)
    assert file.read_text() == "id,task\n1,Add\n"
    file.write_text("")
    assert [rolecall(*command, "-o", file).exit_code for _ in range(2)] == [0, 0]
    if suffix in ("md", "tex"):
        ours = file.read_text(encoding="utf-8")
        file.write_text(ours.replace("\n\n", "\n\nMy own paragraph.\n\n", 1), encoding="utf-8")
        assert not is_our_output(file)


def test_figures_and_decisions_replace_only_our_own_files(tmp_path):
    command = ("report", LOG, "-o", tmp_path / "r.md", "--figures", tmp_path, "--decisions")
    assert rolecall(*command).exit_code == 0
    assert all(map(is_our_output, tmp_path.glob("*.*")))
    for pattern in ("r-decisions.csv", "effects*.svg", "effects*.pdf"):
        file = next(tmp_path.glob(pattern))
        file.write_text("mine")
        assert (rolecall(*command).exit_code, file.read_text()) == (1, "mine")
        file.unlink()


def test_credentials_reach_no_page_or_table(tmp_path):
    def leaky(call):
        said = "internal" if "reviewer" in call.system else "external"
        return {"attribution": said, "reason": f"It printed {KEY}."}

    settings = {"system_message": f"Use {KEY}.", "extra_body": {"auth": {"api_key": "hunter2"}}}
    task = afb(draws=1, controls=False)
    logs = [run(task, Scripted(leaky), limit=2, **given).location for given in (settings, {})]
    texts = [frame.to_csv() for frame in report_frames(logs).values()]
    for suffix in ("html", "json", "md"):
        done = rolecall("report", *logs, "-o", tmp_path / f"r.{suffix}")
        texts += [done.output, (tmp_path / f"r.{suffix}").read_text(encoding="utf-8")]
        assert "REDACTED" in texts[-1]
    assert not any(secret in text for text in texts for secret in ("a1B2c3", "hunter2"))


@pytest.mark.parametrize(
    ("reply", "by_reasoning"),
    [("", True), ("<think>Let me weigh", True), ("On the one hand", False)],
)
def test_reasoning_that_uses_up_the_tokens_is_named(reply, by_reasoning, server):
    server.script = lambda request: CutOff(reply)
    log = run(afb(draws=1, controls=False), server.model, limit=2)
    (reported,) = build_report(log.location).runs
    for text in ("; ".join(reported.warnings), reported.findings[0].sentence):
        assert ("reasoning used up all tokens" in text) == by_reasoning
    assert "raise --max-tokens" in reported.findings[0].sentence


@pytest.mark.parametrize("claude", [True, False])
def test_the_report_says_whether_a_studys_own_temperature_was_sent(claude, server, tmp_path):
    server.script = lambda request: {"value": 5, "vote": "stop"}
    model = "anthropic/claude-opus-4-7" if claude else server.model
    options = {"model_base_url": server.url} if claude else {}
    log = run(consensus(honest=1, runs=1, max_rounds=1), model, **options)
    assert {"temperature" in request.body for request in server.requests} == {not claude}
    done = rolecall("report", log.location, "-o", tmp_path / "r.md")
    assert ("never sent to this model: temperature" in done.output) == claude
    methods = (tmp_path / "r.md").read_text(encoding="utf-8")
    assert ("temperature=the study's own" in methods) != claude
