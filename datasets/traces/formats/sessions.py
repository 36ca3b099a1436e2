"""The session files of Claude Code and Codex: a line for each message, among other events."""

from collections.abc import Iterable, Iterator
from typing import Any

from rolecall.datasets.traces.formats.record import Adapted, has

NAME = "a session of Claude Code or Codex"

_OPENERS = ("summary", "file-history-snapshot", "queue-operation", "permission-mode")


def recognises(data: Any) -> bool:
    if has(data, "type", "payload"):
        return data["type"] in ("session_meta", "response_item")
    if has(data, "type", "message") and has(data["message"], "role", "content"):
        return data["type"] in ("user", "assistant")
    from_the_sdk = has(data, "type", "subtype", "session_id")
    return (
        from_the_sdk
        or has(data, "type", "sessionId")
        or (has(data, "type") and data["type"] in _OPENERS)
    )


def records(lines: Iterable[dict[str, Any]]) -> Iterator[Adapted]:
    sessions: dict[Any, Adapted] = {}
    unshown, read = [], set()
    for line in lines:
        kind = line["type"]
        if (message := _message(line)) is None:
            unshown.append(f"lines of the type {kind}")
            continue
        if line.get("uuid") and line["uuid"] in read:  # A resumed session repeats its history.
            continue
        read.add(line.get("uuid"))
        name = line.get("sessionId") or line.get("session_id")
        if name not in sessions:
            sessions[name] = Adapted({"trace_id": name, "messages": []}, unshown=unshown)
        sessions[name].fields["messages"].append(message)
    yield from sessions.values() or [Adapted({"messages": []}, unshown=unshown)]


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
        helper = f"sub-agent {line.get('agentId') or ''}".strip()
        return message | {"name": helper if kind == "assistant" else "task"}
    return message
