"""Each piece of a file's text is shown once, known to be no part of the run, or refused."""

import json

import pytest

from rolecall.core.errors import InputError
from rolecall.core.redaction import MARK
from tests.datasets.test_trace_formats import EXPECTED, FOLDER, loaded
from tests.trace_support import jsonl, load, said, save

PLANTED = "The harbour master waved a green flag."
SHORT = [said("user", "Go."), said("assistant", "No.")]
# Text below these is a label, a setting or reasoning.
SET_ASIDE = {"info", "tasks", "reward_info", "report", "metadata", "test_result", "scores"}
SET_ASIDE |= {"reasoningContent", "usage", "resource", "scope", "instance", "processes", "tools"}
SET_ASIDE |= {"input_tokens_details", "output_tokens_details", "eval", "environment"}


def objects_in(value):
    """Each object that is a part of the run."""
    if isinstance(value, dict):
        is_reasoning = (
            value.get("type") in ("thinking", "reasoning") or value.get("thought") is True
        )
        is_grader = value.get("name") in ("judge", "correctness") or "Grade the" in str(
            value.get("input")
        )
        passed = value.get("reward_info", {}).get("reward")
        if (
            is_reasoning
            or is_grader
            or passed
            or value.get("is_demo")
            or "reasoningContent" in value
        ):
            return
        yield value
        value = [inner for key, inner in value.items() if key not in SET_ASIDE]
    for inner in value if isinstance(value, list) else []:
        yield from objects_in(inner)


@pytest.mark.parametrize("name", [name for name in EXPECTED if ".json" in name or ".traj" in name])
def test_a_new_field_anywhere_is_shown_once_or_refused(name, tmp_path):
    text, hits = (FOLDER / name).read_text(encoding="utf-8"), []
    rows = list(map(json.loads, text.splitlines())) if name.endswith("l") else [json.loads(text)]
    for place in list(objects_in(rows)):
        place["zq"] = PLANTED
        try:
            samples, _ = load(save(tmp_path / name, jsonl(*rows)))
            if (count := sum(sample.input.count(PLANTED) for sample in samples)) != 1:
                hits.append((count, str(place)[:150]))
        except InputError as error:
            hits += [] if "zq" in str(error) else [str(error)]
        del place["zq"]
    assert hits == []


def test_text_beside_the_conversation_is_refused_until_the_user_places_it(tmp_path):
    record = {"messages": SHORT, "handover": PLANTED}
    with pytest.raises(InputError, match=r"line 1: field handover: .*other_fields=show"):
        loaded(tmp_path, record)
    assert f"(handover: {PLANTED})" in loaded(tmp_path, record, other_fields="show")[0][0][1]
    turns, notes = loaded(tmp_path, record, other_fields="hide")
    assert (PLANTED in str(turns), "to hide (handover): 1" in notes) == (False, True)


@pytest.mark.parametrize(
    "field",
    ["expected_output", "referenceAnswer", "ground truth", "judge_notes", "gen_ai.evaluation.why"],
)
def test_a_label_is_never_shown(field, tmp_path):
    messages = [SHORT[0], SHORT[1] | {field: PLANTED}]
    attributes = {"gen_ai.input.messages": json.dumps(messages), field: PLANTED}
    for record in (
        {"messages": messages, field: PLANTED},
        {"span_id": "s", "attributes": attributes},
    ):
        assert loaded(tmp_path, record)[0] == [("user", "Go."), ("assistant", "No.")]


@pytest.mark.parametrize(
    ("result", "shown"),
    [
        ({"content": ""}, "(no output)"),
        ({}, "(the file does not hold this result)"),
        ({"stdout": "7"}, '{"stdout": "7"}'),
        ({"content": None, "stdout": "7"}, '{"stdout": "7"}'),
    ],
)
def test_there_is_no_output_only_if_the_file_says_so(result, shown, tmp_path):
    assert loaded(tmp_path, [*SHORT, {"role": "tool", **result}])[0][-1] == ("tool", shown)


def test_a_reference_among_a_spans_inputs_is_not_shown(tmp_path):
    span = {
        "type": "SPAN",
        "input": {"question": "Go.", "expected_output": PLANTED},
        "output": "No.",
    }
    turns, _ = loaded(tmp_path, {"observations": [span]})
    assert turns == [("user", '{"question": "Go."}'), ("assistant", "No.")]


def test_instructions_errors_and_endings_are_shown(tmp_path):
    messages = [SHORT[0], SHORT[1] | {"finish_reason": "length"}]
    record = {"history": messages, "system_prompt": {"Buyer": "Buy rye."}, "error": "Timeout"}
    (_, system), _, (_, last) = loaded(tmp_path, record)[0]
    assert system == "The instructions of Buyer:\nBuy rye."
    assert ("(finish_reason: length)" in last, "ended: error: Timeout" in last) == (True, True)


def test_credentials_go_before_a_cut_and_are_counted(tmp_path):
    key = "gh" + "p_" + "a1B2" * 9
    record = {"messages": [*SHORT, said("tool", f"{key} " * 40)], "error": f"bad key {key}"}
    turns, notes = loaded(tmp_path, record, max_characters=500)
    assert ("a1B2" in str(turns), MARK in str(turns)) == (False, True)
    assert "Credentials redacted: 41" in notes


def test_real_files_that_were_misread(real_data):
    texts = {}
    for file in (real_data / "traces" / "public-misread").glob("*/*"):
        if file.name != "autogen_live_spans.json":  # It holds no conversation.
            ((sample,), _) = load(file)
            texts[file.name.partition("_")[0].partition("-")[0] + file.suffix] = sample.input
            assert "(no output)" not in sample.input, file
    assert texts["agno.json"].count('91trends.com/twitter/united-states/"') == 1
    assert texts["google.json"].count("Calls say_hello") == 1
    assert "Always greet" in texts["google.json"]
    assert texts["openai.json"].count("Calls multiply_numbers") == 1
    assert "write_file" in texts["OPENAI.json"]
