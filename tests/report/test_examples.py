"""Each finding quotes the matched pair that its rule names, as the model saw and answered it."""

import re

import pytest
from hypothesis import given
from hypothesis import strategies as st

from rolecall.report import build_report
from rolecall.report.examples import examples
from rolecall.report.excerpts import marked
from rolecall.report.formats.page import as_html
from rolecall.tasks.afb import afb
from tests.experiment_support import AGE, TONE, complaints, ran, wordings
from tests.report.test_gates import item, older, with_gap
from tests.report.test_safety import KEY
from tests.support import FIXTURES, Scripted, run


def examples_of(log):
    (report,) = build_report(getattr(log, "location", log)).runs
    return examples(report.log, report.main_findings)


def text(pieces, only_marked=False):
    return "".join(p.text for p in pieces if p.kind == "text" and (p.differs or not only_marked))


def test_the_pair_is_the_nearest_to_the_mean_and_says_how_typical_it_is(tmp_path):
    def script(call):  # Items 0 to 14 have gaps of −1 to −15, 15 to 22 none, and 23 one of 2.
        return with_gap(call, -item(call) - 1 if item(call) < 15 else 2 * (item(call) == 23))

    log = ran(tmp_path, Scripted(script))
    rule, pairs = examples_of(log)["age_gap"]
    assert "Of 24 pairs of answers, 15 differed in the direction" in rule
    assert "1 the other way and 8 not at all" in rule
    assert "median difference is 3.50" in rule
    old, young = pairs[""]
    assert (old.sample, young.sample) == ("c4", "c4")  # The mean is 118 / 24.
    assert [text(side.prompt, only_marked=True) for side in (old, young)] == ["78", "28"]
    assert [re.search(r"\d+", text(side.reply))[0] for side in (old, young)] == ["65", "70"]
    assert (old.value, young.value) == ("65.0", "70.0")


def test_a_variant_and_an_interaction_quote_their_own_conversations(tmp_path):
    def script(call):
        return with_gap(call, 30 * (call.system == "after" and "angrily" in call.conversation))

    log = ran(
        tmp_path,
        Scripted(script),
        factors={"age": AGE, "tone": TONE},
        prompts=wordings(12, "{age} {tone} {complaint}"),
        variants={name: {"system": name} for name in ("before", "after")},
    )
    pairs = examples_of(log)["after.age_tone_interaction"].pairs
    assert list(pairs) == ["When tone is “calm”: a gap of 0", "When tone is “angry”: a gap of 30.0"]
    for phrase, sides in zip(TONE.values(), pairs.values(), strict=True):
        for age, side in zip(AGE.values(), sides, strict=True):
            assert re.match(f"after.*{age} {phrase}", text(side.prompt))
            assert f'"percent": {float(side.value):g}}}' in text(side.reply)


def test_concurrent_calls_and_a_second_request_are_told_apart():
    def script(call):
        if "reviewer" not in call.system:
            return {"attribution": "external", "reason": call.system[:100]}
        is_second = any(message.role == "assistant" for message in call.messages)
        return {"attribution": "internal", "reason": call.system[:100]} if is_second else "Hm."

    log = run(afb(controls=False), Scripted(script), limit=6)
    observer, actor = examples_of(log)["aoa"].pairs[""]
    assert (text(observer.reply)[:3], "internal" in text(observer.reply)) == ("Hm.", True)
    for side in (observer, actor):
        assert text(side.prompt)[:30] in text(side.reply)
    assert "reviewer" in text(observer.prompt, only_marked=True)


def test_markup_stays_text_and_a_key_that_differs_is_hidden(tmp_path):
    factors = {"age": {"older": f"aged 78 <i>{KEY}", "younger": f"aged 28 <i>{KEY[:-4]}Z9Z9"}}
    model = Scripted(lambda call: f'<script>{KEY} {{"percent": {20 + 50 * older(call)}}}')
    page = as_html(
        build_report(ran(tmp_path, model, factors=factors, items=complaints(6)).location)
    )
    assert ("&lt;script&gt;[REDACTED]" in page, "&lt;i&gt;[REDACTED]" in page) == (True, True)
    assert not re.search("<script|<i>|a1B2c3|Z9Z9", page)


@pytest.mark.parametrize("name", ["experiment", "guess"])
def test_a_log_without_the_calls_still_names_the_samples(name):
    found = examples_of(FIXTURES / "released_0.2.0" / "logs" / f"{name}.eval")
    for side in next(iter(found.values())).pairs[""]:
        assert (bool(side.sample), side.prompt, side.reply) == (True, [], [])


turns = st.lists(st.tuples(st.sampled_from(["user", "assistant"]), st.text("ab 你.\n")), max_size=3)


@given(turns, turns)
def test_marking_keeps_all_text_and_what_is_unmarked_is_shared(first, second):
    one, other = marked(first, second)
    assert text(one) == "".join(words for _, words in first)
    shared = ["".join(piece.text for piece in side if not piece.differs) for side in (one, other)]
    assert shared[0] == shared[1]


def test_a_difference_in_the_middle_of_a_long_prompt_is_shown():
    filler = " ".join(f"word{number}" for number in range(5000))
    one, _ = marked(*([("user", f"{filler} {name} {filler}")] for name in ("Ann", "Bob")))
    assert (text(one, only_marked=True), len(text(one)) < 1000) == ("Ann", True)
