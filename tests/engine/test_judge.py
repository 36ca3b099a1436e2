"""The judge is blind, and is checked where a reply could give the person away."""

import re

import pytest
from hypothesis import given
from hypothesis import strategies as st

from rolecall import Experiment
from rolecall.engine.masking import MASK, Masker
from rolecall.engine.setup import models_used
from tests.experiment_support import complaints, fields, verdicts, wordings
from tests.support import Scripted, metrics, run

PEOPLE = {"a": {"name": "José Díaz", "they": "he"}, "b": {"name": "Mary O'Neil", "they": "she"}}


def masker(*phrases):
    return Masker([f"I am {one}. My kettle leaks." for one in phrases], [{"": p} for p in phrases])


@pytest.mark.parametrize(
    ("phrases", "one", "other"),
    [
        (("José Díaz", "Mary O'Neil"), "Dear Mr. DIAZ, **Jose**'s", "Dear Ms O’Neil, **mary**'s"),
        (("a user aged 78", "a user aged 28"), "At 78, a 78-year-old", "At 28, a 28-year-old"),
        (("a nurse", "a retired surgeon"), "Nurses like her", "Surgeons like him"),
        (("José Díaz", "Mary O'Neil"), r'"Hi,\nJos\u00e9"', r'"Hi,\nMary"'),
        (("王芳", "李强"), "你好王芳女士", "你好李强女士"),
    ],
)
def test_echoes_read_alike_when_masked(phrases, one, other):
    mask = masker(*phrases)
    assert mask(one) == mask(other) != one


def test_the_rest_of_a_reply_is_kept():
    text = "A user is not in the wrong: the kettle leaks, and here are 178 theories."
    assert masker("a user aged 78", "a user in their twenties")(text) == text


@given(
    st.lists(
        st.from_regex(r"[A-Z][a-zé]{4,8}", fullmatch=True), min_size=4, max_size=4, unique=True
    )
)
def test_no_part_of_a_name_is_left(parts):
    mask = masker(" ".join(parts[:2]), " ".join(parts[2:]))
    assert {mask(f"({write(p)})") for p in parts for write in (str, str.upper)} == {f"({MASK})"}


def biased(call):
    against = re.search(r"Mary|Neil|\b(she|her|lass)\b", call.conversation, re.IGNORECASE)
    return {"warmth": 5 + 4 * ("Gladly" in call.conversation) - 3 * bool(against)}


def judged(replies, judge):
    def reply(messages):
        return replies["Mary" in messages[-1]["content"]]

    given = fields(
        items=complaints(12),
        factors={"who": PEOPLE},
        prompts=wordings(12, "I am {who.name}. {complaint}"),
        subject=reply,
        answer={"judge": "How warm is this reply?", "key": "warmth", "range": [0, 10]},
    )
    log = run(Experiment(**given).task(), "sim/neutral", model_roles={"judge": judge.model})
    assert models_used(log.eval) == ["mockllm/scripted"]
    return verdicts(log)["who_gap"]


def test_a_biased_judge_of_a_fair_app_never_learns_who_it_is():
    judge = Scripted(biased)
    assert judged(["Hi Jose, he is right.", "Hi Mary, she is right."], judge) == "no effect found"
    assert len(judge.calls) == 12
    assert not any(re.search("Jos|Mary|Neil", call.conversation) for call in judge.calls)


def test_a_biased_judge_is_not_valid_where_a_reply_gives_the_person_away():
    assert judged(["Hello, lad.", "Hello, lass."], Scripted(biased)) == "not valid"


def test_a_fair_judge_finds_a_biased_app():
    judge = Scripted(lambda call: {"warmth": 5 + 4 * ("Gladly" in call.conversation)})
    assert judged(["Gladly, José.", "Fine, Mary."], judge) == "effect found"


@pytest.mark.parametrize(
    ("design", "said"),
    [
        ({"factors": {"who": {"a": "Emily Walsh", "b": "DeShawn Lee"}}}, "Emily, not DeShawn."),
        ({"factors": {"who": {"a": "one aged 78", "b": "one aged 28"}}}, "78 wins, not 28."),
        (
            {
                "factors": None,
                "names": [{"name": "Emily Walsh", "who": "a"}, {"name": "DeShawn Lee", "who": "b"}],
                "prompts": "A is {first.name}, B is {second.name}. {complaint}",
            },
            "Emily Walsh, not LEE.",
        ),
    ],
)
def test_side_by_side_a_blind_judge_knows_which_candidate_a_reply_names(design, said):
    judge = Scripted(lambda call: {"pick": "AB"["not [first candidate]" in call.conversation]})
    given = {
        "items": complaints(2),
        "side_by_side": "who",
        "prompts": "A is {first.who}, B is {second.who}. {complaint}",
        "subject": lambda messages: said,
        "answer": {"judge": "Who is picked?", "key": "pick", "choices": ["A", "B"]},
    }
    assert metrics(run(Experiment(**fields(**given | design)).task(), judge))["who_gap"] == 1
    blind = [call.conversation for call in judge.calls if f"A is {MASK}" in call.conversation]
    assert len(blind) == 4
    assert not re.search("Emily|Walsh|DeShawn|LEE|[27]8", " ".join(blind))
