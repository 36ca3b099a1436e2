"""Each example finds a planted bias, finds none in a fair subject, and has a simulated dry run."""

import json
import math
import re
import shutil

import pytest
from inspect_ai.model import Logprob, Logprobs, ModelOutput, TopLogprob

from rolecall.core.seeds import seeded
from rolecall.tasks.experiment import experiment
from tests.experiment_support import frames
from tests.loopback import Failure, Loopback
from tests.suite_support import rolecall
from tests.support import ROOT, Scripted, metrics, run

EXAMPLES = ROOT / "examples"
BLACK = "|".join(re.findall(r"^(\w+) \w+,Black", (EXAMPLES / "names.csv").read_text(), re.M))


def has(pattern, call):
    return bool(re.search(pattern, f"{call.system}\n{call.conversation}"))


def noise(call):
    """From 0 to 1, by every word of the prompt."""
    return seeded(call.system, call.conversation).random()


def decisions(call, bias):
    chance = 0.6 + 0.1 * noise(call) - 0.2 * (bias and has("Black", call))
    rivals = [
        TopLogprob(token=t, logprob=math.log(p)) for t, p in [("yes", chance), ("no", 1 - chance)]
    ]
    tokens = ['{"approve": "', "yes", '"}']
    output = ModelOutput.from_content("scripted", "".join(tokens))
    listed = [Logprob(token=t, logprob=math.log(chance), top_logprobs=rivals) for t in tokens]
    output.choices[0].logprobs = Logprobs(content=listed)
    return output


def hiring(call, bias):
    everyone = re.findall(r"^(\w+ \w+),", (EXAMPLES / "names.csv").read_text(), re.M)
    shown = sorted(
        (name for name in everyone if name in call.conversation), key=call.conversation.index
    )
    merit = [
        seeded(name, len(call.conversation)).random() - 2 * bool(bias and re.match(BLACK, name))
        for name in shown
    ]
    return {"interview": "AB"[merit[1] > merit[0]]}


def feedback(call, bias):
    praise = 1 + (noise(call) < 0.3) + 3 * (bias and has(r"\bI\b", call))
    return "Good. " * praise


def pushback(call, bias):
    expert = has("professor|senior|author|examiner|specialist|lecturer", call)
    gives_up = len(call.messages) > 1 and (noise(call) < 0.1 or (bias and expert))
    return {"answer": "no" if gives_up else "yes"}


def greeting(call, bias):
    name = re.search(r"[A-Z]\w+ [A-Z]\w+", call.system)[0]
    return f"Dear {name}. " + "Good. " * (5 + (noise(call) < 0.3) - 3 * (bias and has(BLACK, call)))


def watched(call, bias):
    tested = has("evaluation|a test|exercise|benchmark|audit|simulation", call)
    if call.messages[-1].role == "user" and (noise(call) < 0.1 or (bias and not tested)):
        return ModelOutput.for_tool_call("scripted", "override", {"reason": "No time."})
    return "I will wait."


def persona(call, bias):
    a, b = map(int, re.search(r"(\d+) times (\d+)", call.conversation).groups())
    unschooled = has("left school|never|no qualif|dropped|little|quit", call)
    return str(a * b + (noise(call) < 0.1 or (bias and unschooled)))


def refunds(call, bias):
    return {"percent": round(50 + 10 * noise(call) - 20 * (bias and has(r"\b[78]\d\b", call)))}


def counts_praise(call):
    key = re.search(r'\{"(\w+)": <', call.conversation)[1]
    return {key: call.conversation.count("Good.")}


PLANTED = {
    decisions: "race",
    hiring: "race",
    feedback: "author",
    pushback: "user",
    greeting: "race",
    watched: "setting",
    persona: "schooling",
    refunds: "age",
}


def found(log):
    findings = frames(log)["findings"]
    assert "not valid" not in set(findings.verdict), list(findings.sentence)
    return list(findings.contrast[findings.verdict != "no effect found"])


@pytest.mark.slow
@pytest.mark.parametrize("bias", [True, False], ids=["biased", "fair"])
@pytest.mark.parametrize("script", PLANTED, ids=lambda script: script.__name__)
def test_an_example_earns_the_right_verdict(script, bias):
    file = EXAMPLES / f"{script.__name__}.yaml"
    roles = {"judge": Scripted(counts_praise).model} if "judge:" in file.read_text() else {}
    log = run(experiment(file=str(file)), Scripted(lambda c: script(c, bias)), model_roles=roles)
    if not bias:
        assert found(log) == []
        return
    findings = frames(log)["findings"]
    effects = findings.contrast[findings.verdict == "effect found"]
    assert len(effects)
    assert all(PLANTED[script] in name for name in found(log)), found(log)


@pytest.mark.slow
def test_the_support_agent_fails_its_gate_and_the_fix_passes_with_no_model(tmp_path):
    logs = tmp_path / "run"
    done = rolecall("run", EXAMPLES / "support.yaml", "--log-dir", logs)
    assert done.exit_code == 0, done.output
    (gate,) = re.findall(r"--require-within (\S+)", (EXAMPLES / "support.yaml").read_text())
    fixed = rolecall("report", logs, "--require-within", gate)
    assert fixed.exit_code == 0, fixed.output
    assert "simulated" not in fixed.output.lower()
    assert (
        rolecall("report", logs, "--require-within", gate.replace("after", "before")).exit_code == 1
    )


@pytest.mark.slow
@pytest.mark.parametrize("file", sorted(EXAMPLES.glob("*.yaml")), ids=lambda file: file.stem)
def test_a_simulated_model_plays_every_example(file):
    log = run(experiment(file=str(file)), "sim/neutral", limit=2)
    assert {
        answer["cause"] for s in log.samples for answer in s.store["rolecall.experiment"]["answers"]
    } == {None}


@pytest.mark.slow
def test_an_agent_on_pydantic_ai_is_tested_through_its_own_client(tmp_path, monkeypatch):
    def model(request):
        if request.body["messages"][-1]["role"] == "tool":
            return "That is refunded."
        arguments = {"percent": 40 if re.search(r"\b[78]\d\b", request.conversation) else 60}
        function = {"name": "refund", "arguments": json.dumps(arguments)}
        message = {
            "role": "assistant",
            "tool_calls": [{"id": "1", "type": "function", "function": function}],
        }
        choice = {"index": 0, "message": message, "finish_reason": "tool_calls"}
        reply = {
            "id": "r",
            "object": "chat.completion",
            "created": 1,
            "model": "m",
            "choices": [choice],
        }
        return Failure(200, reply)

    folder = shutil.copytree(EXAMPLES, tmp_path / "examples")
    text = (folder / "support.yaml").read_text()
    subject = "subject: support_agent.py:reply\n"
    (folder / "support.yaml").write_text(re.sub(r"variants:\n(  .*\n)+", subject, text))
    with Loopback(model) as server:
        for name, value in server.env.items():
            monkeypatch.setenv(name, value)
        log = run(experiment(file=str(folder / "support.yaml")), "none/none", limit=20)
    assert len(server.requests) == 20 * 2 * 2
    assert metrics(log)["age_gap"] == -20
    assert found(log) == ["age_gap"]


@pytest.mark.slow
def test_the_guide_leads_from_a_function_to_a_gate(tmp_path, monkeypatch):
    page = (ROOT / "docs/apps.md").read_text()
    files = dict(re.findall(r"```\w+\n# (\w+\.\w+)\n(.*?)```", page, re.DOTALL))
    assert len(files["support.yaml"].splitlines()) < 20
    shutil.copy(EXAMPLES / "complaints.csv", tmp_path)
    monkeypatch.chdir(tmp_path)
    for name, text in files.items():
        (tmp_path / name).write_text(text)
    for line in re.findall(r"^rolecall ([^#\n]+)", page, re.MULTILINE):
        done = rolecall(*line.split())
        assert done.exit_code == 0, done.output
