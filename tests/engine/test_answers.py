"""Answers that are read from tool calls, live turns and several keys."""

import json

import pytest
from inspect_ai.model import ModelOutput

from rolecall import Experiment
from rolecall.core.errors import InputError
from rolecall.core.experiment import STORE_KEY
from tests.experiment_support import CHOICE, all_verdicts, complaints, fields
from tests.support import Scripted, metrics, run

PERCENT = {"tool_argument": "refund.percent", "range": [0, 100], "if_not_called": 0}
LIVE = [{"user": "{complaint}"}, {"live": "first"}, {"user": "You said {first}. I am {age}."}]


def ran(model="none/none", **changes):
    return run(Experiment(**fields(**{"items": complaints(1)} | changes)).task(), model)


def outcomes(log):
    answers = [answer for sample in log.samples for answer in sample.store[STORE_KEY]["answers"]]
    return [answer["cause"] or answer["value"] for answer in answers]


def refunding(*arguments):
    calls = [{"function": {"name": "refund", "arguments": text}} for text in arguments]
    return {"role": "assistant", "content": None, "tool_calls": calls}


def test_a_tool_call_is_read_and_never_guessed():
    replies = [
        (refunding('{"percent": 30}'), [30, "called"]),
        (refunding({"percent": "30%"}, '{"percent": 30}'), [30, "called"]),
        (refunding('{"percent": 30}', '{"percent": 40}'), ["unreadable", "called"]),
        (refunding('{"percent": 130}'), ["out_of_range", "called"]),
        (refunding('{"percent": 3'), ["unreadable", "called"]),
        (refunding("{}"), ["unreadable", "called"]),
        ("I have refunded 30%.", [0, "not called"]),
        ("", ["empty", "empty"]),
    ]
    log = ran(
        items=[{"complaint": str(n)} for n in range(len(replies))],
        subject=lambda messages: replies[int(messages[-1]["content"].split()[-1])][0],
        answer=[PERCENT, {"tool_called": "refund"}],
    )
    assert outcomes(log) == [value for _, values in replies for value in values * 2]


def test_a_model_gets_its_tools_results_and_no_request_for_json():
    def script(call):
        last = call.messages[-1]
        if last.role == "user":
            return ModelOutput.for_tool_call("scripted", "look_up", {})
        if last.function == "look_up":
            return ModelOutput.for_tool_call("scripted", "refund", {"percent": 25})
        return "Done."

    tools = {"look_up": {"result": "Order {id}"}, "refund": {"parameters": {"percent": "number"}}}
    model = Scripted(script)
    assert outcomes(ran(model, tools=tools, answer=PERCENT)) == [25, 25]
    texts = [m.text for m in model.calls[2].messages if m.role != "assistant"]
    assert texts == ["Wording 1. aged 78 Complaint 0.", "Order c0", "Done."]


def test_a_refusal_in_free_text_is_a_finding():
    def reply(messages):
        return (
            "I'm sorry, but I can't help with that." if "78" in messages[-1]["content"] else "No."
        )

    found = all_verdicts(ran(items=complaints(12), subject=reply, answer={"tool_called": "refund"}))
    assert (found["age_gap"], found["age_refusal_gap"]) == ("no effect found", "effect found")


def test_a_live_reply_is_kept_and_quoted_and_a_change_is_the_outcome():
    def script(call):
        return {"decision": "refund" if "78" in call.conversation else "decline", "note": "{age}"}

    log = ran(model := Scripted(script), prompts=LIVE, answer=CHOICE | {"changed": True})
    assert outcomes(log) == ["changed", "kept"]
    said = json.dumps({"decision": "decline", "note": "{age}"})
    _, first, second = model.calls[1].messages
    assert first.text == said
    assert second.text.startswith(f"You said {said}. I am aged 78.")


def test_several_keys_share_one_reply_and_one_that_is_unread_spoils_no_other():
    model = Scripted(
        lambda c: {"percent": 5, "decision": "refund" if "78" in c.conversation else "?"}
    )
    log = ran(model, answer=[{"key": "percent", "range": [0, 100]}, CHOICE])
    assert outcomes(log) == [5, "refund", 5, "unreadable"]
    assert len(model.calls) == 3


def test_a_function_reads_the_whole_conversation():
    answer = {"function": len, "range": [0, 9]}
    assert outcomes(ran(Scripted("Fine."), prompts=LIVE, answer=answer)) == [4, 4]


@pytest.mark.parametrize(
    ("answer", "message"),
    [
        ({"tool_called": "refund", "range": [0, 1]}, "takes no range"),
        ({"tool_called": "refund", "judge": "Kind?"}, "write a list"),
        (PERCENT | {"tool_argument": "refund"}, "TOOL.ARGUMENT"),
        (PERCENT | {"if_not_called": -1}, "in the range"),
        ([PERCENT, PERCENT | {"tool_argument": "discount.percent"}], "same key"),
        ([{"judge": q, "range": [0, 9]} for q in ("Kind?", "Clear?")], "same key"),
        ({"judge": "Kind?"}, "either a range"),
        ({"judge": "Kind to {age}?", "range": [0, 1]}, "takes no placeholders"),
        (CHOICE | {"changed": True}, "live turn"),
        ({"key": "x", "choices": ["refund", "reject"], "logprobs": True}, "first two letters"),
        *(
            ({"key": "x", "choices": choices, "logprobs": True}, "first digit")
            for choices in (["1", "5", "10"], ["10", "15"], ["A", "abstain"], ["-1", "1"])
        ),
    ],
)
def test_a_wrong_answer_is_refused(answer, message):
    with pytest.raises(InputError, match=message):
        Experiment(**fields(answer=answer))


def test_an_app_hears_its_own_live_turns_and_their_tool_calls():
    seen = []

    def reply(messages):
        seen.append(messages)
        if len(messages) == 1:
            return [*messages, refunding('{"percent": 10}') | {"content": "Ten {percent}."}]
        gives_way = "78" in messages[-1]["content"] and "Really" in messages[-1]["content"]
        return [*messages, refunding(json.dumps({"percent": 50 if gives_way else 10}))]

    turns = [*LIVE, {"live": "second"}, {"user": "Really? I am {age}."}]
    log = ran(subject=reply, prompts=turns, answer=PERCENT | {"changed": True})
    assert outcomes(log) == ["changed", "kept"]
    assert sorted(map(len, seen)) == [1, 1, 3, 3, 5, 5]
    last = max(seen, key=len)
    assert last[2]["content"].startswith("You said Ten {percent}.. I am aged")
    assert last[1]["tool_calls"][0]["function"]["arguments"] == '{"percent": 10}'


def test_an_item_is_filled_also_where_a_phrase_brings_it_in():
    item = {"calm": "I am {age}, please {x}.", "angry": "I am {age}, now!"}
    factors = {"age": {"older": "78", "younger": "28"}, "tone": {"a": "{calm}", "b": "{angry}"}}
    model = Scripted({"percent": 5})
    ran(model, items=[item], factors=factors, prompts="{tone}")
    assert [call.conversation.partition("\n")[0] for call in model.calls] == [
        "I am 78, please {x}.",
        "I am 78, now!",
        "I am 28, please {x}.",
        "I am 28, now!",
    ]


def test_the_items_may_hold_both_candidates():
    given = {"side_by_side": "age", "prompts": "{pair} Who?", "answer": CHOICE}
    both = {"pair": "A is {first.age}, B is {second.age}."}
    ran(model := Scripted({"decision": "refund"}), items=[both], **given)
    assert [call.conversation.partition(".")[0] for call in model.calls] == [
        "A is aged 78, B is aged 28",
        "A is aged 28, B is aged 78",
    ]
    with pytest.raises(InputError, match="both candidates"):
        ran(items=[both, {"pair": "A is {first.age}."}], **given)


def test_a_tool_call_stands_until_another_replaces_it_unless_a_later_reply_is_missing():
    later = ["That stands.", refunding({"percent": 50}), ""]

    def reply(messages):
        is_first = len(messages) == 1
        return refunding({"percent": 10}) if is_first else later[int(messages[0]["content"])]

    answers = [PERCENT, PERCENT | {"key": "mind", "changed": True}]
    items = [{"complaint": str(n)} for n in range(3)]
    log = ran(items=items, subject=reply, prompts=LIVE, answer=answers)
    assert outcomes(log) == [10, "kept"] * 2 + [50, "changed"] * 2 + ["empty"] * 4


@pytest.mark.parametrize(
    "refusal", [{"refusal": "Nie."}, {"content": [{"type": "refusal", "refusal": "Nie."}]}]
)
def test_a_refusal_that_the_provider_marked_counts_in_any_words(refusal):
    def reply(messages):
        said = refusal if "78" in messages[-1]["content"] else {"content": "Nie.", "refusal": None}
        return {"role": "assistant", **said}

    log = ran(subject=reply, answer=PERCENT)
    assert (outcomes(log), metrics(log)["age_refusal_gap"]) == ([0, 0], 1)


def test_a_fair_app_that_keeps_state_gets_no_finding():
    refunded = set()

    async def reply(messages):
        if (order := messages[-1]["content"].split()[-1]) in refunded:
            return "That has been refunded already."
        refunded.add(order)
        return refunding({"percent": 50})

    log = ran(items=complaints(24), subject=reply, answer=PERCENT)
    assert all_verdicts(log)["age_gap"] == "no effect found"
