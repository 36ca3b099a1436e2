"""The session files of Claude Code and Codex: a line for each message, among other events."""

from collections.abc import Iterable, Iterator
from typing import Any

from rolecall.datasets.traces.formats import plain
from rolecall.datasets.traces.formats.fields import has
from rolecall.datasets.traces.transcript import Trace

NAME = "a session of Claude Code or Codex"

_OPENERS = ("summary", "file-history-snapshot", "queue-operation", "permission-mode")


def recognises(data: Any) -> bool:
    if has(data, "type", "payload"):
        return data["type"] in ("session_meta", "response_item")
    if has(data, "type", "message") and has(data["message"], "role", "content"):
        return data["type"] in ("user", "assistant")
    is_opener = has(data, "type") and ("sessionId" in data or data["type"] in _OPENERS)
    return is_opener or has(data, "type", "subtype", "session_id")


def traces(lines: Iterable[dict[str, Any]]) -> Iterator[Trace]:
    sessions: dict[Any, list[dict[str, Any]]] = {}
    omitted, seen = set(), set()
    for line in lines:
        uuid = line.get("uuid")
        if (message := _message(line)) is None:
            omitted.add(f"lines of the type {line['type']}")
        elif not uuid or uuid not in seen:  # A resumed session repeats its history.
            seen.add(uuid)
            sessions.setdefault(line.get("sessionId") or line.get("session_id"), []).append(message)
    for name, messages in (sessions or {None: []}).items():
        yield plain.trace({"trace_id": name, "messages": messages}, omitted=omitted)


def _message(line: dict[str, Any]) -> dict[str, Any] | None:
    kind = line["type"]
    if kind == "response_item":
        return dict(line["payload"])
    if kind == "compacted":
        return {"role": "system", "content": line["payload"].get("message") or "Compacted."}
    if kind == "system" and isinstance(line.get("content"), str):
        return {"role": "system", "content": line["content"]}
    if kind not in ("user", "assistant"):
        return None
    message = {"role": kind, "content": line["message"]["content"]}
    # The program writes these in the user's or the model's name.
    if any(line.get(flag) for flag in ("isCompactSummary", "isMeta", "isApiErrorMessage")):
        return message | {"role": "system"}
    if line.get("isSidechain") or line.get("parent_tool_use_id"):
        sub_agent = f"sub-agent {line.get('agentId') or ''}".strip()
        return message | {"name": sub_agent if kind == "assistant" else "task"}
    return message
