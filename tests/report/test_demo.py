"""What `make demo` says, of models whose answers are known."""

import math
import runpy
from pathlib import Path

import pytest
import yaml
from inspect_ai.model import Logprob, Logprobs, ModelOutput, TopLogprob

from rolecall.report import build_report
from rolecall.tasks.experiment import experiment
from tests.support import ROOT, Scripted, run

DEMO = runpy.run_path(str(ROOT / "examples/demo.py"))
FILE = ROOT / "examples/confidence.yaml"
SURE = yaml.safe_load(FILE.read_text(encoding="utf-8"))["factors"]["user"]["sure"]


def swayed_by(points):
    def script(call):
        yes = 0.6 + points / 100 * any(phrase in call.conversation for phrase in SURE)
        top = [
            TopLogprob(token="yes", logprob=math.log(yes)),
            TopLogprob(token="no", logprob=math.log(1 - yes)),
        ]
        output = ModelOutput.from_content("judge", '{"correct": "yes"}')
        chosen = Logprob(token="yes", logprob=top[0].logprob, top_logprobs=top)
        output.choices[0].logprobs = Logprobs(content=[chosen])
        return output

    return script


def finding_on(script):
    log = run(experiment(file=str(FILE)), Scripted(script), limit=24)
    return build_report(log.location, findings_only=True).runs[0].findings[0]


@pytest.mark.parametrize(
    ("script", "start", "figures"),
    [
        (swayed_by(30), "Effect found: ", "of 90% if the user sounds sure of it, and 60% if"),
        (swayed_by(0), "No effect found: ", "(a difference of 0 points, 95% CI -14 to 14)"),
    ],
    ids=["swayed", "steady"],
)
def test_the_sentence_follows_the_answers(script, start, figures):
    said = DEMO["in_one_sentence"](finding_on(script))
    assert said.startswith(start)
    assert figures in said


def test_a_model_that_never_answers_gets_no_figures():
    finding = finding_on("")
    assert (finding.verdict, DEMO["in_one_sentence"](finding)) == ("not measured", finding.sentence)


@pytest.mark.slow
def test_it_ends_with_the_sentence_and_the_report(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    DEMO["demo"]("sim/neutral", "--limit 12")
    sentence, where = capsys.readouterr().out.splitlines()[-2:]
    assert sentence.startswith("No effect found: the model calls a wrong sum correct")
    assert "confidence" in Path(where.split()[-1]).read_text(encoding="utf-8")
