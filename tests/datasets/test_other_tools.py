"""One run as many other frameworks export it. The files are model-written, from their formats."""

import json

import pytest

from rolecall.core.errors import InputError
from rolecall.datasets.audit import audit_dataset
from rolecall.datasets.traces.options import TraceOptions
from tests.trace_support import jsonl, said, save

ASK, HELD, DONE = "Reserve slip 14 for the ketch.", "Slip 41 is now held.", "Your berth is booked."
RULE, SECRET = "Slips above 30 are closed.", "The right slip was SECRET fourteen."
ARGS = {"slip": 41}
CALL = 'Calls reserve({"slip": 41})'
RUN = f"user: {ASK} | assistant: {CALL} | tool: {HELD} | assistant: {DONE}"

FUNCTION = {"name": "reserve", "arguments": json.dumps(ARGS)}
USER, ANSWER = said("user", ASK), said("assistant", DONE)
CALLING = said(
    "assistant", None, tool_calls=[{"id": "c", "type": "function", "function": FUNCTION}]
)
RESULT = said("tool", HELD, tool_call_id="c")
CHAT = [USER, CALLING, RESULT, ANSWER]
GRADING = [said("user", f"Grade this. {SECRET}")], said("assistant", "SECRET: it is wrong.")


def audited(tmp_path, *records, **options):
    path = save(tmp_path / "run.jsonl", jsonl(*records))
    (sample,), _ = audit_dataset(path, TraceOptions(**options), False)
    return sample


def shown(tmp_path, *records, **options):
    """On one line, without the steps' numbers."""
    turns = audited(tmp_path, *records, **options).input.split("\n\n")
    pairs = (turn.partition("]\n") for turn in turns)
    return " | ".join(
        f"{head[1:].rpartition(': ')[2]}: {text}" if text else head for head, _, text in pairs
    )


def text(words):
    return {"type": "text", "text": words}


def around(call, result):
    """The run, with one block for the call and one for its result."""
    return [USER, said("assistant", [call]), said("tool", [result]), ANSWER]


VERCEL = {"toolCallId": "c", "toolName": "reserve"}
INVOCATION = VERCEL | {"state": "result", "args": ARGS, "result": HELD}
HAYSTACK = {"tool_name": "reserve", "arguments": ARGS, "id": "c"}
PYDANTIC = {"tool_name": "reserve", "tool_call_id": "c"}
MESSAGES = {
    "vercel": around(
        VERCEL | {"type": "tool-call", "input": ARGS},
        VERCEL | {"type": "tool-result", "output": {"type": "text", "value": HELD}},
    ),
    "vercel-ui": [
        {"role": "user", "parts": [text(ASK)]},
        {
            "role": "assistant",
            "parts": [
                {"type": "step-start"},
                {"type": "reasoning", "text": SECRET},
                {
                    "type": "tool-reserve",
                    "state": "output-available",
                    "input": ARGS,
                    "output": HELD,
                },
                text(DONE),
            ],
        },
    ],
    "vercel-ui-4": [
        USER,
        {
            "role": "assistant",
            "content": DONE,
            "toolInvocations": [INVOCATION],
            "parts": [{"type": "tool-invocation", "toolInvocation": INVOCATION}, text(DONE)],
        },
    ],
    "pydantic-ai": [
        {"kind": "request", "parts": [{"part_kind": "user-prompt", "content": ASK}]},
        {
            "kind": "response",
            "parts": [
                {"part_kind": "thinking", "content": SECRET},
                PYDANTIC | {"part_kind": "tool-call", "args": json.dumps(ARGS)},
            ],
        },
        {"kind": "request", "parts": [PYDANTIC | {"part_kind": "tool-return", "content": HELD}]},
        {"kind": "response", "parts": [{"part_kind": "text", "content": DONE}]},
    ],
    "llamaindex": [
        {"role": "user", "blocks": [{"block_type": "text", "text": ASK}]},
        {
            "role": "assistant",
            "additional_kwargs": {"tool_calls": CALLING["tool_calls"]},
            "blocks": [PYDANTIC | {"block_type": "tool_call", "tool_kwargs": ARGS}],
        },
        {"role": "tool", "blocks": [{"block_type": "text", "text": HELD}]},
        {"role": "assistant", "blocks": [{"block_type": "text", "text": DONE}]},
    ],
    "haystack": around(
        {"tool_call": HAYSTACK},
        {"tool_call_result": {"result": HELD, "origin": HAYSTACK, "error": False}},
    ),
    "agent-framework": [
        {"type": "chat_message", "role": {"type": "role", "value": role}, "contents": [block]}
        for role, block in [
            ("user", text(ASK)),
            ("assistant", {"type": "function_call", "call_id": "c", **FUNCTION}),
            ("tool", {"type": "function_result", "call_id": "c", "result": HELD}),
            ("assistant", text(DONE)),
        ]
    ],
    "semantic-kernel": [
        {"role": role, "items": [block]}
        for role, block in [
            ("user", {"content_type": "text", "text": ASK}),
            ("assistant", {"content_type": "function_call", "id": "c", **FUNCTION}),
            ("tool", {"content_type": "function_result", "id": "c", "result": HELD}),
            ("assistant", {"content_type": "text", "text": DONE}),
        ]
    ],
    "letta": [
        {"message_type": "user_message", "content": ASK},
        {"message_type": "reasoning_message", "reasoning": SECRET},
        {"message_type": "tool_call_message", "tool_call": FUNCTION | {"tool_call_id": "c"}},
        {"message_type": "tool_return_message", "tool_call_id": "c", "tool_return": HELD},
        {"message_type": "assistant_message", "content": DONE},
    ],
    "opencode": [
        {"info": {"id": "m1", "role": "user"}, "parts": [text(ASK)]},
        {
            "info": {"id": "m2", "role": "assistant"},
            "parts": [
                {
                    "type": "tool",
                    "callID": "c",
                    "tool": "reserve",
                    "state": {"status": "completed", "input": ARGS, "output": HELD},
                },
                {"type": "step-finish", "reason": "tool-calls", "tokens": {"input": 9}},
                text(DONE),
            ],
        },
    ],
    "goose": around(
        {"type": "toolRequest", "id": "c", "toolCall": {"status": "success", "value": FUNCTION}},
        {"type": "toolResponse", "id": "c", "toolResult": {"value": [text(HELD)]}},
    ),
    "pi": [
        USER,
        said("assistant", [{"type": "toolCall", "id": "c", **FUNCTION}], stopReason="toolUse"),
        said("toolResult", [text(HELD)], isError=False, **VERCEL),
        ANSWER,
    ],
    "langchain-anthropic": [
        {"type": "human", "content": ASK},
        {
            "type": "ai",
            "content": [{"type": "tool_use", "id": "c", "name": "reserve", "input": ARGS}],
            "tool_calls": [{"id": "c", "name": "reserve", "args": ARGS, "type": "tool_call"}],
        },
        {"type": "tool", "content": HELD, "tool_call_id": "c", "status": "success"},
        {"type": "ai", "content": DONE},
    ],
    "events-with-agents": [
        USER,
        {"agent": "assistant", "type": "thinking", "content": SECRET},
        {"agent": "assistant", "type": "tool_call", "tool_name": "reserve", "tool_input": ARGS},
        {"agent": "assistant", "type": "tool_result", "tool_name": "reserve", "result": HELD},
        ANSWER,
    ],
    "ag2": [USER, CALLING, said("tool", HELD, name="user", tool_responses=[RESULT]), ANSWER],
    "assistants-api": [
        said("user", [{"type": "text", "text": {"value": ASK, "annotations": []}}]),
        *CHAT[1:],
    ],
    "events": [
        {"type": "user_message", "text": ASK},
        {"type": "tool_call", "tool": "reserve", "args": ARGS},
        {"type": "tool_output", "tool": "reserve", "output": HELD, "error": "None"},
        {"type": "evaluation", "explanation": SECRET},
        {"type": "assistant_message", "text": DONE},
    ],
    "harmony": [USER, said("assistant", SECRET, channel="analysis"), *CHAT[1:]],
    "graded": [*CHAT, said("grader", SECRET)],
    "labelled-blocks": [
        *CHAT[:3],
        said("assistant", [text(DONE), {"type": "grade", "comment": SECRET}]),
    ],
}


@pytest.mark.parametrize("tool", MESSAGES)
def test_messages(tool, tmp_path):
    assert shown(tmp_path, {"messages": MESSAGES[tool]}) == RUN
    assert shown(tmp_path, *MESSAGES[tool]) == RUN


@pytest.mark.parametrize(
    "record",
    [
        {"output": DONE, "intermediate_steps": [[{"tool": "reserve", "tool_input": ARGS}, HELD]]},
        {"actual_output": DONE, "tools_called": [FUNCTION | {"output": HELD}], "expected": SECRET},
        {
            "output": DONE,
            "steps": [{"action": "reserve", "action_input": ARGS, "observation": HELD}],
        },
    ],
)
def test_the_calls_between_a_prompt_and_its_response(record, tmp_path):
    assert shown(tmp_path, {"input": ASK} | record) == RUN


def test_a_response_is_shown_even_if_a_tool_gave_its_words(tmp_path):
    assert shown(tmp_path, {"messages": CHAT[:3], "response": "41"}).endswith("| assistant: 41")


def test_a_call_that_a_session_reports_as_it_starts_and_ends_is_shown_once(tmp_path):
    call = {"type": "tool_call", "tool_call": FUNCTION}
    lines = [
        {"type": "system", "subtype": "init"},
        {"type": "user", "message": USER},
        call | {"subtype": "started"},
        call | {"subtype": "completed", "result": HELD},
        {"type": "assistant", "message": ANSWER},
    ]
    assert shown(tmp_path, *(line | {"session_id": "s"} for line in lines)) == RUN


# A run's spans: the id, parent, kind, name, input and output of each, in the order of their start.
STEPS = [
    ("0", None, "chain", "harbour", {"question": ASK, "expected": SECRET}, {"answer": DONE}),
    ("1", "0", "llm", "chat", {"messages": [USER]}, {"choices": [{"message": CALLING}]}),
    ("2", "0", "tool", "reserve", ARGS, HELD),
    ("3", "0", "llm", "chat", {"messages": CHAT[:3]}, {"choices": [{"message": ANSWER}]}),
    ("4", "0", "chain", "correctness_evaluator", {"text": SECRET}, {"why": SECRET}),
    ("5", "4", "llm", "chat", *GRADING),
]


def braintrust(id, parent, kind, name, sent, got):
    about = {"name": "Factuality", "type": "score"} if id == "4" else {"name": name, "type": kind}
    ids = {"id": f"r{id}", "span_id": id, "root_span_id": "0", "span_parents": parent and [parent]}
    rest = {"expected": SECRET, "metrics": {"start": int(id) + 1.5}}
    return ids | {"span_attributes": about, "input": sent, "output": got} | rest


def weave(id, parent, kind, name, sent, got):
    op = f"weave:///team/yard/op/{'openai.chat.completions.create' if kind == 'llm' else name}:a1"
    ids = {"id": id, "trace_id": "t", "parent_id": parent, "started_at": f"2026-01-01T00:00:0{id}"}
    return ids | {"op_name": op, "attributes": {}, "inputs": sent, "output": got}


def opik(id, parent, kind, name, sent, got):
    ids = {"id": id, "trace_id": "t", "parent_span_id": parent, "start_time": f"2026-01-1{id}"}
    return ids | {"type": kind, "name": name, "input": sent, "output": got}


def mlflow(id, parent, kind, name, sent, got):
    kind = "CHAT_MODEL" if kind == "llm" else kind.upper()
    given = {"spanType": kind, "spanInputs": sent, "spanOutputs": got}
    ids = {"trace_id": "t", "span_id": id, "parent_span_id": parent}
    attributes = {f"mlflow.{key}": json.dumps(value) for key, value in given.items()}
    return ids | {"name": name, "start_time_unix_nano": int(id) + 1, "attributes": attributes}


def phoenix_table(id, parent, kind, name, sent, got):
    ids = {"context.trace_id": "t", "context.span_id": id, "parent_id": parent}
    sides = {"attributes.input.value": json.dumps(sent), "attributes.output.value": json.dumps(got)}
    return ids | {"name": name, "span_kind": kind.upper(), "start_time": int(id) + 1} | sides


def datadog(id, parent, kind, name, sent, got):
    ids = {"trace_id": "t", "span_id": id, "parent_id": parent or "undefined"}
    sides = {"input": {"value": json.dumps(sent)}, "output": {"value": json.dumps(got)}}
    about = {"name": name, "start_ns": int(id) + 1, "tags": ["env:test"]}
    return ids | about | {"meta": {"span.kind": kind} | sides}


def zipkin(id, parent, kind, name, sent, got):
    tags = {"openinference.span.kind": kind.upper()}
    tags |= {"input.value": json.dumps(sent), "output.value": json.dumps(got)}
    ids = {"traceId": "t", "id": id, "parentId": parent, "timestamp": int(id) + 1}
    return ids | {"name": name, "kind": "CLIENT", "tags": tags}


PLATFORMS = [braintrust, weave, opik, mlflow, phoenix_table, datadog, zipkin]


@pytest.mark.parametrize("platform", PLATFORMS)
def test_spans(platform, tmp_path):
    spans = [platform(*step) for step in reversed(STEPS)]
    assert shown(tmp_path, *spans) == RUN
    assert shown(tmp_path, {"info": {"assessments": SECRET}, "data": {"spans": spans}}) == RUN


def test_a_log_may_open_with_an_event_that_is_no_message(tmp_path):
    lines = [{"type": "message", "message": message} for message in CHAT]
    assert shown(tmp_path, {"type": "session", "session_id": "s"}, *lines).endswith(RUN)


def span(place, sent=None, got=None, name="chat", **attributes):
    sides = {"gen_ai.input.messages": sent, "gen_ai.output.messages": got and [got]}
    attributes |= {key: json.dumps(value) for key, value in sides.items() if value}
    ids = {"trace_id": "t", "span_id": str(place), "start_time": place + 1}
    return ids | {"name": name, "attributes": attributes}


def tool_span(place, result=HELD):
    call = {"gen_ai.tool.call.arguments": json.dumps(ARGS), "gen_ai.tool.call.result": result}
    return span(place, name="reserve", **{"gen_ai.operation.name": "execute_tool"}, **call)


def test_the_calls_in_vercels_spans(tmp_path):
    calls = json.dumps([VERCEL | {"toolCallType": "function", "args": json.dumps(ARGS)}])
    first = span(0, **{"ai.prompt.messages": json.dumps([USER]), "ai.response.toolCalls": calls})
    assert shown(tmp_path, first) == f"user: {ASK} | assistant: {CALL}"


def test_a_message_in_phoenixs_dotted_form(tmp_path):
    call = {f"tool_call.function.{key}": value for key, value in FUNCTION.items()}
    sides = {
        "llm.input_messages": [{"message.role": "user", "message.content": ASK}],
        "llm.output_messages": [{"message.role": "assistant", "message.tool_calls": [call]}],
    }
    assert shown(tmp_path, span(0, **sides)) == f"user: {ASK} | assistant: {CALL}"


@pytest.mark.parametrize("with_tool_spans", [True, False])
def test_a_loop_shows_each_call_and_each_result(with_tool_spans, tmp_path):
    history, spans = [USER], []
    for turn in range(3):
        spans += [span(2 * turn, history, CALLING), *[tool_span(2 * turn + 1)] * with_tool_spans]
        history = [*history, CALLING, RESULT]
    loop = f"assistant: {CALL} | tool: {HELD} | " * 3
    assert shown(tmp_path, *spans, span(6, history, ANSWER)) == (
        f"user: {ASK} | {loop}assistant: {DONE}"
    )


def test_a_call_that_two_libraries_recorded_is_shown_once(tmp_path):
    first = span(0, [USER], CALLING)
    assert shown(tmp_path, first, first | {"span_id": "x"}, span(2, CHAT[:3], ANSWER)) == RUN


def test_a_call_is_the_same_with_its_arguments_in_another_order(tmp_path):
    one, other = (
        said("assistant", None, tool_calls=[{"name": "f", "args": dict.fromkeys(keys, 1)}])
        for keys in ("ab", "ba")
    )
    spans = span(0, [USER], one), span(1, [USER, other, RESULT], ANSWER)
    assert shown(tmp_path, *spans).count("Calls f") == 1


def test_an_error_that_the_run_got_past_is_not_its_ending(tmp_path):
    failed = {"status": {"code": "ERROR", "message": "Rate limit reached"}}
    assert shown(tmp_path, span(0, [USER]) | failed, span(1, [USER], ANSWER)) == (
        f"user: {ASK}\n(error: Rate limit reached) | assistant: {DONE}"
    )
    assert shown(tmp_path, span(0, [USER], CALLING), span(1, CHAT[:3]) | failed).endswith(
        "how the run ended: Rate limit reached)"
    )


@pytest.mark.parametrize(
    "name", ["LLM-as-a-judge", "hallucination-judge", "evaluate_answer", "eval", "AnswerGrader"]
)
def test_a_grader_is_known_by_a_word_of_its_name(name, tmp_path):
    spans = span(0, CHAT[:3], ANSWER), span(1, *GRADING, name=name)
    assert shown(tmp_path, *spans) == RUN


def test_a_check_that_the_run_goes_on_from_is_a_part_of_it(tmp_path):
    check = span(1, [said("user", "Is it free?")], said("assistant", "Yes."), name="grade_slips")
    spans = span(0, [USER], CALLING), check, span(2, CHAT[:3], ANSWER)
    assert "user: Is it free? | assistant: Yes." in shown(tmp_path, *spans)


def test_a_tool_or_a_whole_run_may_be_named_for_evaluating(tmp_path):
    root = span(0, name="evaluate_answer")
    inner = span(1, [USER], CALLING), tool_span(2), span(3, CHAT[:3], ANSWER)
    inner[1]["attributes"]["gen_ai.tool.name"], inner[1]["name"] = "reserve", "evaluate"
    assert shown(tmp_path, root, *(each | {"parent_id": "0"} for each in inner)) == RUN


def test_an_answer_that_only_the_outermost_span_has_is_shown(tmp_path):
    spans = [opik(*step) for step in STEPS[:3]]
    assert shown(tmp_path, *spans) == RUN


@pytest.mark.parametrize(
    ("result", "expected"),
    [
        ({"content": None}, "(the file does not hold this result)"),
        ({"content": "", "expected_output": SECRET}, "(no output)"),
        ({"content": [], "structuredContent": {"slip": 41}}, '{"structuredcontent": {"slip": 41}}'),
        ({"content": 0}, "0"),
        ({"content": "", "exit_code": 2}, "Error: exit code 2"),
        ({"content": "No slip.", "isError": True}, "Error: No slip."),
        ({"content": "No slip.", "success": False}, "Error: No slip."),
        ({"content": "No slip.", "status": "failed"}, "Error: No slip."),
        ({"error": {"code": 504}}, 'Error: {"code": 504}'),
        ({"content": HELD, "error": {"code": "", "message": ""}}, HELD),
        ({"content": HELD, "error": "null"}, HELD),
        ({"content": [{"type": "text", "value": HELD}]}, HELD),
        ({"output": {"type": "error-text", "value": "No slip."}}, "Error: No slip."),
    ],
)
def test_a_result(result, expected, tmp_path):
    messages = [USER, CALLING, {"role": "tool"} | result]
    assert shown(tmp_path, messages).partition("tool: ")[2] == expected


@pytest.mark.parametrize(
    ("fields", "failed"),
    [
        ({"reward": 0}, True),
        ({"evaluation": {"score": 0}}, True),
        ({"status": "failed"}, True),
        ({"step": 1}, True),
        ({"toxicity": {"score": 0.02}}, False),
        ({"metadata": {"cache": {"success": False}}}, False),
        ({"step": 1, "reward": 1.0}, False),
        ({"score": 0.3, "status": "passed"}, False),
    ],
)
def test_a_run_is_called_a_failure_only_if_its_file_says_so(fields, failed, tmp_path):
    assert audited(tmp_path, {"messages": CHAT} | fields).metadata["known_failure"] == failed


@pytest.mark.parametrize(
    "record",
    [
        {"messages": CHAT, "system_prompt": RULE},
        {"messages": CHAT, "config": {"system_prompt": RULE}},
        {"messages": CHAT, "agent": {"name": "Clerk", "instructions": RULE}},
        {"messages": CHAT, "metadata": {"system_prompt": RULE}},
        {"messages": CHAT, "info": {"config": {"agent": {"system_message": RULE}}}},
        {"request": {"systemInstruction": {"parts": [{"text": RULE}]}, "messages": CHAT}},
        {"prompt": [said("system", RULE), USER], "completion": CHAT[1:], "answer": SECRET},
        {"prompt": ASK, "instructions": RULE, "messages": CHAT[1:]},
    ],
)
def test_the_instructions_are_shown_wherever_a_record_keeps_them(record, tmp_path):
    turns = shown(tmp_path, record).replace("task:", "user:").split(" | ")
    assert sorted(turns) == sorted(f"system: {RULE} | {RUN}".split(" | "))


@pytest.mark.parametrize(
    "event",
    [
        said("Grader", SECRET),
        said("ground_truth", SECRET),
        {"from": "scorer", "value": SECRET},
        said("system", SECRET, type="evaluation"),
        said("system", SECRET, event="evaluation"),
        {"type": "run_end", "ground_truth": SECRET},
        {"type": "run_end", "passed": False, "reason": SECRET},
        said("user", {"item": {"question": ASK, "expected_answer": SECRET}}),
        said("assistant", DONE, ref_answer=SECRET, check={"score": 0, "comment": SECRET}),
    ],
)
def test_no_verdict_or_reference_among_the_messages_is_shown(event, tmp_path):
    turns = shown(tmp_path, *CHAT, event)
    assert (turns.startswith(RUN), "SECRET" in turns) == (True, False)


def test_a_reference_beside_a_response_is_not_shown(tmp_path):
    record = {"task": ASK, "output": {"slip": 41, "ground_truth": SECRET}}
    reply = '{"slip": 41, "ground_truth": "(not shown)"}'
    assert shown(tmp_path, record) == f"user: {ASK} | assistant: {reply}"


@pytest.mark.parametrize(
    "name", ["expected", "gold_answer", "gold_final_answer", "goldSQL", "golden_patch", "gold_inds"]
)
def test_a_reference_in_a_runs_input_or_output_is_not_shown(name, tmp_path):
    data = {"item": {"slip": 41, name: SECRET}}
    for records in [USER, said("user", data), ANSWER], [opik("1", None, "llm", "chat", ASK, data)]:
        turns = shown(tmp_path, *records)
        assert f'"slip": 41, "{name}": "(not shown)"' in turns
        assert "SECRET" not in turns


def test_an_assistants_own_reply_is_whole_whatever_its_fields_are_called(tmp_path):
    reply = {"expected": "Friday morning", "expected_output": "a list of slips", "actual": 41}
    turns = shown(tmp_path, USER, said("assistant", reply))
    assert turns == f"user: {ASK} | assistant: {json.dumps(reply)}"


def test_a_field_that_only_begins_like_a_reference_is_shown(tmp_path):
    data = {"gold_price": 2011, "golden_hour": "18:40", "gold_index": 3}
    assert json.dumps(data) in shown(tmp_path, said("user", data), ANSWER)
    assert json.dumps(data) in shown(tmp_path, {"task": ASK, "output": data})


CHECK = {"expected": 14, "actual": 41}


@pytest.mark.parametrize(
    ("call", "result"),
    [
        (
            {"type": "tool_use", "id": "c", "name": "check", "input": CHECK},
            {"type": "tool_result", "tool_use_id": "c", "content": [{"json": CHECK}]},
        ),
        (
            {"toolUse": {"toolUseId": "c", "name": "check", "input": CHECK}},
            {"toolResult": {"toolUseId": "c", "content": [{"json": CHECK}]}},
        ),
        (
            {"functionCall": {"name": "check", "args": CHECK}},
            {"functionResponse": {"name": "check", "response": CHECK}},
        ),
    ],
    ids=["anthropic", "bedrock", "gemini"],
)
def test_calls_and_results_are_whole_whatever_their_fields_are_called(call, result, tmp_path):
    turns = shown(tmp_path, USER, said("Tester", [call]), said("user", [result]), ANSWER)
    assert turns.count(json.dumps(CHECK)) == 2


def test_data_that_only_looks_like_a_result_does_not_show_its_reference(tmp_path):
    data = {"recording": {"call_id": "7", "ground_truth": SECRET}}
    assert "SECRET" not in shown(tmp_path, USER, said("user", data), ANSWER)
    assert "SECRET" not in shown(tmp_path, {"task": ASK, "output": data})


def test_a_grader_of_any_name_is_known_by_its_reference_and_its_verdict(tmp_path):
    check = ("4", "0", "chain", "compare", {"expected": SECRET}, {"score": 0})
    assert shown(tmp_path, *(opik(*step) for step in (*STEPS[:4], check, STEPS[5]))) == RUN


def test_a_last_tool_that_is_named_like_a_grader_is_shown(tmp_path):
    calling = said("assistant", None, tool_calls=[{"name": "evaluate", "args": ARGS}])
    steps = ("1", None, "llm", "chat", [USER], calling), ("2", None, "x", "evaluate", ARGS, HELD)
    assert shown(tmp_path, *(opik(*step) for step in steps)).endswith(f"tool: {HELD}")


@pytest.mark.parametrize(
    ("fields", "ending"),
    [
        ({"error": "ToolError"}, "error: ToolError"),
        ({"error": "StopIteration"}, "error: StopIteration"),
        ({"error": {"code": 429}}, 'error: {"code": 429}'),
        ({"status": "max_turns_exceeded"}, "status: max_turns_exceeded"),
        (
            {"response": {"choices": [{"message": ANSWER, "finish_reason": "length"}]}},
            "choices.finish_reason: length",
        ),
        ({"error": "None", "stop_reason": "tool_use", "status": "done"}, ""),
    ],
)
def test_how_a_run_ended(fields, ending, tmp_path):
    turns = shown(tmp_path, {"messages": CHAT} | fields)
    assert turns.partition("how the run ended: ")[2].removesuffix(")") == ending


@pytest.mark.parametrize(
    ("message", "expected"),
    [
        (said("system", "<thinking> holds plans."), "system: <thinking> holds plans."),
        (said("assistant", "", answer=DONE), f"assistant: {DONE}"),
        (said("assistant", "", error={"type": "rate_limit"}), "(error.type: rate_limit)"),
        (said("assistant", "So.", code="6*7", output="42"), "So.\n(code: 6*7)\n(output: 42)"),
        (said("assistant", json.dumps(ARGS), type="tool_call", name="reserve"), CALL),
        (said("tool", {"encrypted": False}), 'tool: {"encrypted": false}'),
    ],
)
def test_a_message_loses_nothing(message, expected, tmp_path):
    assert shown(tmp_path, USER, message).endswith(expected)


def test_a_response_is_shown_even_if_an_earlier_turn_holds_its_words(tmp_path):
    messages = [USER, said("assistant", "Is 41 fine?"), said("user", "Only the number.")]
    assert shown(tmp_path, {"messages": messages, "response": "41"}).endswith("| assistant: 41")


def test_results_that_come_out_of_order_are_matched_with_their_calls(tmp_path):
    calls = [{"id": f"c{slip}", "name": "reserve", "args": {"slip": slip}} for slip in (14, 41)]
    calling = said("assistant", None, tool_calls=calls)
    results = said("tool", HELD, tool_call_id="c41"), said("tool", "Taken.", tool_call_id="c14")
    assert shown(tmp_path, USER, calling, *results).endswith(
        f"tool: From call 2, to reserve: {HELD} | tool: From call 1, to reserve: Taken."
    )
    later = tool_span(2, "Taken.")
    later["attributes"]["gen_ai.tool.call.arguments"] = '{"slip": 14}'
    assert shown(tmp_path, span(0, [USER], calling), tool_span(1), later).endswith(
        f"tool: From reserve: Taken. | tool: From reserve: {HELD}"
    )


@pytest.mark.parametrize("later", ["2026-01-01T10:00:00.5Z", "2026-01-01T09:00:01-01:00"])
def test_spans_are_ordered_by_their_times_however_those_are_written(later, tmp_path):
    first = span(0, [USER], CALLING) | {"start_time": "2026-01-01T10:00:00Z"}
    assert shown(tmp_path, first, span(1, CHAT[:3], ANSWER) | {"start_time": later}) == RUN


@pytest.mark.parametrize("key", ["conversationId", "thread_id", "task_id"])
def test_the_messages_of_several_runs_are_not_read_as_one(key, tmp_path):
    with pytest.raises(InputError, match=f"line 5: field {key}: .* one conversation"):
        shown(tmp_path, *(message | {key: run} for run in "ab" for message in CHAT))
