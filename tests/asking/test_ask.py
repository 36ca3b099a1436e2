import pytest
from inspect_ai import Task
from inspect_ai import eval as inspect_eval
from inspect_ai.dataset import Sample
from inspect_ai.model import (
    CachePolicy,
    ContentReasoning,
    ContentText,
    GenerateConfig,
    ModelOutput,
    ModelUsage,
    get_model,
)
from inspect_ai.solver import solver

from rolecall.asking.ask import Question, ask
from rolecall.asking.hooks import watch_tasks
from rolecall.core.replies import Number
from tests.support import Scripted, run

QUESTION = Question("Be {brief}.", "Pick {one}.", "Reply in JSON.", Number("guess", 0, 100).read)


def asking(decisions, draws=1, samples=1, role=None, config=None):
    @solver
    def asker():
        watch_tasks()

        async def solve(state, generate):
            for draw in range(draws):
                model = get_model(role=role)
                decisions.append(
                    await ask(state, QUESTION, agent="a", draw=draw, model=model, config=config)
                )
            return state

        return solve

    return Task([Sample("x") for _ in range(samples)], solver=asker())


def decide(*replies, **options):
    decisions, replies = [], iter(replies)
    model = Scripted(lambda call: next(replies))
    run(asking(decisions), model, **options)
    return decisions[0], model.calls


def output(text, stop_reason, tokens=5, error=None):
    made = ModelOutput.from_content("m", text, stop_reason=stop_reason, error=error)
    made.usage = ModelUsage(output_tokens=tokens, total_tokens=tokens)
    return made


def test_a_good_reply_costs_one_call_and_braces_stay():
    decision, (call,) = decide({"guess": 0})
    assert (decision.value, decision.cause, decision.asked_twice) == (0, None, False)
    assert (call.system, call.conversation) == ("Be {brief}.", "Pick {one}.\n\nReply in JSON.")
    assert (call.config.seed, call.config.cache, call.config.max_tokens) == (None, None, None)


def test_the_second_try_names_the_fault_and_hides_the_reasoning():
    decision, calls = decide('secret</think>{"guess": 120}', {"guess": 12})
    assert (decision.value, decision.asked_twice) == (12, True)
    assert [m.text for m in calls[1].messages[2:]] == [
        '{"guess": 120}',
        'Your value for "guess" is not one that is allowed.\n\nReply in JSON.',
    ]


@pytest.mark.parametrize(
    ("reply", "cause"),
    [
        ("hmm", "unreadable"),
        ("101", "out_of_range"),
        ("", "empty"),
        (output([ContentReasoning(reasoning='{"guess": 5}')], "stop"), "empty"),
        (output("Guess: 2", "max_tokens"), "cut_off"),
        (output("Guess: 2", "unknown", tokens=50), "cut_off"),
        (output("5", "content_filter"), "refused"),
        (output([ContentText(text="No.", refusal=True)], "stop"), "refused"),
    ],
)
def test_after_two_tries_there_is_no_answer(reply, cause):
    decision, calls = decide(reply, reply, max_tokens=50)
    assert (decision.value, decision.cause, len(calls)) == (None, cause, 2)


def test_a_prompt_that_is_too_long_gets_no_second_try():
    decision, calls = decide(output('Too long: {"guess": 5}', "model_length"))
    assert (decision.cause, decision.context_full, len(calls)) == ("cut_off", True, 1)


def test_a_second_try_keeps_the_first_cause():
    decision, _ = decide(output("", "content_filter"), {"guess": 5})
    assert (decision.value, decision.cause, decision.first_cause) == (5, None, "refused")


def test_a_full_context_is_named_once():
    overflow = ModelOutput.from_content("narrow", "The prompt is too long.", "model_length")
    log = run(asking([], samples=2), Scripted(overflow))
    said = [e.message.message for s in log.samples for e in s.events if e.event == "logger"]
    assert sum("too long for the context window of narrow" in each for each in said) == 1


def test_an_unknown_stop_below_the_cap_is_not_a_cut():
    assert decide(output("Guess: 2", "unknown", tokens=49), max_tokens=50)[0].value == 2


def test_a_providers_error_is_an_error_not_a_reply():
    model = Scripted(output("5", "unknown", error="backend down"))
    (log,) = inspect_eval(asking([]), model=model.model)
    assert log.status == "error"
    assert "backend down" in log.error.message


@pytest.mark.parametrize("where", ["eval", "task", "role"])
def test_each_trial_has_its_own_seed_and_a_rerun_the_same(where):
    def seeds(seed):
        model = Scripted("?")
        if where == "task":
            task = asking([], 2, 2)
            task.config = GenerateConfig(seed=seed)
            run(task, model, epochs=2)
        elif where == "role":
            roles = {"other": model.model}
            run(asking([], 2, 2, "other"), Scripted("?"), epochs=2, seed=seed, model_roles=roles)
        else:
            run(asking([], 2, 2), model, epochs=2, seed=seed)
        return {call.config.seed for call in model.calls}

    first = seeds(0)
    assert len(first) == 16  # Two each of samples, epochs, draws and tries.
    assert seeds(0) == first
    assert not seeds(1) & first


@pytest.mark.parametrize("cache", [True, CachePolicy(expiry=None, scopes={"mine": "x"})])
def test_the_cache_keeps_trials_apart_and_replays_them(cache):
    model = Scripted(lambda call: {"guess": len(model.calls)})
    first, again = [], []
    run(asking(first, 2, 3), model, cache=cache)
    run(asking(again, 2, 3), model, cache=cache)
    assert sorted(d.value for d in first) == sorted(d.value for d in again) == [1, 2, 3, 4, 5, 6]
    assert len(model.calls) == 6


@pytest.mark.parametrize(("users", "sent"), [(None, 0.5), (0.9, 0.9)])
def test_the_users_settings_beat_a_studys_defaults(users, sent):
    model = Scripted("5")
    run(asking([], config=GenerateConfig(temperature=0.5)), model, temperature=users)
    assert model.calls[0].config.temperature == sent
