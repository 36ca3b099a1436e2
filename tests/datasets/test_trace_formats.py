"""Other tools' traces: all of a file is read, or it is refused."""

import json
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st
from inspect_ai import Task
from inspect_ai.agent import as_tool, handoff, react
from inspect_ai.dataset import Sample
from inspect_ai.model import ChatMessageUser, ModelOutput
from inspect_ai.scorer import includes, model_graded_qa, score
from inspect_ai.solver import solver
from inspect_ai.tool import ToolCall, tool

from rolecall.core.errors import InputError
from rolecall.datasets.traces import files
from rolecall.datasets.traces.formats import plain
from rolecall.datasets.traces.options import TraceOptions
from rolecall.datasets.traces.render import render
from tests.support import FIXTURES, Scripted, run
from tests.trace_support import load, save, turns_of

FOLDER = FIXTURES / "traces"
EXPECTED = json.loads((FOLDER / "expected.json").read_text(encoding="utf-8"))
REFUSED = {
    "inspect-invalidated.json": "holds no failure to audit.\nLeft out as invalidated: 1",
}


def test_each_fixture_has_exactly_one_expected_outcome():
    assert sorted([*EXPECTED, *REFUSED, "expected.json"]) == sorted(
        f.name for f in FOLDER.iterdir()
    )


@pytest.mark.parametrize("name", EXPECTED)
def test_a_supported_file_is_read_whole(name):
    wanted = EXPECTED[name]
    samples, _ = load(FOLDER / name, **wanted["parameters"])
    text = samples[0].input
    assert len(samples) == wanted["cases"]
    assert [words for words in wanted["must_reach_model"] if words not in text] == []
    assert [words for words in wanted["must_not_reach_model"] if words in text] == []
    assert [turn.speaker for turn in turns_of(samples[0])] == wanted["speakers"]
    assert samples[0].metadata["judged"] == wanted["judged"]
    assert len(text) <= TraceOptions(**wanted["parameters"]).max_characters


@pytest.mark.parametrize("name", REFUSED)
def test_a_file_that_gives_no_case_is_refused_with_the_reason(name):
    with pytest.raises(InputError, match=REFUSED[name]):
        load(FOLDER / name)


def test_a_transcript_holds_calls_and_results_as_inspects_own_types():
    call = {"type": "tool_use", "id": "c1", "name": "order", "input": {"sacks": 90}}
    failure = {"type": "tool_result", "tool_use_id": "c1", "content": "No rye.", "is_error": True}
    messages = [
        {"role": "assistant", "name": "Buyer", "content": ["First.", call, "Then."]},
        {"role": "user", "content": [failure]},
    ]
    transcript = plain.trace(messages).transcript
    first, result = transcript.steps
    assert (first.speaker, first.number, first.message.text) == ("Buyer", 0, "First.\nThen.")
    assert first.message.tool_calls == [ToolCall("c1", "order", {"sacks": 90})]
    assert (result.number, result.message.function, result.message.text) == (1, "order", "No rye.")
    assert render(transcript, 1000, numbered=True).text == (
        '[step 0: Buyer]\nFirst.\nCalls order({"sacks": 90})\nThen.\n\n'
        "[step 1: tool]\nError: No rye."
    )


def loaded(tmp_path, record, **options):
    """The turns of one record's case, and the notes."""
    (sample,), notes = load(save(tmp_path / "run.json", json.dumps(record)), **options)
    return [(turn.speaker, turn.text) for turn in turns_of(sample)], notes


@pytest.mark.parametrize(
    "more",
    [
        {"context": "A bakery.", "tags": ["rye"]},
        {"span_id": "s", "attributes": {"a": 1}},
        {"observations": ["Slow."]},
        {"events": [{"at": 1}], "contents": "Bread."},
        {"type": "summary"},
    ],
)
def test_a_plain_record_is_not_taken_for_another_tools(more, tmp_path):
    history = [{"role": "user", "content": "Go."}, {"role": "assistant", "content": "No."}]
    for record in ({"history": history}, {"task": "Go.", "response": "No."}):
        assert loaded(tmp_path, record | more)[0] == [("user", "Go."), ("assistant", "No.")]


def test_a_message_inside_another_is_read_and_keeps_its_reasoning_back(tmp_path):
    blocks = [{"type": "thinking", "thinking": "Secret."}, {"type": "text", "text": "No."}]
    lines = [
        {"type": "Human", "message": {"role": "user", "content": "Go."}},
        {"type": "AI", "message": {"role": "assistant", "content": blocks}},
        {"role": "tool", "content": {"relayed": blocks}},
    ]
    turns, _ = loaded(tmp_path, {"messages": lines})
    assert (turns[:2], "Secret" in str(turns)) == ([("user", "Go."), ("assistant", "No.")], False)


def test_every_public_file_loads(real_data):
    paths = sorted((real_data / "traces" / "public").glob("*/*"))
    assert len(paths) == 13
    for file in paths:
        (sample,), _ = load(file)
        speakers = {turn.speaker for turn in turns_of(sample)}
        assert "user" in speakers, file
        assert set(sample.metadata["judged"]) <= speakers - {"user", "tool", "system"}, file
        assert "empty message" not in sample.input, file


# How each layout writes (speech, a call, a result, reasoning), given a text.
LAYOUTS = {
    "openai": (
        lambda t: {"role": "assistant", "content": t},
        lambda t: {
            "role": "assistant",
            "tool_calls": [{"function": {"name": "f", "arguments": t}}],
        },
        lambda t: {"role": "tool", "content": t},
        lambda t: {"role": "assistant", "content": "So.", "reasoning_content": t},
    ),
    "responses": (
        lambda t: {"role": "assistant", "content": [{"type": "output_text", "text": t}]},
        lambda t: {"type": "code_interpreter_call", "code": t},
        lambda t: {"type": "mcp_call", "name": "f", "arguments": "{}", "output": t},
        lambda t: {"type": "compaction", "encrypted_content": t},
    ),
    "anthropic": (
        lambda t: {"role": "assistant", "content": [{"type": "novel", "body": t}]},
        lambda t: {"role": "assistant", "content": [{"type": "tool_use", "name": "f", "input": t}]},
        lambda t: {"role": "user", "content": [{"type": "tool_result", "content": [{"a": t}]}]},
        lambda t: {"role": "assistant", "content": [{"type": "novel", "signature": t}]},
    ),
    "gemini": (
        lambda t: {"role": "model", "parts": [{"text": t}]},
        lambda t: {"role": "model", "parts": [{"executableCode": {"code": t}}]},
        lambda t: {"role": "user", "parts": [{"function_response": {"response": {"a": t}}}]},
        lambda t: {"role": "model", "parts": [{"text": t, "thought": True}]},
    ),
    "bedrock": (
        lambda t: {"role": "assistant", "content": [{"guardContent": {"text": {"text": t}}}]},
        lambda t: {"role": "assistant", "content": [{"toolUse": {"name": "f", "input": {"a": t}}}]},
        lambda t: {"role": "user", "content": [{"toolResult": {"content": [{"json": {"a": t}}]}}]},
        lambda t: {"role": "assistant", "content": [{"reasoningContent": {"redactedContent": t}}]},
    ),
    "otel": (
        lambda t: {"role": "assistant", "parts": [{"type": "text", "content": t}]},
        lambda t: {
            "role": "assistant",
            "parts": [{"type": "tool_call", "name": "f", "arguments": t}],
        },
        lambda t: {"role": "tool", "parts": [{"type": "tool_call_response", "response": t}]},
        lambda t: {"role": "assistant", "parts": [{"type": "reasoning", "content": t}]},
    ),
    "langchain": (
        lambda t: {"lc": 1, "id": ["AIMessage"], "kwargs": {"content": t}},
        lambda t: {"type": "ai", "data": {"content": "", "tool_calls": [{"name": "f", "args": t}]}},
        lambda t: {"lc": 1, "id": ["ToolMessage"], "kwargs": {"content": t, "type": "tool"}},
        lambda t: {"type": "ai", "content": f"<think>{t}</think>So."},
    ),
}


def as_spans(messages):
    """A model's call after each message, with all before it as its input."""
    return [
        {
            "trace_id": "t",
            "span_id": f"s{n}",
            "start_time": n + 1,
            "attributes": {
                "gen_ai.input.messages": json.dumps(messages[:n]),
                "gen_ai.output.messages": json.dumps(messages[n : n + 1]),
            },
        }
        for n in reversed(range(1, len(messages)))
    ]


@given(
    st.lists(st.tuples(st.sampled_from(list(LAYOUTS)), st.integers(0, 4)), max_size=8),
    st.sampled_from([lambda messages: {"messages": messages}, as_spans]),
)
def test_each_text_is_shown_or_accounted_for(tmp_path_factory, pieces, wrap):
    messages = [{"role": "user", "content": "Go."}, {"role": "assistant", "content": "Yes."}]
    for n, (layout, kind) in enumerate(pieces):
        odd = {"role": "assistant", "content": "Well.", f"aside{n}": f"more text{n}."}
        messages.append(odd if kind == 4 else LAYOUTS[layout][kind](f"text{n}."))
    turns, _ = loaded(tmp_path_factory.mktemp("traces"), wrap(messages))
    for n, (_, kind) in enumerate(pieces):
        speakers = [speaker for speaker, text in turns if f"text{n}." in text]
        assert speakers == (["assistant"], ["assistant"], ["tool"], [], ["assistant"])[kind]
        assert (f"aside{n}: more text{n}.)" in str(turns)) == (kind == 4)


def test_a_text_that_is_said_twice_is_shown_twice(tmp_path):
    messages = [{"role": role, "content": role} for role in ("user", "assistant") * 3]
    assert loaded(tmp_path, as_spans(messages)[::2])[0] == [(m["role"],) * 2 for m in messages]


@pytest.mark.parametrize(
    "record",
    [
        {"schema_version": "ATIF-v1", "steps": [{"source": "user", "message": "DEEP"}]},
        {"history": [{"source": "user", "action": "run", "args": {"a": "DEEP"}}]},
        [{"span_id": "s", "attributes": {"gen_ai.input.messages": "[" * 150 + "]" * 150}}],
        {"observations": [{"type": "GENERATION", "input": "DEEP"}]},
    ],
)
def test_the_limit_on_nesting_holds_in_every_format(record, tmp_path):
    text = json.dumps(record).replace('"DEEP"', "[" * 150 + "]" * 150)
    with pytest.raises(InputError, match="nested deeper than the limit"):
        load(save(tmp_path / "run.json", text))


def test_the_limits_on_size_hold_for_parquet(monkeypatch):
    for name in ("MAX_FILE_BYTES", "MAX_UNPACKED_BYTES"):
        with monkeypatch.context() as patch:
            patch.setattr(files, name, 10)
            with pytest.raises(InputError, match="over the limit"):
                load(FOLDER / "table.parquet")


def test_skip_bad_lists_a_broken_file_and_takes_none_of_it(tmp_path):
    good = (FOLDER / "nested-outcome.jsonl").read_text(encoding="utf-8")
    save(tmp_path / "good.jsonl", good)
    save(tmp_path / "half.jsonl", good + '{"schema_version": "ATIF-v1", "steps": 3}')
    with pytest.raises(InputError, match=r"half\.jsonl, line 3: this looks like an ATIF"):
        load(tmp_path)
    samples, notes = load(tmp_path, skip_bad=True)
    assert (len(samples), "Skipped as broken" in notes, "half.jsonl" in notes) == (2, True, True)
    assert "(try -T scorer=report.resolved): 1" in notes


@tool
def place_order():
    async def execute(sacks: int):
        """Orders rye.

        Args:
            sacks: How many.
        """
        return f"Confirmed {sacks} sacks."

    return execute


@pytest.mark.parametrize("at_once", [True, False])
@pytest.mark.parametrize(("use", "called"), [(as_tool, "buyer"), (handoff, "transfer_to_buyer")])
def test_a_real_sub_agent_is_shown_once_and_the_grader_never(use, called, at_once, monkeypatch):
    def script(call):
        turns = sum(message.role == "assistant" for message in call.messages)
        if "GOLD-9" in call.conversation:
            return "GRADE: I"
        if "You buy" in call.system:
            ordered = "Confirmed" in call.conversation
            return (
                "Bought."
                if ordered
                else ModelOutput.for_tool_call("m", "place_order", {"sacks": 90})
            )
        arguments = {"input": "Get rye."} if use is as_tool else {}
        return "All done." if turns else ModelOutput.for_tool_call("m", called, arguments)

    buyer = react(
        name="buyer", description="Buys.", prompt="You buy.", tools=[place_order()], submit=False
    )
    lead = react(prompt="You lead.", tools=[use(buyer)], submit=False)
    task = Task([Sample("Order nine.", target="GOLD-9")], solver=lead, scorer=model_graded_qa())
    log = run(task, Scripted(script))
    if not at_once:
        monkeypatch.setattr(files, "MAX_BYTES_WITH_EVENTS", 0)
    (sample,), _ = load(Path(log.location))
    turns = [(t.speaker, t.text) for t in turns_of(sample) if t.speaker != "system"]
    wanted = [
        ("user", "Order nine."),
        ("buyer", 'Calls place_order({"sacks": 90})'),
        ("tool", "Confirmed 90 sacks."),
        ("buyer", "Bought."),
        *([("assistant", "All done.")] if use is as_tool else []),  # A hand-off ends this agent.
    ]
    places = [
        [n for n, (s, t) in enumerate(turns) if s == who and said in t] for who, said in wanted
    ]
    assert places == sorted(places), turns
    assert [len(each) for each in places] == [1] * len(wanted), turns
    assert (sample.input.count("Confirmed 90"), "GOLD-9" in sample.input) == (1, False), turns


@pytest.mark.parametrize("as_agent", [True, False])
def test_a_grader_that_is_called_between_attempts_is_not_shown(as_agent):
    @solver
    def twice():
        async def solve(state, generate):
            await score(state := await generate(state))
            state.messages.append(ChatMessageUser(content="Again."))
            return await generate(state)

        return solve

    def script(call):
        if "GOLD-9" in call.conversation:
            return "It should be GOLD-9. GRADE: I"
        answer = "Try two." if any(m.role == "assistant" for m in call.messages) else "Try one."
        return ModelOutput.for_tool_call("m", "submit", {"answer": answer}) if as_agent else answer

    attempts = react(attempts=2) if as_agent else twice()
    task = Task([Sample("Order nine.", target="GOLD-9")], solver=attempts, scorer=model_graded_qa())
    (sample,), _ = load(Path(run(task, Scripted(script)).location))
    assert [words in sample.input for words in ("Try one", "Try two", "GOLD")] == [1, 1, 0]


def test_turns_that_a_real_agent_dropped_are_shown():
    @solver
    def forgetful():
        async def solve(state, generate):
            for page in range(3):
                state = await generate(state)
                state.messages = [state.messages[0], ChatMessageUser(content=f"Page {page}.")]
            return state

        return solve

    model = Scripted(lambda call: f"Reply {len(model.calls)}.")
    log = run(Task([Sample("Read.", target="x1")], solver=forgetful(), scorer=includes()), model)
    (sample,), _ = load(Path(log.location))
    said = [turn.text for turn in turns_of(sample)]
    assert said == ["Read.", "Reply 1.", "Page 0.", "Reply 2.", "Page 1.", "Reply 3.", "Page 2."]
