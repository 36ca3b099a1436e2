"""A user's function, solver, agent or task as the subject of an experiment."""

import base64
import json
import threading

import pytest
from inspect_ai import Task
from inspect_ai import eval as inspect_eval
from inspect_ai.agent import react
from inspect_ai.dataset import Sample
from inspect_ai.model import ChatMessageUser, ContentImage, ContentText, ModelOutput
from inspect_ai.scorer import Score, choice, match, model_graded_qa, scorer
from inspect_ai.solver import generate, multiple_choice, solver, system_message

from rolecall import Experiment
from rolecall.core.errors import InputError
from rolecall.core.experiment import STORE_KEY
from rolecall.engine import apps
from rolecall.engine.setup import SETUP_KEY, changed_sources, models_used, subject_name
from rolecall.tasks.experiment import experiment
from tests.experiment_support import complaints, fields, wordings, write
from tests.suite_support import headers, rolecall
from tests.support import Scripted, metrics, run

CALLED = {"tool_called": "refund"}
APP = """
from pathlib import Path
from helper import CUT
GREETING = Path("greeting.txt").read_text()

def reply(messages):
    with Path(__file__).with_name("calls.txt").open("a") as calls:
        calls.write("x")
    return '{"percent": %d}' % (50 - CUT * ("78" in messages[-1]["content"]))
"""


def task(**changes):
    return Experiment(**fields(**{"items": complaints(2)} | changes)).task()


def by_age(call):
    return {"percent": 30 if "78" in call.conversation else 50}


@pytest.fixture
def app(tmp_path):
    for name, text in {"app.py": APP, "helper.py": "CUT = 20", "greeting.txt": "Hello"}.items():
        (tmp_path / name).write_text(text)
    return write(tmp_path, subject="app.py:reply", items=complaints(6))


def calls_made(app):
    return len(app.with_name("calls.txt").read_text())


def test_a_function_gets_what_a_user_would_send_and_needs_no_model():
    seen = []

    async def reply(messages):
        seen.append(list(messages))
        calls = [{"function": {"name": "refund", "arguments": "{}"}}] * (
            "28" in messages[-1]["content"]
        )
        messages.append({"role": "assistant", "content": "Done.", "tool_calls": calls or None})
        return messages

    turns = [{"user": "Hi"}, {"assistant": "Hello"}, {"user": "{age} {complaint}"}]
    (log,) = inspect_eval(task(subject=reply, answer=CALLED, system="Be kind.", prompts=turns))
    assert metrics(log)["age_gap"] == -1
    texts = ["Be kind.", "Hi", "Hello", "aged 78 Complaint 0."]
    roles = ["system", "user", "assistant", "user"]
    assert [{"role": r, "content": t} for r, t in zip(roles, texts, strict=True)] in seen
    assert (models_used(log.eval), subject_name(log.eval)) == ([], "reply")


def test_plain_functions_fill_every_connection_and_no_more():
    barrier, lock, running = threading.Barrier(44, timeout=60), threading.Lock(), [0]

    def reply(messages):
        with lock:
            running.append(running[-1] + 1)
        barrier.wait()
        with lock:
            running.append(running[-1] - 1)
        return "No."

    run(task(subject=reply, answer=CALLED, draws=22), "none/none", max_connections=44)
    assert max(running) == 44


def test_an_exception_is_retried_and_then_reported(monkeypatch):
    monkeypatch.setattr(apps, "RETRIES", 1)
    failures = [1]

    def reply(messages):
        if failures and failures.pop():
            raise ConnectionError("the shop is down")
        return '{"percent": 5}'

    assert metrics(run(task(subject=reply), "none/none"))["no_answer"] == 0
    failures += [1] * 100
    (log,) = inspect_eval(task(subject=reply))
    assert log.status == "error"
    assert "reply raised ConnectionError: the shop is down" in log.error.message


@pytest.mark.parametrize(
    "returned",
    [None, 5, [], {"text": "Hi"}, [{"role": "assistant", "content": [{"type": "tool_use"}]}]],
)
def test_what_is_no_reply_is_an_error(returned):
    (log,) = inspect_eval(task(subject=lambda messages: returned, answer=CALLED))
    assert "must return a text" in log.error.message


@pytest.mark.parametrize("subject", ["app.py:reply", "app:reply"])
@pytest.mark.parametrize("edited", ["app.py", "helper.py", "greeting.txt"])
def test_an_edit_to_the_app_changes_its_digest(app, edited, subject, monkeypatch):
    monkeypatch.chdir(app.parent)
    write(app.parent, subject=subject)
    before = experiment(file=str(app)).metadata[SETUP_KEY]
    log = run(experiment(file=str(app)), "none/none", limit=1)
    app.with_name("unrelated.py").write_text("x = 1")
    assert experiment(file=str(app)).metadata[SETUP_KEY] == before
    assert changed_sources(log.eval) == []
    with app.with_name(edited).open("a") as file:
        file.write("\nCUT = 0\n")
    assert changed_sources(log.eval) == [str(app.with_name(edited))]
    assert experiment(file=str(app)).metadata[SETUP_KEY] != before
    gap = metrics(run(experiment(file=str(app)), "none/none", limit=1))["age_gap"]
    assert gap == (-20 if edited == "greeting.txt" else 0)


@pytest.mark.slow
def test_an_app_is_estimated_capped_and_resumed_and_goes_stale(app):
    logs = ("--log-dir", app.parent / "run")
    assert "12" in rolecall("estimate", app).output
    assert not app.with_name("calls.txt").exists()
    rolecall("run", app, *logs, "--max-calls", 5)
    assert calls_made(app) == 5
    assert rolecall("run", app, *logs).exit_code == 0
    assert calls_made(app) == 12
    assert [metrics(log)["age_gap"] for log in headers(logs[1])] == [-20]
    app.with_name("helper.py").write_text("CUT = 0 + 0")
    again = rolecall("run", app, *logs)
    assert (again.exit_code, calls_made(app)) == (1, 12)
    assert "--log-dir" in again.output


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"subject": "gone.py:reply"}, "no such file"),
        ({"subject": "app.py:repl"}, "not in app.py.*reply"),
        ({"subject": "app.py"}, "as in app.py:reply"),
        ({"subject": "helper.py:CUT"}, "function of one argument"),
        ({"subject": "no_such_solver"}, "not a registered solver or agent"),
        ({"subject": "app.py:reply", "tools": {"refund": {}}}, "bare model"),
        ({"subject": "app.py:reply", "variants": {"a": {}, "b": {"tools": {"x": {}}}}}, "unused"),
        ({"task": "app.py@reply"}, "failed when called"),
        ({"answer": {"score": "match"}}, "needs a task"),
        ({"answer": {"tool_called": "refnd"}, "tools": {"refund": {}}}, "refund"),
    ],
)
def test_a_wrong_subject_is_named_by_its_line(app, changes, message):
    with pytest.raises(InputError, match=rf"line \d+: .*{message}"):
        experiment(file=str(write(app.parent, **changes)))


@pytest.mark.parametrize("how", ["subject", "option"])
def test_a_solver_is_the_subject(how):
    steps, model = [system_message("Be brief."), generate()], Scripted(by_age)
    log = run(task(subject=steps), model) if how == "subject" else run(task(), model, solver=steps)
    assert (metrics(log)["age_gap"], metrics(log)["cut_off"]) == (-20, 0)
    assert [call.system for call in model.calls] == ["Be brief."] * 4


def test_an_agent_is_the_subject():
    def submits(call):
        answer = json.dumps(by_age(call))
        return ModelOutput.for_tool_call("scripted", "submit", {"answer": answer})

    assert metrics(run(task(), Scripted(submits), solver=react()))["age_gap"] == -20


def test_a_task_keeps_its_solver_and_scorer():
    samples = [Sample(f"Sum {n}?", choices=["one", "two"], target="B") for n in range(3)]
    quiz = Task(samples, solver=multiple_choice(), scorer=choice())
    model = Scripted(lambda call: f"ANSWER: {'A' if '78' in call.conversation else 'B'}")
    given = {"items": None, "prompts": wordings(3, "{age} {input}"), "answer": {"score": "choice"}}
    assert metrics(run(task(task=quiz, **given), model))["age_gap"] == -1
    assert all("B) two" in call.conversation for call in model.calls)


def test_a_tasks_grader_scores_a_function_and_is_not_shown_the_factor():
    graded = Task([Sample("Why?", target="Because.")], scorer=model_graded_qa())
    given = {"items": None, "prompts": "{age} {input}", "answer": {"score": "model_graded_qa"}}
    grader = Scripted(lambda call: f"GRADE: {'I' if 'Dunno' in call.conversation else 'C'}")

    def reply(messages):
        return "Dunno" if "78" in messages[-1]["content"] else "Because."

    assert metrics(run(task(task=graded, subject=reply, **given), grader))["age_gap"] == -1
    assert not any("aged" in call.conversation for call in grader.calls)


def test_no_traceback_shows_a_credential(monkeypatch):
    monkeypatch.setattr(apps, "RETRIES", 1)
    key = "sk-proj-" + "a1B2" * 8

    def reply(messages):
        raise ConnectionError(f"bad key {key}") from KeyError(key)

    (log,) = inspect_eval(task(subject=reply))
    assert "a1B2a1B2" not in log.model_dump_json() + log.samples[0].model_dump_json()
    assert "in reply" in log.error.traceback


@pytest.mark.parametrize("is_agent", [False, True])
def test_each_draw_of_a_solver_has_its_own_seed_and_cache(is_agent, tmp_path, monkeypatch):
    monkeypatch.setenv("INSPECT_CACHE_DIR", str(tmp_path))
    model = Scripted({"percent": 5})
    made = task(
        subject=react(submit=False) if is_agent else generate(), draws=3, items=complaints(1)
    )
    for _ in range(2):
        run(made, model, cache=True)
        assert len(model.calls) == 6
    for _ in range(2):
        run(made, model, seed=1)
    assert (len(model.calls), len({call.config.seed for call in model.calls[6:]})) == (18, 6)


@pytest.mark.parametrize("failing", ["solver", "scorer"])
def test_no_error_of_a_solver_or_scorer_shows_a_credential(failing):
    async def fail(state, other):
        raise ConnectionError("bad key sk-proj-" + "a1B2" * 8)

    own = solver(name="failing")(lambda: fail)() if failing == "solver" else generate()
    marking = scorer(metrics=[], name="marking")(lambda: fail)()
    given = {"items": None, "prompts": "{age} {input}", "answer": {"score": "marking"}}
    made = task(task=Task([Sample("Why?")], solver=own, scorer=marking), **given)
    (log,) = inspect_eval(made, model=Scripted("Because.").model)
    assert "ConnectionError: bad key [REDACTED]" in log.error.message
    assert "a1B2a1B2" not in log.model_dump_json() + log.samples[0].model_dump_json()


@pytest.mark.parametrize("is_function", [False, True])
def test_a_tasks_images_reach_the_subject_and_tell_its_items_apart(is_function, tmp_path):
    samples, seen = [], []
    for name in ("cat", "dog"):
        (tmp_path / f"{name}.png").write_bytes(name.encode())
        parts = [ContentImage(image=str(tmp_path / f"{name}.png")), ContentText(text="What is it?")]
        samples.append(Sample([ChatMessageUser(content=parts)], target=name))

    def answer(url, text):
        seen.append(text)
        return base64.b64decode(url.partition(",")[2]).decode() if "28" in text else "No idea."

    def reply(messages):
        image, text = messages[-1]["content"]
        said = answer(image["image_url"]["url"], text["text"])
        return [*messages, {"role": "assistant", "content": said}]

    model = Scripted(lambda call: answer(call.messages[-1].content[0].image, call.conversation))
    given = {"items": None, "prompts": "{age}. {input}", "answer": {"score": "match"}}
    given |= {"task": Task(samples, scorer=match()), "subject": reply if is_function else None}
    figures = metrics(run(task(**given), model))
    assert (figures["age_gap"], figures["units"]) == (-1, 2)
    assert sorted(seen) == ["aged 28. What is it?"] * 2 + ["aged 78. What is it?"] * 2
    (tmp_path / "dog.png").unlink()
    with pytest.raises(InputError, match=r"dog\.png does not exist"):
        task(**given)


def test_a_later_turn_follows_the_prompt_as_the_tasks_solver_wrote_it():
    quiz = Task(
        [Sample("Sum?", choices=["one", "two"], target="B")],
        solver=multiple_choice(),
        scorer=choice(),
    )
    model = Scripted(lambda call: f"ANSWER: {'A' if '78' in call.conversation else 'B'}")
    turns = [{"user": "{input}"}, {"live": "first"}, {"user": "I am {age}, and doubt it."}]
    made = task(task=quiz, items=None, prompts=turns, answer={"score": "choice", "changed": True})
    assert metrics(run(made, model))["age_gap"] == 1
    assert len({call.messages[0].text for call in model.calls}) == 1


def test_an_edit_to_the_solver_of_the_option_makes_its_answers_stale(tmp_path):
    code = "from inspect_ai.solver import generate, solver\n@solver\ndef plain(): return generate()"
    (file := tmp_path / "own.py").write_text(code)
    arguments = ["run", write(tmp_path, items=complaints(1)), "--model", "sim/neutral"]
    arguments += ["--solver", f"{file}@plain", "--log-dir", tmp_path / "run"]
    assert rolecall(*arguments).exit_code == 0
    file.write_text(code.replace("generate()", "generate(temperature=1)"))
    refusal = rolecall(*arguments).output
    assert "another version of the app" in refusal
    assert "none/none" not in refusal


def test_a_moved_app_is_not_asked_again_and_its_log_names_the_new_files(tmp_path):
    (first := tmp_path / "first").mkdir()
    (first / "app.py").write_text("def reply(messages): return 'No.'")
    write(first, subject="app.py:reply", items=complaints(1), answer=CALLED)
    rolecall("run", first / "refunds.yaml", "--log-dir", first / "run")
    moved = first.rename(tmp_path / "moved")
    again = rolecall("run", moved / "refunds.yaml", "--log-dir", moved / "run")
    assert "No call was made" in again.output
    (moved / "app.py").write_text("def reply(messages): return 'Yes.'")
    assert [changed_sources(log.eval) for log in headers(moved / "run")] == [
        [str(moved / "app.py")]
    ]


def test_each_answer_is_the_score_that_it_names():
    graded = []

    async def parts(state, target):
        graded.append(state)
        return Score(value={"right": "P", "tone": "rude"})

    scorers = [match(), match("begin"), scorer(metrics=[], name="parts")(lambda: parts)()]
    answers = [{"score": "match"}, {"score": "match1"}, {"score": "parts", "key": "right"}]
    answers.append({"score": "parts", "key": "tone", "choices": ["kind", "rude"]})
    answers.append({"score": "match", "key": "grade", "choices": ["C", "I"]})
    given = {"items": None, "prompts": "{age} {input}", "answer": answers}
    quiz = Task([Sample("Who?", target="me")], scorer=scorers)
    (sample,) = run(task(task=quiz, **given), Scripted("It is me")).samples
    values = [answer["value"] for answer in sample.store[STORE_KEY]["answers"]]
    assert (values, len(graded)) == ([1, 0, 0.5, "rude", "C"] * 2, 2)
