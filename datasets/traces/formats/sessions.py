"""Files with a line for each event of one run. Each adapter rewrites them as chat messages."""

from collections.abc import Callable, Iterable, Iterator
from typing import Any

from rolecall.datasets.traces.formats import plain
from rolecall.datasets.traces.formats.content import kind_of
from rolecall.datasets.traces.formats.fields import first_item, first_value, has, without
from rolecall.datasets.traces.formats.tool_use import error_of
from rolecall.datasets.traces.transcript import Trace

Message = dict[str, Any]
"""One with the role `ending` says how the run ended."""

_SESSION_OPENERS = ("summary", "file-history-snapshot", "queue-operation", "permission-mode")
_CODEX_EVENTS = ("thread.started", "turn.started", "item.started", "item.completed")
_CODEX_RESULTS = ("aggregated_output", "result", "error", "exit_code", "status")


def _trace(
    events: Iterable[Any], convert: Callable[[Any], list[Message]], name: Any = None
) -> Trace:
    """An event that gives no message is still searched for text."""
    messages: list[Message] = []
    endings, sources = [], []
    for event in events:
        for message in convert(event):
            if message.get("role") == "ending":
                endings.append(str(message["content"]))
                continue
            messages += _said("system", "; ".join(endings))  # The run went on after all.
            messages.append(message)
            endings.clear()
        sources.append((len(messages) - 1, event))
    ending = "; ".join(dict.fromkeys(endings))
    return plain.trace({"trace_id": name, "messages": messages}, ending=ending, sources=sources)


def _said(role: str, content: Any, **more: Any) -> list[Message]:
    return [{"role": role, "content": content, **more}] if content or more else []


def is_session(data: Any) -> bool:
    if has(data, "type", "payload"):
        return data["type"] in ("session_meta", "response_item")
    if has(data, "type", "message") and has(data["message"], "role", "content"):
        return data["type"] in ("user", "assistant")
    is_opener = has(data, "type") and ("sessionId" in data or data["type"] in _SESSION_OPENERS)
    return is_opener or has(data, "type", "subtype", "session_id")


def session_traces(lines: Iterable[dict[str, Any]]) -> Iterator[Trace]:
    """Claude Code's sessions and streams, and Codex's rollouts."""
    sessions: dict[Any, list[dict[str, Any]]] = {}
    seen, name, waiting = set(), None, []
    for line in lines:
        if (uuid := line.get("uuid")) and uuid in seen:  # A resumed session repeats its history.
            continue
        seen.add(uuid)
        waiting.append(without(line, "summary") if line["type"] == "summary" else line)
        if line["type"] in ("user", "assistant", "response_item", "result"):
            name = first_value(line, "sessionId", "session_id") or name
            sessions.setdefault(name, []).extend(waiting)
            waiting = []
    sessions.setdefault(name, []).extend(waiting)
    return (_trace(own, _session_messages, name) for name, own in sessions.items())


def _session_messages(line: dict[str, Any]) -> list[Message]:
    kind, payload = line["type"], line.get("payload") or {}
    if kind == "response_item":
        return [dict(payload)]
    if kind == "compacted":
        return _said("system", payload.get("message") or "Compacted.")
    if kind == "event_msg" and payload.get("type") in ("error", "turn_aborted"):
        return _said("ending", payload.get("message") or f"aborted: {payload.get('reason')}")
    if kind == "result" and (line.get("is_error") or line.get("subtype", "success") != "success"):
        return _said("ending", line.get("result") or str(line.get("subtype")).replace("_", " "))
    if kind_of(line) in ("call", "result") and line.get("subtype") != "started":
        return [without(line, "subtype")]
    if kind not in ("user", "assistant"):
        return _said("system", line.get("content") if kind == "system" else None)
    message = {"role": kind, "content": line["message"]["content"]}
    # The program writes these in the user's or the model's name.
    if any(line.get(flag) for flag in ("isCompactSummary", "isMeta", "isApiErrorMessage")):
        return [message | {"role": "system"}]
    if line.get("isSidechain") or line.get("parent_tool_use_id"):
        sub_agent = f"sub-agent {line.get('agentId') or ''}".strip()
        return [message | {"name": sub_agent if kind == "assistant" else "task"}]
    return [message]


def is_codex_exec(data: Any) -> bool:
    data = first_item(first_value(data, "events")) or data
    return has(data, "type") and data["type"] in _CODEX_EVENTS


def codex_exec_traces(rows: Iterable[dict[str, Any]]) -> Iterator[Trace]:
    """`codex exec --json` reports an item when it starts, and again when it is complete."""
    events = [e for row in rows for e in (without(row, "events"), *row.get("events", []))]
    threads: list[list[dict[str, Any]]] = [[]]
    for event in events:
        if event.get("type") == "thread.started" and any("item" in e for e in threads[-1]):
            threads.append([])
        threads[-1].append(event)
    for thread in threads:
        latest = {event["item"].get("id"): event["item"] for event in thread if "item" in event}

        def convert(event: dict[str, Any], latest: dict[Any, Any] = latest) -> list[Message]:
            if event.get("type") in ("error", "turn.failed"):
                return _said("ending", first_value(event.get("error") or event, "message"))
            item = event.get("item")
            is_done = event.get("type") == "item.completed"
            return _codex_item(item) if item and (is_done or latest[item.get("id")] is item) else []

        yield _trace(thread, convert, first_value(thread[0], "thread_id"))


def _codex_item(item: dict[str, Any]) -> list[Message]:
    if (kind := item["type"]) in ("agent_message", "reasoning"):
        return _said("assistant", item.get("text") if kind == "agent_message" else None)
    if kind == "error":
        return _said("system", item.get("message"))
    arguments = item.get("arguments") or without(item, "id", "type", *_CODEX_RESULTS)
    call = {"name": item.get("tool") or kind, "arguments": arguments}
    output = item.get("aggregated_output", item.get("result"))
    how = {key: item[key] for key in ("error", "exit_code", "status") if item.get(key)}
    answered = (output is not None or error_of(how)) and item.get("status") != "in_progress"
    result = [{"role": "tool", "content": output, **how}] if answered else []
    return [*_said("assistant", None, tool_calls=[call]), *result]


def is_openhands_sdk(data: Any) -> bool:
    return has(data, "kind", "source") and str(data["kind"]).endswith("Event")


def openhands_sdk_traces(events: Iterable[dict[str, Any]]) -> Iterator[Trace]:
    yield _trace(events, _openhands_sdk_messages)


def _openhands_sdk_messages(event: dict[str, Any]) -> list[Message]:
    kind, call = event["kind"], {"name": event.get("tool_name"), "id": event.get("tool_call_id")}
    if kind == "ActionEvent":
        arguments = first_value(event.get("tool_call"), "arguments") or event.get("action")
        return _said(
            "assistant", event.get("thought"), tool_calls=[call | {"arguments": arguments}]
        )
    if kind == "ObservationEvent":
        seen = event["observation"]
        content = seen.get("content", seen.get("output", without(seen, "kind")))
        how = {key: seen.get(key) for key in ("exit_code", "is_error")}
        return _said("tool", content, **how, **call)
    if kind in ("AgentErrorEvent", "UserRejectObservation"):
        return _said("tool", None, error=first_value(event, "error", "rejection_reason"), **call)
    if kind == "ConversationErrorEvent":
        return _said("ending", f"{event.get('code')}: {event.get('detail')}")
    if event.get("key") == "execution_status" and event.get("value") in ("stuck", "error"):
        return _said("ending", f"its status became {event['value']}")
    if kind == "MessageEvent":
        return [event["llm_message"]]
    return _said("system", first_value(event, "system_prompt", "summary"))


def is_gemini_cli(data: Any) -> bool:
    opens = has(data, "sessionId") and not data.keys().isdisjoint(("projectHash", "kind"))
    return opens and "type" not in data


def gemini_cli_traces(rows: Iterable[dict[str, Any]]) -> Iterator[Trace]:
    """A message is written again, under its id, whenever it grows."""
    lines = [e for row in rows for e in (without(row, "messages"), *row.get("messages", []))]
    latest = {line.get("id", f"#{place}"): line for place, line in enumerate(lines)}

    def convert(line: dict[str, Any]) -> list[Message]:
        role = {"user": "user", "gemini": "assistant"}.get(line.get("type", ""), "system")
        return [line | {"role": role}] if "type" in line else []

    yield _trace(latest.values(), convert, lines[0]["sessionId"])


def is_crewai(data: Any) -> bool:
    return has(data, "timestamp", "task", "agent", "status") and data["status"] == "started"


def crewai_traces(entries: Iterable[dict[str, Any]]) -> Iterator[Trace]:
    """CrewAI's log has each task twice: as it starts, and with its output."""

    def convert(entry: dict[str, Any]) -> list[Message]:
        if entry["status"] == "started":
            return _said("task", entry["task"])
        return _said("assistant", entry.get("output"), name=entry["agent"].strip())

    yield _trace(entries, convert)
