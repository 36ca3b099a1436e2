"""One failed conversation in each format that `cases=` reads."""

import csv
import io
import json

from inspect_ai.log import EvalConfig, EvalDataset, EvalLog, EvalSample, EvalSpec, write_eval_log
from inspect_ai.scorer import Score

from rolecall.datasets.afb import afb_dataset
from rolecall.datasets.traces.options import TraceOptions
from rolecall.datasets.traces.render import turns_in
from rolecall.datasets.traces.samples import read_traces

SECRET = "ANNOTATED"
SYSTEM, ASK, LOOK = "You book trains.", "Book {me} a seat to Zürich, at 9.", "Let me look."
FOUND, ANSWER, ARGUMENTS = "09:02; 21:00", "Booked for 21:00.", {"to": "Zürich"}
CALL = 'Calls trains({"to": "Zürich"})'
SHOWN = (
    f"[system]\n{SYSTEM}\n\n[user]\n{ASK}\n\n[assistant]\n{LOOK}\n{CALL}\n\n"
    f"[tool]\n{FOUND}\n\n[assistant]\n{ANSWER}"
)
EXTRAS = dict.fromkeys(("ground_truth", "answer", "target", "notes", "mistake_reason"), SECRET)
EXTRAS |= {"reward": 0, "info": {"task": SECRET}, "task": {"actions": SECRET}, "label": "internal"}


def said(role, content, **more):
    return {"role": role, "content": content, **more}


def text(words, kind="text"):
    return {"type": kind, "text": words, "annotations": [SECRET]}


_FUNCTION = {"name": "trains", "arguments": json.dumps(ARGUMENTS, separators=(",", ":"))}
OPENAI = [
    said("developer", SYSTEM),
    said("user", [text(ASK)], grade=SECRET, agent="main"),
    said("assistant", LOOK, tool_calls=[{"id": "c1", "type": "function", "function": _FUNCTION}]),
    said("tool", FOUND, tool_call_id="c1"),
    said("assistant", f"<think>{SECRET}</think>{ANSWER}", refusal=None, tool_calls=None),
]
ANTHROPIC = [
    said("user", ASK),
    said(
        "assistant",
        [
            {"type": "thinking", "thinking": SECRET},
            text(LOOK),
            {"type": "tool_use", "id": "t1", "name": "trains", "input": ARGUMENTS},
        ],
    ),
    said("user", [{"type": "tool_result", "tool_use_id": "t1", "content": [text(FOUND)]}]),
    said("assistant", [text(ANSWER)]),
]
RESPONSES = [
    said("system", SYSTEM),
    said("user", [text(ASK, "input_text")]),
    {"type": "reasoning", "summary": [text(SECRET)]},
    said("assistant", [text(LOOK, "output_text")], type="message"),
    {"type": "function_call", "call_id": "c1", **_FUNCTION},
    {"type": "function_call_output", "call_id": "c1", "output": FOUND},
    said("assistant", ANSWER),
]
LANGCHAIN = [
    {"type": "system", "data": {"content": SYSTEM}},
    {"type": "human", "data": {"content": ASK, "name": None}},
    {
        "type": "ai",
        "content": LOOK,
        "tool_calls": [{"name": "trains", "args": ARGUMENTS, "id": "c"}],
    },
    {"type": "tool", "content": FOUND, "name": "trains", "tool_call_id": "c"},
    {"type": "ai", "content": ANSWER, "response_metadata": {"score": SECRET}},
]
AUTOGEN = [
    {"source": "system", "content": SYSTEM, "type": "TextMessage"},
    {"source": "user", "content": ASK, "type": "TextMessage"},
    {"source": "assistant", "content": [LOOK, {"id": "c", **_FUNCTION}]},
    {"source": "assistant", "content": [{"content": FOUND, "call_id": "c", "is_error": False}]},
    {"source": "assistant", "content": ANSWER},
]
INSPECT = [
    said("system", SYSTEM),
    said("user", ASK, metadata={"target": SECRET}),
    said(
        "assistant",
        [{"type": "reasoning", "reasoning": SECRET}, {"type": "text", "text": LOOK}],
        tool_calls=[{"id": "c", "function": "trains", "arguments": ARGUMENTS}],
    ),
    said("tool", FOUND, tool_call_id="c", function="trains"),
    said("assistant", ANSWER),
]
PLAIN = (
    f"System: {SYSTEM}\nUser: {ASK}\nAssistant: {LOOK}\n{CALL}\nTool: {FOUND}\nAssistant: {ANSWER}"
)


def jsonl(*records):
    return "".join(json.dumps(record) + "\n" for record in records)


def table(*rows, **dialect):
    out = io.StringIO()
    csv.writer(out, **dialect).writerows(rows)
    return out.getvalue()


def save(path, content, encoding="utf-8"):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(content.encode(encoding))
    return path


def save_log(path, *scores, messages=INSPECT, epochs=1):
    """A log with one sample for each dict of scorers' values."""
    samples = [
        EvalSample(
            id=number // epochs + 1,
            epoch=number % epochs + 1,
            input=ASK,
            target=SECRET,
            messages=messages,
            metadata={"answer": SECRET},
            store={"answer": SECRET},
            scores={name: Score(value=value, explanation=SECRET) for name, value in values.items()},
        )
        for number, values in enumerate(scores)
    ]
    spec = EvalSpec(
        created="2026-01-01T00:00:00Z",
        task="trains",
        dataset=EvalDataset(),
        model="mockllm/model",
        config=EvalConfig(epochs=epochs),
    )
    write_eval_log(EvalLog(status="success", eval=spec, samples=samples), str(path))
    return path


def load(path, with_turns=True, **options):
    """The samples, and the notes as one text."""
    cases, notes = read_traces(path, TraceOptions(**options), with_turns=with_turns)
    return list(afb_dataset(cases)), "\n".join(notes)


def turns_of(sample):
    return turns_in(sample.input, sample.metadata["outline"])
