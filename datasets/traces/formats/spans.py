"""From a trace's spans to its conversation, whichever tool recorded them."""

import re
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from itertools import pairwise
from typing import Any, Literal

from rolecall.datasets.traces import RECORD, UNSHOWN
from rolecall.datasets.traces.formats.accounting import Shown, prose_in, remark, without_labels
from rolecall.datasets.traces.formats.calls import Merger, ModelCall, ToolRun, ancestors_of
from rolecall.datasets.traces.formats.content import GRADER_WORD, without_references
from rolecall.datasets.traces.formats.exchanges import holds_messages, instructions_in, messages_in
from rolecall.datasets.traces.formats.fields import (
    first_text,
    first_value,
    has,
    has_any,
    parsed,
    snake_case,
)
from rolecall.datasets.traces.formats.messages import read_messages
from rolecall.datasets.traces.formats.plain import unplaced_in
from rolecall.datasets.traces.transcript import (
    GRADERS,
    BadRecord,
    Step,
    Trace,
    Transcript,
    plain_name,
    renumbered,
    text_step,
)

Kind = Literal["model", "tool", "grader", "holder", ""]
"""A holder is no span, but what the file has around a trace's spans."""

_GRADER = re.compile(r"(?:llm_?)?(?:as_?a?_?)?(?:judge|grader|scorer)|evaluator")
_TOOL_PREFIX = re.compile(r"\A(?:execute_tool|running tool:|tool:) ")
_ANSWERS = ("answer", "final_answer", "result")
_ONLY_TOOLS = "(The file holds the calls of tools, but not the model's messages.)"


@dataclass(eq=False)
class Span:
    trace: str
    id: str = ""
    parent_id: str | None = None
    start: Any = None
    end: Any = None
    kind: Kind = ""
    name: str = ""
    agent: str = ""
    """Its name, if the span is an agent's."""
    input: Any = None
    output: Any = None
    system: Any = None
    error: str = ""
    rest: Any = None
    """All else that the file has in it, for the accounting."""
    ancestors: list["Span"] = field(default_factory=list, repr=False)


Timed = tuple[Any, Span, ModelCall | ToolRun]


def traces_of(spans: Iterable[Span]) -> Iterator[Trace]:
    by_trace: dict[str, dict[str, Span]] = {}
    traces: dict[str | None, str] = {}
    for place, span in enumerate(spans):
        key = span.id or f"#{place}"
        traces[key] = span.trace or traces.get(key) or traces.get(span.parent_id, "")
        by_id = by_trace.setdefault(traces[key], {})
        if start := by_id.get(key):  # A span may be sent as it starts, and again as it ends.
            filled = {name: value for name, value in vars(span).items() if value}
            filled["rest"] = [start.rest, span.rest]
            span = replace(start, **filled)
        by_id[key] = span
    latest, silent = None, 0
    for name in list(by_trace):  # One at a time, so that a trace's spans are freed once it is read.
        if not (trace := _trace(by_trace.pop(name))).transcript.steps:
            silent += 1
            continue
        if latest:
            yield latest
        latest = replace(trace, id=name.strip())
    if latest is None:
        raise BadRecord("no span holds a model's messages. Turn on the recording of their content.")
    if silent:
        latest.transcript.omitted.add(f"{silent:,} other traces, which have no model call")
    yield latest


def _trace(by_id: dict[str, Span]) -> Trace:
    for span in by_id.values():
        span.ancestors = ancestors_of(span.parent_id, by_id)
        span.input, span.output = parsed(span.input), parsed(span.output)
    spans, holders = (
        [s for s in by_id.values() if (s.kind == "holder") == are] for are in (False, True)
    )
    if not all(span.start for span in spans):
        for place, span in enumerate(spans):
            span.start = span.end = place
    spans.sort(key=lambda span: (span.start, len(span.ancestors)))
    graders = _graders(spans)
    spans = [span for span in spans if graders.isdisjoint((span, *span.ancestors))]
    omitted = {GRADERS} if graders else set()
    merger, places = Merger(), {}
    for _, span, call in sorted(_timed_calls(spans, omitted), key=lambda timed: timed[0]):
        places[span] = merger.add(call)
    steps = merger.finish()
    ending = _ending(spans)
    at = {span: steps[min(place, len(steps) - 1)] for span, place in places.items() if steps}
    steps = _with_start_and_end(steps, [s for s in (*spans, *holders) if s not in at], omitted)
    if not steps:
        return Trace(Transcript([]))
    shown, step = Shown(steps, ending), steps[0]
    for span in sorted(spans, key=lambda span: span.end or span.start):
        step = at.get(span, step)
        own = {"input": span.input, "output": span.output, "error": span.error}
        pieces = shown.missing(prose_in([own, span.system, span.rest]))
        remark(
            step, ((name if span in at else f"{span.name}.{name}", text) for name, text in pieces)
        )
    unplaced = [piece for holder in holders for piece in unplaced_in(holder.rest, shown)]
    return Trace(Transcript(renumbered(steps), ending, omitted), unplaced=unplaced)


def _graders(spans: Sequence[Span]) -> set[Span]:
    """By kind or name. With a name like `grade_answer`, only if it comes after all of the run."""
    graders = {span for span in spans if span.kind == "grader"}
    named = [s for s in spans if s.kind != "tool" and not s.agent]
    graders |= {s for s in named if s.ancestors and _GRADER.fullmatch(plain_name(s.name))}
    calls = [span for span in spans if span.kind in ("model", "tool")]
    late = {s for s in named if calls and s.start > calls[0].start and _grades(s, calls)}
    run = [call for call in calls if (graders | late).isdisjoint((call, *call.ancestors))]
    return graders | {span for span in late if run and span.start >= run[-1].start}


def _grades(span: Span, calls: Sequence[Span]) -> bool:
    """Whether it turns a reference into a verdict, or is named so and is no tool of the model's."""
    if has_any(span.output, *UNSHOWN.verdicts) and without_references(span.input) != span.input:
        return True
    replies = (messages_in(c.output, "assistant") for c in calls if c.kind == "model")
    asked = (tool for reply in replies for s in read_messages(reply, set()) for tool in s.tools)
    return bool(GRADER_WORD.search(snake_case(span.name))) and span.name not in asked


def _ending(spans: Sequence[Span]) -> str:
    """The errors that no later reply of a model got past. The others are shown at their steps."""
    replies = [span for span in spans if span.kind == "model" and span.output and not span.error]
    errors = (
        span.error
        for span in spans
        if span.error and span.kind != "tool"
        if not any(reply.start > span.start and span not in reply.ancestors for reply in replies)
    )
    return "; ".join(dict.fromkeys(errors))


def _timed_calls(spans: Sequence[Span], omitted: set[str]) -> Iterator[Timed]:
    """A tool's time is its end, so that it comes after any agent that it ran."""
    models = _model_calls(spans)
    agents = set(map(_agent_of, models))

    def speaker(span: Span) -> str:
        return (_agent_of(span) if agents != {_agent_of(span)} else "") or "assistant"

    calls = {s: _model_call(s, speaker(s), omitted, s is models[0]) for s in models}
    for (before, first), (span, second) in pairwise(list(calls.items())):
        at_once = span.start == before.start or span.start < (before.end or before.start)
        if at_once and _contents(first) == _contents(second):  # Two libraries recorded one call.
            del calls[span]
    asked = {tool for call in calls.values() for step in call.reply for tool in step.tools}
    tools = [s for s in spans if s.kind == "tool" or (not s.kind and s.name in asked)]
    if not models and not any(span.input or span.output for span in tools):
        return
    runs = {}
    for span in tools:
        name = _TOOL_PREFIX.sub("", span.name)
        runs[span] = ToolRun(
            speaker(span), name, span.input, _result_of(span), span.error, accounted_for=True
        )
    for span, call in calls.items():
        yield from _around_its_tools(span, call, {s: runs[s] for s in runs if span in s.ancestors})
    yield from ((span.end or span.start, span, run) for span, run in runs.items())


def _contents(call: ModelCall) -> list[str]:
    return [call.speaker, *(step.content for step in (*call.request, *call.reply))]


def _model_calls(spans: Sequence[Span]) -> list[Span]:
    """A framework's span of a call may wrap the provider's. Either may have the better record."""
    models = [span for span in spans if span.kind == "model" and (span.input or span.output)]
    wrappers = {above for span in models for above in span.ancestors}
    innermost = [span for span in models if span not in wrappers]
    for outer in (span for span in models if span in wrappers):
        inner, *others = (span for span in innermost if outer in span.ancestors)
        for side in () if others else ("input", "output"):
            if not holds_messages(getattr(inner, side)) and holds_messages(getattr(outer, side)):
                setattr(inner, side, getattr(outer, side))
    whole = [span for span in spans if not span.kind and span.input and (span.output or span.error)]
    return innermost or whole[:1]


def _around_its_tools(span: Span, call: ModelCall, runs: dict[Span, ToolRun]) -> Iterator[Timed]:
    """An agent's span holds all its replies, and the tools that it called ran between them."""
    if not runs:
        yield span.start, span, call
        return
    yield span.start, span, replace(call, reply=[])
    end, waiting = max(s.end or s.start for s in (span, *runs)), []
    for step in call.reply:
        waiting.append(step)
        if made := [s for s, run in runs.items() if run.tool in step.tools][: len(step.tools)]:
            yield made[0].start, span, ModelCall(call.speaker, [], waiting)
            runs, waiting = {s: run for s, run in runs.items() if s not in made}, []
    yield end, span, ModelCall(call.speaker, [], waiting)


def _agent_of(span: Span) -> str:
    return next((above.agent for above in (span, *span.ancestors) if above.agent), "")


def _result_of(span: Span) -> Any:
    result = span.output
    while isinstance(result, dict) and result.keys() in ({"output"}, {"content"}):
        (result,) = result.values()
    return result["content"] if has(result, "content", "tool_call_id") else result


def _model_call(span: Span, speaker: str, omitted: set[str], is_first: bool) -> ModelCall:
    system = parsed(span.system) or instructions_in(span.input) or instructions_in(span.output)
    sent = messages_in(
        span.input if holds_messages(span.input) else without_labels(span.input), "user"
    )
    if not (is_first or isinstance(span.input, str) or holds_messages(span.input)):
        sent = []  # The accounting shows any text in it.
    if any(map(_defines_a_tool, sent)):
        omitted.add("the tools' definitions")
        sent = [message for message in sent if not _defines_a_tool(message)]
    name, received = f"of the span {span.name!r}", messages_in(span.output, "assistant")
    request, reply = (read_messages(side, omitted, name) for side in (sent, received))
    if [step.content for step in reply[: len(request)]] == [step.content for step in request]:
        reply = reply[len(request) :]  # A graph's output is its whole state.
    prompt = read_messages([{"role": "system", "content": system}], omitted, name) if system else []
    if prompt and any(step.content == prompt[0].content for step in request):
        prompt = []
    inside_a_tool = any(above.kind == "tool" for above in span.ancestors)
    return ModelCall(speaker, [*prompt, *request], reply, briefed_by_an_agent=inside_a_tool)


def _with_start_and_end(steps: list[Step], outer: Sequence[Span], omitted: set[str]) -> list[Step]:
    """The instructions, the task and the final answer may be on the run's own span alone."""
    if not steps:
        return steps
    if not any(
        step.speaker == "user" or (step.role == "assistant" and not step.calls) for step in steps
    ):
        steps = [text_step("system", _ONLY_TOOLS), *steps]
    for span in (s for s in outer if s.agent or (not s.ancestors and s.kind in ("", "holder"))):
        with suppress(BadRecord):  # The accounting shows what is no message.
            sides = (span.input, RECORD.prompt), (span.output, (*RECORD.response, *_ANSWERS))
            sent, got = (
                value
                if holds_messages(value) or not has(value)
                else first_text(value, *keys) or value
                for value, keys in sides
            )
            span = replace(
                span, input=sent, output=got, system=span.system or instructions_in(span.input)
            )
            call, shown = _model_call(span, "", omitted, True), Shown(steps)
            plain = isinstance(span.input, str) or holds_messages(span.input)
            asks = plain and all(step.speaker != "user" for step in steps)
            opening = [s for s in call.request if s.speaker == "system" or asks]
            answers = isinstance(span.output, str) or holds_messages(span.output)
            closing = [s for s in call.reply[-1:] if s.role == "assistant" and answers]
            new = [s for s in (*opening, *closing) if not shown.has(s.message.text)]
            first = next((n for n, step in enumerate(steps) if step.speaker != "system"), 0)
            steps = [*steps[:first], *(s for s in new if s in opening), *steps[first:]]
            steps += [step for step in new if step not in opening and not span.ancestors]
    return steps


def _defines_a_tool(message: Any) -> bool:
    """Langfuse lists a call's tools among its messages."""
    content = message.get("content") if first_value(message, "role") == "tool" else None
    return has(content, "type", "function") or has(content, "name", "input_schema")
