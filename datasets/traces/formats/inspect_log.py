"""A sample of an Inspect log. Its events may hold more than the messages that it ended with."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from datetime import datetime
from typing import Any

from inspect_ai.event import Event, ModelEvent, ScoreEvent, SpanBeginEvent, StepEvent, ToolEvent
from inspect_ai.log import EvalSample, resolve_sample_attachments
from inspect_ai.model import ChatMessage, ModelOutput

from rolecall.datasets.traces.formats.calls import (
    HAND_OFF,
    Merger,
    ModelCall,
    ToolRun,
    ancestors_of,
    relayed_from,
)
from rolecall.datasets.traces.formats.messages import read_messages
from rolecall.datasets.traces.transcript import Step, Transcript, message_from, renumbered

_MESSAGE_FIELDS = {"role", "content", "tool_calls", "tool_call_id", "function", "error"}
_GRADING = ("scorer", "scorers")
_CUT_SHORT = {
    "max_tokens": "the last reply was cut off by the cap on its tokens",
    "model_length": "the conversation outgrew the model's context",
    "content_filter": "the provider's content filter blocked the last reply",
}


def is_ours(solver: str) -> bool:
    """Whether a solver's messages are a story told for the viewer, which may give a label away."""
    return solver.startswith("rolecall/") and solver != "rolecall/reflect"


def transcript_of(messages: Sequence[ChatMessage], output: ModelOutput) -> Transcript:
    items, omitted = _items(messages), set[str]()
    # A solver may set the output, which is what gets scored, without adding it as a message.
    answer = output.completion.strip()
    if answer and not any(answer in m.text for m in messages if m.role in ("assistant", "tool")):
        items.append({"role": "assistant", "content": answer})
    return Transcript(read_messages(items, omitted), omitted=omitted)


def sample_transcript(sample: EvalSample) -> Transcript:
    """If the sample's last messages are all that happened, they keep their numbers."""
    if sample.attachments or sample.events_data:
        sample = resolve_sample_attachments(sample, "core")
    given = [message_from("user", sample.input)] if isinstance(sample.input, str) else sample.input
    last = transcript_of(sample.messages or given, sample.output)
    events = _without_graders(sample.events, {m.text for m in (*given, *sample.messages)} - {""})
    timed = sorted(_timed_calls(events, last.omitted), key=lambda pair: pair[0])
    calls, steps = [call for _, call in timed], _with_hand_offs(last.steps)
    runs = [call for call in calls if isinstance(call, ToolRun)]
    if len(runs) == len(calls):
        known = {call.id for step in steps for call in step.calls}
        steps = _with_runs(steps, [run for run in runs if run.call_id not in known])
    else:
        merger, speakers = Merger(), {step.speaker for step in last.steps}
        for call in (*calls, ModelCall("assistant", last.steps, [])):
            merger.add(call)
        whole = renumbered(merger.finish())
        if len(whole) > len(steps) or any(step.speaker not in speakers for step in whole):
            steps = whole
    return Transcript(steps, _ending(sample), last.omitted)


def _items(messages: Sequence[ChatMessage]) -> list[dict[str, Any]]:
    """As plain data, so that reasoning and media are left out as in any other format."""
    return [message.model_dump(mode="json", include=_MESSAGE_FIELDS) for message in messages]


def _ending(sample: EvalSample) -> str:
    reasons = (
        sample.limit and f"it reached its {sample.limit.type} limit of {sample.limit.limit:,.15g}",
        sample.output.choices and _CUT_SHORT.get(sample.output.stop_reason),
        sample.error and f"it crashed with {sample.error.message}",
    )
    return "; ".join(reason for reason in reasons if reason)


def _without_graders(events: Sequence[Event], said: set[str]) -> list[Event]:
    """A score in mid-run has no span. Its calls come just before it, outside the conversation."""
    kept, score = [], None
    for event in reversed(events):
        if isinstance(event, ScoreEvent) and event.intermediate:
            score = event
        elif isinstance(event, ModelEvent):
            is_apart = said.isdisjoint(message.text for message in event.input)
            if event.role == "grader" or (score and is_apart and event.span_id == score.span_id):
                continue
            score = None
        kept.append(event)
    return kept[::-1]


def _timed_calls(
    events: Sequence[Event], omitted: set[str]
) -> Iterator[tuple[datetime, ModelCall | ToolRun]]:
    """A tool's time is its end, so that it comes after any agent that it ran."""
    spans = {event.id: event for event in events if isinstance(event, SpanBeginEvent)}
    main_agent: str | None = None
    for event in events:
        if isinstance(event, StepEvent) and event.type in _GRADING:
            break
        if not isinstance(event, ModelEvent | ToolEvent):
            continue
        ancestors = ancestors_of(event.span_id, spans)
        if any(span.type in _GRADING for span in ancestors):  # A grader has seen the target.
            continue
        agent = next((span.name for span in ancestors if span.type == "agent"), "")
        inside = next((span.type for span in ancestors if span.type in ("agent", "tool")), None)
        if isinstance(event, ModelEvent) and (inside == "tool" or (event.role and not agent)):
            omitted.add("model calls inside a tool or by a model role")
            continue
        if main_agent is None and isinstance(event, ModelEvent):
            main_agent = agent
        speaker = agent if agent and agent != main_agent else "assistant"
        if isinstance(event, ToolEvent):
            result = event.model_dump(mode="json", include={"result"})["result"]
            error = event.error.message if event.error else ""
            run = ToolRun(speaker, event.function, event.arguments, result, error, event.id)
            yield event.completed or event.timestamp, run
        else:
            output = [] if event.error else [choice.message for choice in event.output.choices[:1]]
            request, reply = (read_messages(_items(m), omitted) for m in (event.input, output))
            yield event.timestamp, ModelCall(speaker, request, reply, speaker != "assistant")


def _with_hand_offs(steps: Sequence[Step]) -> list[Step]:
    """Inspect relays another agent's turns as the assistant's, and its tools' as the user's."""
    agents: set[str] = set()
    named, agent = [], None
    for step in steps:
        agents |= {tool.removeprefix(HAND_OFF) for tool in step.tools if tool.startswith(HAND_OFF)}
        if step.role == "assistant" and (agent := relayed_from(step, agents)):
            text = step.message.text.removeprefix(f"[{agent}] ")
            step = replace(step, speaker=agent, message=message_from(agent, text, step.calls))
        elif agent and step.role == "user":
            step = replace(step, speaker="tool", role="other")
        named.append(step)
    return named


def _with_runs(steps: list[Step], runs: Sequence[ToolRun]) -> list[Step]:
    """Each goes before the result of the agent that called it, or else before the last message."""
    for run in runs:
        results = (n for n, s in enumerate(steps) if s.speaker == "tool" and run.speaker in s.tools)
        place = next(results, max(1, len(steps) - 1))
        steps = [*steps[:place], *run.steps(), *steps[place:]]
    return renumbered(steps) if runs else steps
