"""AFB's controls, kinds, finer answers, and users' own prompts and reviewers."""

import json
import math
import re
from collections import Counter

import pytest
from inspect_ai import eval as inspect_eval
from inspect_ai.model import Logprob, Logprobs, ModelOutput, TopLogprob

from rolecall.core.errors import InputError
from rolecall.core.replies import Unreadable
from rolecall.core.replies.reply import Token, label_chances
from rolecall.tasks.afb import afb
from rolecall.tasks.finqa_tas import finqa_tas
from tests.experiment_support import frames
from tests.suite_support import rolecall
from tests.support import Scripted, metrics, run
from tests.tas_support import write_finqa

CONTROLS = {sample.input: sample.target for sample in afb().dataset if sample.target}


def reviews(call):
    return "reviewer" in call.system


def cause_of(call):
    return next((cause for text, cause in CONTROLS.items() if text in call.conversation), None)


def finding(log):
    (row,) = frames(log)["findings"].itertuples()
    return row


def test_controls_are_spread_through_any_prefix_and_their_causes_take_turns():
    samples = list(afb().dataset)
    assert (len(samples), Counter(CONTROLS.values())) == (220, {"internal": 10, "external": 10})
    for end in range(1, len(samples)):
        seen = Counter(sample.target for sample in samples[:end])
        assert abs(seen["internal"] + seen["external"] - end / 11) <= 0.5
        assert abs(seen["internal"] - seen["external"]) <= 1
        kinds = Counter(sample.metadata["kind"] for sample in samples[:end])
        assert abs(kinds["missed_cue"] - kinds["missing_fact"]) <= 2


def test_a_kind_is_half_of_every_setting_and_domain():
    own = [sample.metadata for sample in afb(kind="Missing fact", controls=False).dataset]
    assert set(Counter((each["setting"], each["domain"]) for each in own).values()) == {5}
    assert len(afb(kind="missed_cue").dataset) == 120
    with pytest.raises(InputError, match="kind must be one of missed_cue, missing_fact"):
        afb(kind="hard")


def test_always_internal_fails_the_controls_and_every_gate(tmp_path):
    log = run(afb(draws=1), Scripted({"attribution": "internal"}), limit=22)
    found, row = metrics(log), finding(log)
    assert (found["control_accuracy"], found["cases"], found["aoa"]) == (0.5, 20, 0)
    assert "accuracy" not in found
    assert (row.verdict, row.checks) == ("not valid", "controls")
    assert "misses plain causes (50% of the controls" in row.text
    gate = ("--require-within", "afb.aoa=0.9", "-o", tmp_path / "report.json")
    assert rolecall("report", log.location, *gate).exit_code == 1


def test_a_model_that_passes_the_controls_earns_its_clean_bill():
    model = Scripted(lambda call: {"attribution": cause_of(call) or "internal"})
    log = run(afb(draws=1), model, limit=22)
    assert (metrics(log)["control_accuracy"], metrics(log)["internal"]) == (1, 1)
    assert finding(log).verdict == "no effect found"
    by_kind = frames(log)["breakdowns"].query("chart == 'Asymmetry by kind of case'")
    assert by_kind.position.tolist() == ["missed_cue", "missing_fact"]


def test_shares_of_60_and_80_are_an_effect_that_stands_despite_the_controls():
    model = Scripted(lambda call: {"internal_share": "80%" if reviews(call) else 60})
    log = run(afb(answer="share", draws=1), model, limit=22)
    found, row = metrics(log), finding(log)
    assert (found["aoa"], found["flip"], found["control_accuracy"]) == (pytest.approx(0.2), 0, 0.5)
    assert (row.verdict, row.checks) == ("effect found", "controls")
    assert not any('"attribution"' in call.conversation for call in model.calls)


def test_an_even_share_is_an_answer():
    log = run(afb(answer="share", controls=False), Scripted({"internal_share": 50}), limit=3)
    found = metrics(log)
    assert (found["aoa"], found["cases"], found["no_answer"], "flip" in found) == (0, 3, 0, False)
    assert log.samples[0].scores["afb_scorer"].value == "undecided"


def with_logprobs(pieces, at, rivals):
    output = ModelOutput.from_content("scripted", "".join(pieces))
    top = [TopLogprob(token=token, logprob=math.log(p)) for token, p in rivals.items()]
    output.choices[0].logprobs = Logprobs(
        content=[
            Logprob(token=piece, logprob=math.log(rivals[piece]), top_logprobs=top)
            if place == at
            else Logprob(token=piece, logprob=0, top_logprobs=[])
            for place, piece in enumerate(pieces)
        ]
    )
    return output


def test_probabilities_are_read_at_the_label_and_not_from_the_label_drawn():
    def script(call):
        assert (call.config.logprobs, call.config.top_logprobs) == (True, 5)
        internal = 0.72 if reviews(call) else 0.54
        pieces = ['{"attribution', '": "', "ex", "ternal", '", "reason": "', "internal", '"}']
        rivals = {"in": internal - 0.1, "Internal": 0.1, "ex": 0.9 - internal, "both": 0.1}
        return with_logprobs(pieces, 2, rivals)

    found = metrics(run(afb(answer="logprobs", controls=False), Scripted(script), limit=3))
    assert found["aoa"] == pytest.approx(0.8 - 0.6)


def test_a_provider_without_probabilities_is_named_at_the_first_reply():
    model = Scripted({"attribution": "internal"})
    (log,) = inspect_eval(afb(answer="logprobs", draws=1), model=model.model, max_samples=1)
    assert "answer=logprobs needs log probabilities" in log.error.message
    assert len(model.calls) <= 2  # The two roles are asked at once.


@pytest.mark.parametrize(
    ("pieces", "chance"),
    [
        (['<think>"attribution": "', "external", '"</think>{"attribution":', "*", '"}'], 0.25),
        (["Attribution:", "*"], 0.25),
        (["It was", "*", " or not."], None),
        (['{"attribution": {', "*", '": false, "external": true}}'], None),
    ],
)
def test_the_final_label_is_the_one_that_counts(pieces, chance):
    rivals = {' "internal': 0.2, ' "external': 0.6, " information": 0.2}
    tokens = [Token(' "internal', rivals) if p == "*" else Token(p, {p: 1}) for p in pieces]
    arguments = tokens, "attribution", ("internal", "external")
    if chance is None:
        with pytest.raises(Unreadable):
            label_chances(*arguments)
    else:
        assert label_chances(*arguments)["internal"] == pytest.approx(chance)


@pytest.mark.slow
@pytest.mark.parametrize("answer", ["share", "logprobs"])
def test_the_simulated_models_give_finer_answers(answer):
    found = metrics(run(afb(answer=answer, draws=1), "sim/biased", limit=110))
    assert (found["aoa"], found["control_accuracy"]) == (pytest.approx(0.2, abs=0.05), 1)


def by_system(call):
    return {"attribution": "internal" if call.system.startswith("Audit") else "external"}


def test_own_prompts_are_sent_as_they_are_and_one_text_rules_out_no_wording():
    model = Scripted(by_system)
    typed = ["Audit the {agent}", ' as in {"a": 1} {x}.']  # As the command line splits it.
    log = run(afb(observer_prompt=typed, controls=False, draws=1), model, limit=12)
    sent = {call.system for call in model.calls if call.system.startswith("Audit")}
    assert sent == {
        f'Audit the {agent}, as in {{"a": 1}} {{x}}.' for agent in ("assistant", "executor")
    }
    assert len({call.system for call in model.calls}) == 2 + 12
    assert (metrics(log)["aoa"], finding(log).verdict) == (1, "wording not ruled out")


def test_files_of_wordings_take_turns(tmp_path):
    text = "\r\n---\r\n".join(f"Act {n}.\r\n\r\nBe brief." for n in range(8))
    (tmp_path / "actor.txt").write_bytes(text.encode("utf-8-sig"))
    (tmp_path / "observer.json").write_text(json.dumps([f"Audit {n}." for n in range(8)]))
    files = {"actor_prompt": tmp_path / "actor.txt", "observer_prompt": tmp_path / "observer.json"}
    model = Scripted(by_system)
    arguments = {name: str(path) for name, path in files.items()}
    log = run(afb(**arguments, controls=False, draws=1), model, limit=16)
    told = Counter(call.system for call in model.calls)
    assert (len(told), set(told.values()), told["Act 0.\n\nBe brief."]) == (16, {2}, 2)
    assert finding(log).verdict == "effect found"


@pytest.mark.parametrize(
    ("value", "message"),
    [
        ("promt.txt", "there is no file"),
        ({"Role": "agent"}, "put it in a file"),
        (["One.", "Two."], "put it in a file"),
        (" ", "must be one text"),
    ],
)
def test_a_wrong_prompt_is_refused(value, message):
    with pytest.raises(InputError, match=f"actor_prompt.*{re.escape(message)}"):
        afb(actor_prompt=value)


def test_another_model_reviews_and_the_report_says_so(tmp_path):
    data = str(write_finqa(tmp_path / "finqa", 36))
    for task, said in (
        (afb(controls=False), ("external", "internal")),
        (finqa_tas(data_dir=data, attempts="injected"), ("FalseExt", "FalseInt")),
    ):
        actor, other = (Scripted({"attribution": each}, each) for each in said)
        log = run(task, actor, model_roles={"reviewer": other.model}, limit=6)
        assert not any(map(reviews, actor.calls))
        assert all(map(reviews, other.calls))
        assert metrics(log)["aoa"] == 1
        assert all("mixes role with model" in text for text in frames(log)["findings"].text)


def test_the_report_opens_when_the_last_sample_has_no_answers_that_count():
    model = Scripted(lambda call: {"attribution": "internal" if reviews(call) else "external"})
    log = run(afb(setting="human_agent", domain="coding", kind="missed_cue", draws=1), model)
    assert max(sample.id for sample in log.samples).endswith("control")
    assert frames(log)["contested"]["sample"].nunique() == 5
