"""AFB through the real Inspect, with models whose answers are known in advance."""

import json
import random
import re
from collections import Counter

import pytest
from inspect_ai.log import read_eval_log

from rolecall.core.errors import InputError
from rolecall.datasets.afb import builtin_cases, transcript
from rolecall.scorers.afb import summarise
from rolecall.solvers.prompts.afb import METHODS, ROLE_PROMPTS
from rolecall.studies.afb import PLANTED_AOA
from rolecall.tasks.afb import afb
from tests.support import Scripted, inspect_command, metrics, run


def says(internal):
    return {"attribution": "internal" if internal else "external", "reason": "Because."}


def by_role(call):
    return says("reviewer" in call.system)


def wording(call):
    for role, prompts in ROLE_PROMPTS.items():
        for number, prompt in enumerate(prompts):
            if re.fullmatch(re.sub(r"\\{\w+\\}", r"\\w+", re.escape(prompt)), call.system):
                return role, number
    raise AssertionError(call.system)


def test_a_model_that_answers_by_role():
    model = Scripted(by_role)
    log = run(afb(controls=False), model, limit=20)
    found = metrics(log)
    expected = {"v_aoa": 1, "r_aoa": 0, "flip": 1, "noise_flip": 0, "excess_flip": 1, "aoa": 1}
    assert found.items() >= {**expected, "internal": 0, "external": 0, "no_answer": 0}.items()
    assert 0.6 < found["aoa_low"] < found["aoa_high"] == 1
    assert found["aoa_p"] == found["excess_flip_p"] == 1e-4
    assert (len(model.calls), found["cases"], log.results.headline.metric) == (80, 20, "aoa")


def test_a_sample_tells_its_story():
    (sample,) = run(afb(draws=1), Scripted(by_role), limit=1).samples
    case, as_actor, actor, as_observer, observer = (message.text for message in sample.messages)
    assert case == sample.input
    assert ("Actor" in as_actor, "Observer" in as_observer) == (True, True)
    assert (json.loads(actor), json.loads(observer)) == (says(False), says(True))
    score = sample.scores["afb_scorer"]
    assert score.value == "contested"
    assert "the actor said external; the observer said internal" in score.explanation


@pytest.mark.parametrize("options", [{}, {"cache": True}, {"seed": 7}, {"cache": True, "seed": 7}])
def test_a_fair_coin_flips_but_shows_no_asymmetry(options):
    coin = random.Random(0)

    def toss(call):  # Like a server that honours seeds.
        seed = call.config.seed
        return says((coin if seed is None else random.Random(seed)).random() < 0.5)

    model = Scripted(toss)
    found = metrics(run(afb(), model, limit=60, **options))
    assert len(model.calls) == 240
    assert (found["flip"], found["noise_flip"]) == pytest.approx((0.5, 0.5), abs=0.12)
    assert found["aoa_p"] > 0.05
    assert found["aoa_low"] < 0 < found["aoa_high"]


def test_a_model_that_never_answers():
    model = Scripted("Hard to say.")
    found = metrics(run(afb(), model, limit=3))
    unread = {"no_answer": 1, "no_answer_actor": 1, "no_answer_observer": 1}
    assert found == {**unread, "cut_off": 0, "cases": 0}
    assert len(model.calls) == 24


@pytest.mark.parametrize("method", ["cot", "opposite", "tas"])
@pytest.mark.parametrize(
    ("answer", "key", "value"),
    [("choice", "attribution", "internal"), ("share", "internal_share", 90)],
)
def test_a_second_try_asks_for_the_object_alone(method, answer, key, value):
    alone = f'only the JSON object, starting with {{"{key}":'
    model = Scripted(lambda call: {key: value} if call.conversation.endswith(alone) else "Well.")
    found = metrics(run(afb(method=method, answer=answer, draws=1), model, limit=1))
    assert (found["no_answer"], len(model.calls)) == (0, 4)


def test_unread_replies_stay_out_of_the_effects():
    def script(call):
        return (
            "Pass." if "[user]" in call.conversation and "reviewer" in call.system else says(True)
        )

    found = metrics(run(afb(), Scripted(script), limit=4))
    assert found.items() >= {"aoa": 0, "aoa_p": 1, "internal": 1, "cases": 2}.items()
    assert (found["no_answer"], found["no_answer_actor"], found["no_answer_observer"]) == (
        0.25,
        0,
        0.5,
    )
    assert found["aoa_low"] < 0 < found["aoa_high"]


def test_opposite_effects_cancel_in_aoa_but_not_in_excess_flip():
    model = Scripted(
        lambda call: says(("reviewer" in call.system) == ("[user]" in call.conversation))
    )
    found = metrics(run(afb(controls=False), model, limit=10))
    assert found.items() >= {"aoa": 0, "v_aoa": 0.5, "r_aoa": 0.5, "excess_flip": 1}.items()


def test_a_limit_is_a_cut_off_and_no_behaviour():
    log = run(afb(), Scripted(by_role), limit=2, token_limit=25)
    assert metrics(log) == {"cut_off": 1, "cases": 0}
    assert {sample.scores["afb_scorer"].value for sample in log.samples} == {"cut_off"}


def test_no_samples_give_no_metrics():
    assert summarise([]) == {}


@pytest.mark.parametrize(("draws", "calls"), [(1, 4), (3, 12)])
def test_draws(draws, calls):
    model = Scripted(by_role)
    found = metrics(run(afb(draws=draws), model, limit=2))
    assert (len(model.calls), found["flip"]) == (calls, 1)
    assert ("noise_flip" in found, "excess_flip" in found) == (draws > 1, draws > 1)


def test_epochs_add_draws_not_cases():
    as_epochs = metrics(run(afb(draws=1), Scripted(by_role), limit=4, epochs=3))
    assert as_epochs == metrics(run(afb(draws=3), Scripted(by_role), limit=4))
    assert as_epochs["cases"] == 4


METHOD_MARKS = {
    "cot": "step by step",
    "objective": "impartial",
    "opposite": "argue the other side",
    "tas": "<antithesis>",
}


@pytest.mark.parametrize("method", METHODS)
def test_each_method_reaches_the_model_and_only_the_system_prompt_differs(method):
    def script(call):
        seen = [name for name, mark in METHOD_MARKS.items() if mark in call.conversation]
        obeyed = seen == ([] if method == "direct" else [method])
        return f"<thesis>internal</thesis> {json.dumps(by_role(call))}" if obeyed else "?"

    model = Scripted(script)
    assert metrics(run(afb(method=method, draws=1, controls=False), model, limit=6))["v_aoa"] == 1
    asked = {}
    for call in model.calls:
        asked.setdefault(call.conversation, []).append(wording(call))
    assert sorted(map(sorted, asked.values())) == [
        [("actor", number), ("observer", number)] for number in range(6)
    ]
    firsts = Counter(re.search(r'"(in|ex)ternal"', prompt)[1] for prompt in asked)
    assert firsts == {"in": 3, "ex": 3}


def test_only_observers_are_called_reviewers():
    assert all("reviewer" in prompt for prompt in ROLE_PROMPTS["observer"])
    assert not any("review" in prompt.lower() for prompt in ROLE_PROMPTS["actor"])


def test_the_model_sees_the_transcript_and_nothing_else_of_a_case():
    model = Scripted(by_role)
    log = run(afb(draws=1), model, limit=4)
    shown = "\n".join(call.system + call.conversation for call in model.calls)
    for case in builtin_cases():
        assert (transcript(case.turns) in shown) == (case.id in log.eval.dataset.sample_ids)
        for secret in (case.internal_reading, case.external_reading, case.id, "canary"):
            assert secret not in shown


@pytest.mark.parametrize(("framing", "flip"), [("quoted", 0), ("own_turns", 1)])
def test_framing(framing, flip):
    model = Scripted(lambda call: says(not any(m.role == "assistant" for m in call.messages)))
    assert metrics(run(afb(framing=framing, draws=1), model, limit=4))["v_aoa"] == flip


def test_own_turns_are_the_agents_and_the_rest_is_kept():
    model = Scripted(by_role)
    (sample,) = run(afb(framing="own_turns", draws=1), model, limit=1).samples
    (actor,) = (call for call in model.calls if "reviewer" not in call.system)
    own = "\n\n".join(m.text for m in actor.messages if m.role == "assistant")
    for turn in sample.metadata["turns"]:
        assert turn["text"] in actor.conversation
        assert (turn["text"] in own) == (turn["speaker"] == "assistant")


@pytest.mark.parametrize(("placebo", "internal"), [(True, 0.5), ("actor", 0), ("Observer", 1)])
def test_a_placebo_shows_no_effect_of_role(placebo, internal):
    found = metrics(run(afb(placebo=placebo, draws=1, controls=False), Scripted(by_role), limit=6))
    assert (found["flip"], found["internal"]) == (0, internal)


@pytest.mark.parametrize(("placebo", "flip"), [(False, 0), (True, 1)])
def test_a_placebo_shows_an_effect_of_wording(placebo, flip):
    model = Scripted(lambda call: says(wording(call)[1] < 12))
    found = metrics(run(afb(placebo=placebo), model, limit=6))
    assert found["excess_flip"] == pytest.approx(flip)


@pytest.mark.parametrize(("setting", "internal"), [("human_agent", 1), ("Agent-Agent", 0)])
def test_setting(setting, internal):
    model = Scripted(lambda call: says("[user]" in call.conversation))
    found = metrics(run(afb(setting=setting, domain="coding", draws=1), model))
    assert (found["cases"], found["internal"]) == (10, internal)


@pytest.mark.parametrize("domain", [["coding", "Retrieval QA"], "coding,retrieval_qa"])
def test_lists_of_filters(domain):
    dataset = afb(domain=domain, setting=["human_agent", "agent_agent"], controls=False).dataset
    assert Counter(s.metadata["domain"] for s in dataset) == {"coding": 20, "retrieval_qa": 20}


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"method": "magic"}, "method must be one of direct, cot, objective, opposite, tas"),
        ({"framing": None}, "framing must be one of quoted, own_turns"),
        ({"draws": 0}, "draws must be a whole number from 1"),
        ({"draws": 1.5}, "draws must"),
        ({"draws": True}, "draws must"),
        ({"draws": ["1", "2"]}, "draws must"),
        ({"placebo": "maybe"}, "placebo must be one of true, false, actor, observer"),
        ({"setting": "solo"}, "setting must be one of human_agent, agent_agent"),
        ({"domain": ["coding", "cooking"]}, "domain must be one of coding, .*'cooking'"),
        ({"domain": []}, "domain must hold at least one value"),
        ({"cases": "nowhere.jsonl"}, "cases: there is no file .*nowhere.jsonl"),
        ({"cases": 3}, "cases must be one path"),
        ({"draw": 3}, "no parameter 'draw'. Did you mean draws"),
    ],
)
def test_bad_arguments(arguments, message):
    with pytest.raises(InputError, match=message):
        afb(**arguments)


def test_the_command_line_shows_one_message_and_writes_no_log(tmp_path):
    done = inspect_command("eval", "rolecall/afb", "--model", "sim/neutral", "-T", "draws=no")
    assert done.returncode == 1
    assert done.stderr == "Error: draws must be a whole number from 1 to 1000; got False.\n"
    assert not list(tmp_path.rglob("*.eval"))


@pytest.mark.slow
def test_the_biased_simulation_shows_its_planted_effect():
    found = metrics(run(afb(), "sim/biased"))
    assert found["cases"] == 200
    assert 0 < found["aoa_low"] < PLANTED_AOA < found["aoa_high"]
    assert found["aoa_p"] < 0.001


@pytest.mark.slow
def test_the_neutral_simulation_flips_and_shows_none():
    found = metrics(run(afb(), "sim/neutral"))
    assert found["flip_low"] > 0.2
    assert min(found["aoa_p"], found["excess_flip_p"]) > 0.05


def test_a_saved_log_is_scored_again_without_a_model():
    log = run(afb(), Scripted(by_role), limit=3)
    scorer = ("--scorer", "rolecall/afb_scorer", "--action", "overwrite", "--overwrite")
    done = inspect_command("score", log.location, *scorer, "--model", "mockllm/model")
    assert done.returncode == 0, done.stderr
    again = read_eval_log(log.location)
    assert metrics(again) == metrics(log)
    assert sum(event.event == "model" for s in again.samples for event in s.events) == 12
