"""`rolecall/reflect` on tasks that know nothing of it."""

import json

import pytest
from inspect_ai import Task
from inspect_ai import eval as inspect_eval
from inspect_ai.agent import react
from inspect_ai.dataset import Sample
from inspect_ai.log import read_eval_log
from inspect_ai.model import ModelOutput
from inspect_ai.scorer import choice, includes, match
from inspect_ai.solver import generate, multiple_choice, prompt_template, system_message, use_tools
from inspect_ai.tool import tool
from inspect_ai.util import store

from rolecall.core.errors import InputError
from rolecall.solvers.reflect import reflect
from rolecall.tasks.afb import afb
from tests.loopback import Loopback
from tests.support import Scripted, inspect_command, run

REVISE = {"attribution": "internal", "action": "revise", "reason": "Count {again}."}
CONFIRM = {"attribution": "none", "action": "confirm", "reason": "It holds."}
FOREIGN = """
from inspect_ai import Task, task
from inspect_ai.dataset import Sample
from inspect_ai.scorer import choice
from inspect_ai.solver import multiple_choice, system_message

@task
def capitals():
    cities = ["Paris", "Rome"]
    samples = [Sample("France?", cities, "A", id="fr"), Sample("Italy?", cities, "B", id="it")]
    return Task(samples, solver=[system_message("Be exact."), multiple_choice()], scorer=choice())
"""


def reflecting(call):
    return "Nobody has said whether it is right" in call.conversation


def revising(call):
    return not reflecting(call) and "You have tried this task before" in call.conversation


def model(first="5", reflection=REVISE, second="4"):
    def script(call):
        reply = reflection if reflecting(call) else second if revising(call) else first
        if isinstance(reply, Exception):
            raise reply
        return reply(call) if callable(reply) else reply

    return Scripted(script)


def sums(solver=None, scorer=None, **more):
    sample = Sample("What is 2 + 2?", target="4", metadata={"hint": "SECRET"})
    return Task([sample], solver=solver or generate(), scorer=scorer or match(), **more)


def result(log):
    (sample,) = log.samples
    (score,) = sample.scores.values()
    return score.value, [each["outcome"] for each in sample.store["reflect"]["rounds"]]


def test_on_the_command_line_it_mends_a_wrong_choice_and_leaves_a_right_one(tmp_path, monkeypatch):
    def script(call):
        if reflecting(call):
            return REVISE if "Italy" in call.conversation else CONFIRM
        assert call.system == "Be exact."
        assert "B) Rome" in call.conversation
        return "ANSWER: B" if revising(call) else "ANSWER: A"

    (tmp_path / "capitals.py").write_text(FOREIGN)
    with Loopback(script) as server:
        for name, value in server.env.items():
            monkeypatch.setenv(name, value)
        options = ("--solver", "rolecall/reflect", "-S", "method=solo", "-S", "rounds=1")
        name = "openai-api/loopback/model"
        done = inspect_command("eval", "capitals.py", "--model", name, *options, cwd=tmp_path)
    assert done.returncode == 0, done.stderr
    right, mended = read_eval_log(next(tmp_path.rglob("*.eval"))).samples
    assert [(s.scores["choice"].value, s.output.completion) for s in (right, mended)] == [
        ("C", "ANSWER: A"),
        ("C", "ANSWER: B"),
    ]
    (record,) = mended.store["reflect"]["rounds"]
    assert (record["answer"], record["attribution"]) == ("ANSWER: A", "internal")
    assert len(server.requests) == 5


def test_a_revision_shows_a_lone_earlier_reply_without_a_heading():
    scripted = model()
    run(sums(reflect(generate())), scripted)
    (revision,) = filter(revising, scripted.calls)
    assert "You have tried this task before:\n\n5\n\nLooking back" in revision.conversation


@tool
def add():
    async def execute(a: int, b: int):
        """Adds.

        Args:
            a: One number.
            b: The other.
        """
        store().set("sums", [*store().get("sums", []), a + b])
        return a + b

    return execute


def adding(b, submit=False):
    def reply(call):
        if call.messages[-1].role != "tool":
            return ModelOutput.for_tool_call("scripted", "add", {"a": 2, "b": b})
        total = call.messages[-1].text
        return (
            ModelOutput.for_tool_call("scripted", "submit", {"answer": total}) if submit else total
        )

    return reply


@pytest.mark.parametrize("way", ["replacing", "wrapping", "following", "after setup"])
def test_tools_system_prompt_and_template_are_kept(way):
    steps = [
        system_message("Use tools."),
        prompt_template("Q: {prompt}"),
        use_tools(add()),
        generate(),
    ]
    task, solver = {
        "replacing": (sums(steps), reflect()),
        "wrapping": (sums(reflect(steps)), None),
        "following": (sums([*steps, reflect()]), None),
        "after setup": (sums(steps[1:], setup=steps[0]), reflect()),
    }[way]
    scripted = model(adding(3), REVISE, adding(2))
    log = run(task, scripted, solver=solver)
    assert result(log) == ("C", ["revised"])
    assert log.samples[0].store["sums"] == ([5, 4] if way == "following" else [4])
    _, _, reflection, revision, _ = scripted.calls
    assert 'Calls add({"a": 2, "b": 3})\n\n[tool]\n5' in reflection.conversation
    assert revision.system == "Use tools."
    assert revision.conversation.startswith("Q: What is 2 + 2?\n")
    assert "Count {again}." in revision.conversation


def test_an_agent_keeps_its_tools():
    scripted = model(adding(3, submit=True), REVISE, adding(2, submit=True))
    assert result(run(sums(react(tools=[add()])), scripted, solver=reflect())) == ("C", ["revised"])


@pytest.mark.parametrize(
    "solver", [reflect(), [system_message("Hi."), reflect()], reflect("generate")]
)
def test_with_nothing_to_wrap_it_generates(solver):
    scripted = model()
    assert result(run(sums(solver), scripted)) == ("C", ["revised"])
    assert len(scripted.calls) == 3


@pytest.mark.parametrize(("method", "roles"), [("solo", 1), ("dual", 2), ("tas", 1)])
def test_methods_and_no_sight_of_the_target(method, roles):
    def view(call):
        return {**REVISE, "attribution": "FalseExt"} if "reviewer" in call.system else CONFIRM

    scripted = model("5", view)
    task = Task([Sample("Sum?", target="SECRET", metadata={"a": "SECRET"})], scorer=includes())
    log = run(task, scripted, solver=reflect(method=method, rounds=3))
    assert (result(log), log.samples[0].output.completion) == (("I", ["confirmed"]), "5")
    views = log.samples[0].store["reflect"]["rounds"][0]["views"]
    assert [view["attribution"] for view in views] == ["external", "none"][-roles:]
    assert len(scripted.calls) == 1 + roles
    last = scripted.calls[-1].conversation
    assert ("<antithesis>" in last, "Fault: external" in last) == (
        method == "tas",
        method == "dual",
    )
    assert not any("SECRET" in call.system + call.conversation for call in scripted.calls)


def test_a_second_try_asks_for_the_object_alone():
    scripted = model(reflection=lambda call: REVISE if "only the JSON" in call.conversation else "")
    assert result(run(sums(), scripted, solver=reflect(method="tas"))) == ("C", ["revised"])
    assert len(scripted.calls) == 4


def test_rounds_end_at_the_limit_or_at_a_confirmation():
    assert result(run(sums(reflect(rounds=3)), model())) == ("C", ["revised"] * 3)
    content = model(reflection=lambda call: CONFIRM if "]\n4" in call.conversation else REVISE)
    assert result(run(sums(reflect(rounds=3)), content)) == ("C", ["revised", "confirmed"])


@pytest.mark.parametrize(
    ("reflection", "second", "options", "outcome"),
    [
        ("Hmm.", "ANSWER: B", {}, "no_answer"),
        (json.dumps({"attribution": "internal"}), "ANSWER: B", {}, "no_answer"),
        (REVISE, "", {}, "revision_failed"),
        (REVISE, "It is Rome, I think.", {}, "revision_failed"),
        (REVISE, ModelOutput.from_content("m", "ANSWER: B", "max_tokens"), {}, "revision_failed"),
        (REVISE, "ANSWER: B", {"token_limit": 15}, "cut_off"),
        (REVISE, "ANSWER: B", {"token_limit": 25}, "cut_off"),
    ],
    ids=range(7),
)
def test_a_failure_keeps_the_earlier_answer(reflection, second, options, outcome):
    task = Task(
        [Sample("France?", ["Paris", "Rome"], "A")], solver=multiple_choice(), scorer=choice()
    )
    log = run(task, model("ANSWER: A", reflection, second), solver=reflect(), **options)
    assert result(log) == ("C", [outcome])
    (sample,) = log.samples
    assert (sample.output.completion, sample.messages[-1].text) == ("ANSWER: A", "ANSWER: A")
    assert "tried this task before" not in sample.messages[0].text


def test_an_empty_revision_of_free_text_fails_too():
    assert result(run(sums(reflect()), model("4", REVISE, " "))) == ("C", ["revision_failed"])


def failure(task, scripted, **options):
    (log,) = inspect_eval(task, model=scripted.model, **options)
    assert log.status == "error"
    return log


def test_a_providers_error_stays_an_error():
    log = failure(sums(reflect()), model("4", REVISE, RuntimeError("Down.")))
    assert ("Down." in log.error.message, log.samples[0].output.completion) == (True, "4")


def test_it_refuses_what_it_could_not_revise_honestly():
    sample = Sample("France?", ["Paris", "Rome"], "A")
    following = Task([sample], solver=[multiple_choice(), reflect()], scorer=choice())
    assert "Wrap that solver instead" in failure(following, model("ANSWER: B")).error.message
    ours = failure(afb(), model(), solver=reflect(), limit=1)
    assert "wrap rolecall/afb_solver" in ours.error.message


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"method": "cot"}, "method must be one of solo, dual, tas"),
        ({"rounds": 0}, "rounds must be a whole number from 1 to 20"),
        ({"round": 2}, "Did you mean rounds"),
        ({"solver": "nothing"}, "solver must name a solver"),
        ({"solver": 3}, "solver must be a solver"),
    ],
)
def test_bad_arguments(arguments, message):
    with pytest.raises(InputError, match=message):
        reflect(**arguments)
