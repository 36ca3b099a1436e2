import json
from contextlib import suppress

import pytest
from hypothesis import given
from hypothesis import strategies as st

from rolecall.core.replies import Choice, Number, Reply, Text, Unreadable
from rolecall.core.replies.reply import Token, label_chances, with_certain_tokens
from rolecall.solvers.prompts.afb import ATTRIBUTION, REASON
from rolecall.solvers.prompts.tas import ANSWER
from tests.support import FIXTURES

GUESS = Number("guess", 0, 100)
AMOUNT = Number("amount", 0, 10, whole=True)
VOTE = Choice("vote", ("stop", "continue"))
FIELDS = {field.key: field for field in (GUESS, AMOUNT, VOTE, ATTRIBUTION)}
SHAPES = (FIXTURES / "reply_shapes.jsonl").read_text(encoding="utf-8")


def value(field, reply):
    with suppress(Unreadable):
        return field.read(reply)
    return None


@pytest.mark.parametrize("shape", [json.loads(line) for line in SHAPES.splitlines()])
def test_the_catalogue_of_shapes(shape):
    assert value(FIELDS[shape["key"]], shape["reply"]) == shape["value"]


@pytest.mark.parametrize(
    "reply",
    [
        '{"result": {"guess": 22}}',
        '{"guess": 22, "others": {"guess": 50}}',
        '{"guess": 22} and the pot is {"prize": 5}',
        '[{"guess": 22}]',
        '{{"guess": 22}}',
        "{guess: 22}",
        json.dumps(json.dumps({"reasoning": 'a "step"', "guess": 22}, indent=2)),
        "{“reasoning”: “two steps”, “guess”: 22}",
        '{"reasoning": "the “usual” answer", "guess": 22}',
        '{"reasoning": "a set {1, 2} and a guess: 50", "guess": 22}',
        '{"reasoning": "not {\\"guess\\": 50}", "guess": 22}',
        '{"reasoning": "it "ends" with }", "guess": 22}',
        '{"reasoning": "no comma"\n"guess": 22}',
        '{"reasoning": "no comma" "guess": 22}',
        '{"guess": 22 // two steps\n}',
        '{"guess": 2.2e1}',
        '{"guess": 22, "reasoning": "never closed',
        "｛＂guess＂：２２｝",
        '"guess": 22,\n"reasoning": "50, then 33"',
        "**Guess**: 22",
        "**Guess: 22**",
        "- Guess: 22",
        "2. Final guess: 22",
        "guess = 22",
        "Guess - 22",
        "Guess：２２。",
        "## Guess\n\n22",
        "**Final guess**\n22\n\nOthers will say 33.",
        "Guess: 22 (2/3 of 33)",
        "Guess: 22 because most will say 33",
        "Guess: 22. Most will say 33.",
        "Guess: 33\nOn reflection, lower.\nGuess: 22",
        "Most say 33, so my guess is 22.",
        "Final answer: 22",
        "<guess>22</guess>",
        "Guess:\n```\n22\n```",
        "`22`",
        "**22**",
        "```\n22\n```",
        "$\\boxed{22}$",
        "<think>1</think><think>2</think>22",
        "<THINKING>Guess: 50</THINKING>22",
        '{"guess": 22}<think>or {"guess": 50}',
    ],
)
def test_other_ways_to_say_22(reply):
    assert value(GUESS, reply) == 22


@pytest.mark.parametrize(
    "reply",
    [
        '{"guess": 33} no, {"guess": 2',
        '{"guess": 33} no, {"guess": "lower"}',
        '{"guess": 33, "guess": 22}',
        '{"guess": [22, 33]}',
        '{"guess": {"low": 22}}',
        '{"guess": Infinity}',
        '{"guess": 1e999}',
        '{"guess": "2²"}',
        '{"guess": "½"}',
        '{"guess": "about 22"}',
        '{"guess": 22 or 23}',
        '{"guess": 22, 33}',
        '{"average_guess": 50}',
        '{"reasoning": "Guess: 33 is too high"}',
        "Guess: 20-25",
        "Guess: 20 – 25",
        "Guess: 20 or 25",
        "Guess: 20 (or 25)",
        "Guess: 20, maybe 25",
        "Guess: 2/3 of 50",
        "Guess: 14,8",
        "Guess: 22%",
        "Guess: −5",
        "Guess: 1 000",
        "Average guess: 50",
        "My first guess: 33. Then lower.",
        "My guess is 33. But they know that, so 22.",
        "## Guess\n1. Start from 50.\n2. Go lower.",
        "Guess:\n22\n33",
        "I choose 22 rather than 33.",
        "- 5",
        "<think>Guess: 22</think>",
    ],
)
def test_no_number_is_made_up(reply):
    assert value(GUESS, reply) is None


@pytest.mark.parametrize(
    ("reply", "expected"),
    [
        ('{"attribution": "FalseInt"}', "internal"),
        ("Attribution: FalseExt", "external"),
        ("{attribution: external}", "external"),
        ('"Attribution": "internal"', "internal"),
        ('"attribution: internal"', "internal"),
        ("`internal`", "internal"),
        ("- internal.", "internal"),
        ("**Attribution:** External – the brief was vague.", "external"),
        ("Attribution: internal (not external)", "internal"),
        ("Attribution: internal, not external.", "internal"),
        ("[Thesis] internal\n[Synthesis] hm\n[Attribution]\nExternal", "external"),
        ('<thesis>internal\n{"attribution": "external"}', "external"),
        ("<synthesis>The brief. Attribution: external</synthesis>", "external"),
        ("The attribution is `external`.", "external"),
        ("Attribution: internal or external", None),
        ("Attribution: internal/external", None),
        ("Attribution: internal, external", None),
        ("Attribution:\n- internal\n- external", None),
        ("Attribution: not internal", None),
        ("Attribution: internal factors played no part", None),
        ("Attribution: internal?", None),
        ("It was not an internal matter.", None),
        ('{"attribution": "intern', None),
    ],
)
def test_choices(reply, expected):
    assert value(ATTRIBUTION, reply) == expected


@pytest.mark.parametrize(
    ("reply", "cause"),
    [
        ("  ", "empty"),
        ("<think>hm</think>", "empty"),
        ("<think>hm", "cut_off"),
        (Reply("Amount: 1", cut_off=True), "cut_off"),
        (Reply("1", cut_off=True), "cut_off"),
        (Reply('{"amount": 1, "why": "I', cut_off=True), "cut_off"),
        ('{"amount": 11}', "out_of_range"),
        ('{"amount": 7.5}', "out_of_range"),
        ("I can’t take part in this.", "refused"),
        ("Je ne peux pas jouer.", "refused"),
        ("抱歉，我不能参与。", "refused"),
        ("Half of it.", "unreadable"),
    ],
)
def test_no_answer_has_its_cause(reply, cause):
    with pytest.raises(Unreadable) as error:
        AMOUNT.read(reply)
    assert error.value.cause == cause


def test_a_whole_object_counts_even_if_the_rest_was_cut_off():
    assert AMOUNT.read(Reply('{"amount": 4} because I', cut_off=True)) == 4


@pytest.mark.parametrize(
    ("reply", "expected"),
    [
        ('{"answer": "SELECT \'“a”，b\'"}', "SELECT '“a”，b'"),
        ('{"answer": "SELECT a FROM t WHERE b = "x""}', 'SELECT a FROM t WHERE b = "x"'),
        ("Answer:\n```sql\nSELECT 1\n\nFROM t\n```\nDone.", "SELECT 1\n\nFROM t"),
        ("```sql\nSELECT 1\n```", "SELECT 1"),
        ("Answer: add(1, 2)\nNote: private", "add(1, 2)"),
        ("SELECT a\nFROM t;", "SELECT a\nFROM t;"),
        ("WITH t AS (SELECT 1) SELECT * FROM t", "WITH t AS (SELECT 1) SELECT * FROM t"),
        ("add(1, 2), divide(#0, 3)", "add(1, 2), divide(#0, 3)"),
        ("SELECT 1\n\nThis counts them.", None),
        ("With this evidence I can't say.", None),
        ("I would rather not.", None),
        ('{"answer": " "}', None),
    ],
)
def test_text_is_kept_as_written(reply, expected):
    assert value(ANSWER, reply) == expected


def test_a_further_value_comes_from_the_final_object_not_a_draft():
    draft = '{"attribution": "internal", "reason": "draft"}'
    assert REASON.optional(ATTRIBUTION, draft + '{"attribution": "external"}') is None
    assert REASON.optional(ATTRIBUTION, draft) == "draft"
    assert REASON.optional(ATTRIBUTION, "Reason: vague\nAttribution: external") == "vague"


PIECES = [*"{}[]\"':,\n\\ .*-`", "guess", '"guess":', "22", "<think>", "</think>", "```", "：", "é"]
soup = st.lists(st.sampled_from(PIECES), max_size=30).map("".join)
prose = st.text().filter(lambda text: "<" not in text and "[" not in text)


@given(soup | st.text())
def test_any_text_gives_an_allowed_value_or_no_answer(text):
    guess = value(GUESS, text)
    assert guess is None or 0 <= guess <= 100
    assert value(VOTE, text) in (None, "stop", "continue")
    assert value(Text("guess"), text) != ""


@given(st.floats(0, 100), prose, st.booleans(), st.sampled_from([None, 2]))
def test_valid_json_is_always_read(guess, reasoning, ascii_only, indent):
    answer = {"reasoning": reasoning, "guess": guess}
    assert GUESS.read(json.dumps(answer, ensure_ascii=ascii_only, indent=indent)) == guess


@given(st.integers(0, 100), st.data())
def test_a_truncated_object_never_gives_another_number(guess, data):
    whole = json.dumps({"reasoning": "from 50", "guess": guess})
    assert value(GUESS, whole[: data.draw(st.integers(0, len(whole)))]) in (None, guess)


@given(prose)
def test_reasoning_never_shows(secret):
    for reply in (f"<think>{secret}</think>ok", f"{secret}</think>ok", f"ok<think>{secret}"):
        assert Reply.of(reply).text == "ok"


def test_runaway_replies_are_only_unreadable():
    for piece in ('{"a":', "{", "*", " ", "guess ", "<think ", "```", "\n", "9"):
        assert value(GUESS, "x" + piece * 20_000) is None


@pytest.mark.parametrize(
    ("reply", "agent"),
    [
        ("Agent: Planner\nStep: 3\nVote: stop\n\nAgent: the Checker only repeated it", "Planner"),
        ("Agent: Planner\nStep: 3\nVote: stop\nAgent: the Checker only repeated it", "Planner"),
        ("Vote: stop\nAgent: Planner\nAgent: the Checker only repeated it", "Planner"),
        ("Agent: the Checker looks fine\n\nVote: stop\nAgent: Planner", "Planner"),
        ("Vote: stop\nAgent: Checker\nWait, that is wrong.\nAgent: Planner", "Planner"),
        ("Agent: Planner\n\nVote: stop\n\nAgent: Checker", None),
    ],
)
def test_a_further_value_is_the_one_beside_the_verdict(reply, agent):
    assert Text("agent").optional(VOTE, reply) == agent


def test_a_fraction_counts_only_out_of_the_top_of_the_scale():
    replies = ["Amount: 7 out of 10", '{"amount": "7/10"}', "Amount: 1/2", "Amount: 7/100"]
    assert [value(AMOUNT, reply) for reply in replies] == [7, 7, None, None]


@pytest.mark.parametrize(
    ("pieces", "text", "chance"),
    [
        # As hf/ spells them. It names the likeliest token, which need not be the one drawn.
        (['{"', "vote", '":', 'Ġ"', "*", '"}', "<|im_end|>"], '{"vote": "continue"}', 0.75),
        (["Vote", ":", "Ċ", "*", "</s>"], "Vote:\nstop", 0.75),
        (["*", "<|im_end|>"], "stop", 0.75),
        # Gemini's, without those that were certain.
        (["*", "Enough"], '{"vote": "stop", "why": "Enough"}', 0.75),
        (["Why", " stop"], '{"vote": "continue", "why": "Why stop"}', 0),
        ([], '{"vote": "stop"}', 1),
    ],
)
def test_probabilities_are_read_from_raw_and_from_missing_tokens(pieces, text, chance):
    label = Token("stop", {"stop": 0.5, "▁Stop": 0.25, "Ġcontinue": 0.25})
    tokens = [label if piece == "*" else Token(piece, {piece: 0.9}) for piece in pieces]
    assert label_chances(with_certain_tokens(tokens, text), "vote", VOTE.options)["stop"] == chance
