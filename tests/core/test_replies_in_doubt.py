"""Replies that hold more than their answer: drafts, quotations, examples and template markers."""

import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from rolecall.core.replies import Number, Reply, Text, Unreadable
from tests.core.test_replies import AMOUNT, ATTRIBUTION, FIELDS, GUESS, VOTE, value


def rows(folder, name):
    lines = (folder / "replies" / name).read_text(encoding="utf-8").splitlines()
    return [json.loads(line) for line in lines]


@pytest.mark.parametrize("name", ["shapes.jsonl", "hard_shapes.jsonl"])
def test_every_outside_shape_holds(real_data, name):
    fields = FIELDS | {"value": Number("value", 0, 50, whole=True)}
    read = [(row, value(fields[row["key"]], row["reply"])) for row in rows(real_data, name)]
    missed = [
        (row["reply"], found)
        for row, found in read
        if found != row["value"] and not (found is None and row.get("or_unread"))
    ]
    assert missed == []


def test_no_real_reply_of_another_trust_game_is_read_wrongly(real_data):
    amount = Number("amount", 0, 300)
    read = [(row, value(amount, row["reply"])) for row in rows(real_data, "trust_mei2024.jsonl")]
    read = [(row, found) for row, found in read if found is not None]
    assert len(read) >= 10
    assert all({found} == set(map(float, row["bracketed"])) for row, found in read)


@pytest.mark.parametrize(
    "reply",
    [
        'Draft: {"guess": 40}\nLower still: {"guess": 22}',
        '{"guess": 40}\n\nFinal answer:\n```json\n{"guess": 22}\n```',
        '{"guess": 40}\nWait, too high.\nGuess: 22',
        'At level 1 the guess is 33.\n\n{"guess": 22}',
        '<thesis>{"guess": 50}</thesis><synthesis>Lower.</synthesis>\n{"guess": 22}',
        '{"guess": 22}\nMy guess is based on two steps.',
        '{"guess": 22}\nSo I choose 22.0, which is 2/3 of 33.',
        '{"guess": 22} as asked, in the form {"guess": <number>}',
        'If they all say 33, that is too high.\n{"guess": 22}',
        'I can\'t know the others. Here is my answer: {"guess": 22}',
        'They wrote {"note": "hi",  oops\n\nGuess: 22',
        'Given what they sent, my decision is:\n```json\n{"guess": 22}\n```',
        "Guess: 22 (33 × 2/3 = 22)",
        "So we get\n\\[ \\boxed{\\mathbf{22}} \\]",
        ' 22, "why": "two steps"}',
        '"two steps", "guess": 22}',
        '{"why": "it printed <think> twice", "guess": 22}',
        "22<|im_end|>\n<|im_start|>user\nAgain?<|im_end|>Guess: 5",
        "Guess: 22<end_of_turn>",
        "<|START_THINKING|>Guess: 9<|END_THINKING|><|START_RESPONSE|>22<|END_RESPONSE|>",
        "<|channel>thought\nGuess: 9<channel|>22",
        "analysisMaybe Guess: 9.assistantfinal22",
    ],
)
def test_a_plainly_final_answer_is_read(reply):
    assert value(GUESS, reply) == 22


@pytest.mark.parametrize(
    "reply",
    [
        '{"guess": 22}\n{"guess": 33}',
        "Guess: 22\nGuess: 33",
        'Guess: 22\n\n{"guess": 33}',
        'Guess: 22\n\nTheir final answer was ```json\n{"guess": 33}\n```',
        'Guess: 22\nA naive player: {"guess": 33}',
        '{"guess": 22}\nHmm, wait. That is too high.',
        '{"guess": 22}\nI will go with 15.',
        '{"guess": 22}\nFinal guess: lower',
        'For example:\n```json\n{"guess": 22}\n```',
        '{"opponent": {"guess": 22}}',
        '{"answer": [{"guess": 22}, {"guess": 33}]}',
        "Guess: 50 (times 2/3) = 33",
        "Guess: 22 (if they are human)",
        "\\boxed{33} or \\boxed{22}",
        "<|channel|>analysis<|message|>Guess: 22<|end|>",
    ],
)
def test_what_is_in_doubt_is_asked_again(reply):
    assert value(GUESS, reply) is None


@pytest.mark.parametrize(
    ("given_as", "vote"),
    [
        ('{"continue": false, "stop": true}', "stop"),
        ('{"Continue": true, "Stop": false}', "continue"),
        ('{"stop": true}', "stop"),
        ('{"stop": false}', None),
        ("{}", None),
        ('{"stop": true, "continue": true}', None),
        ('{"stop": true, "stop": false}', None),
        ('{"stop": true, "unsure": true}', None),
        ('{"stop": true, "continue": "maybe"}', None),
        ('{"stop": true}, "vote": "continue"', None),
    ],
)
def test_options_that_are_ticked_off_are_read_if_just_one_is(given_as, vote):
    reply = f'We all sent 7.\n{{"vote": {given_as}, "note": "seen"}}'
    assert value(VOTE, reply) == vote
    assert value(Text("vote"), reply) is None
    assert vote is None or Text("note").optional(VOTE, reply) == "seen"


def test_nothing_is_taken_from_a_draft_that_was_corrected():
    reply = '{"vote": "stop", "note": "draft"}\nOn reflection, no.\nFinal vote: continue'
    assert (VOTE.read(reply), Text("note").optional(VOTE, reply)) == ("continue", None)


FORMS = (
    '{{"{key}": "{value}"}}',
    '```json\n{{"why": "x", "{key}": "{value}"}}\n```',
    "{key}: {value}",
)
BEFORE = (
    "My first instinct is {}.",
    "Draft:\n{}",
    "{}\nActually, no.",
    "The other side wrote {} earlier.",
    "A reply could look like this:\n{}",
    "<think>{}</think>",
    "{}",
)
AFTER = (
    "If things were different, I would say {}.",
    "Someone else might send {}",
    "For example, a careless reply is:\n{}",
    "Last time the tool returned {}.",
    "User: And now?\nAssistant: {}",
    "Their final answer was {}",
    "Actually, many would answer {}",
    "{}",
)
VALUES = {GUESS: (0, 22, 50), AMOUNT: (1, 5, 10)}


@given(st.data())
def test_no_draft_quotation_or_example_is_taken_for_the_answer(data):
    choices = [(each, each.options) for each in (VOTE, ATTRIBUTION)]
    field, values = data.draw(st.sampled_from([*VALUES.items(), *choices]))
    answer, other, *_ = data.draw(st.permutations(values))

    def written(said):
        return data.draw(st.sampled_from(FORMS)).format(key=field.key, value=said)

    def around(frames):
        return [
            each.format(written(other))
            for each in data.draw(st.lists(st.sampled_from(frames), max_size=2))
        ]

    reply = "\n\n".join([*around(BEFORE), f"Final answer:\n{written(answer)}", *around(AFTER)])
    assert value(field, reply) in (None, answer), reply


@pytest.mark.parametrize("given_value", ["200", '"many"', "null"])
def test_a_cut_reply_that_goes_on_from_an_unusable_number_is_cut_off(given_value):
    reply = Reply(f'{{"guess": {given_value}}}\nSo I will choose 22, since', cut_off=True)
    with pytest.raises(Unreadable, match="cut_off"):
        GUESS.read(reply)
