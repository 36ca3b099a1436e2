"""OpenTelemetry's ways of writing a span's attributes and events, as plain data."""

import re
from typing import Any

from rolecall.datasets.traces import SPAN
from rolecall.datasets.traces.formats.fields import first_value, has, parsed, without

_MAX_KEY_PARTS = 30
_WRAPPED_KEY = re.compile(rf"(?:{'|'.join(SPAN.wrappers)})\.")

Events = list[tuple[str, dict[str, Any]]]
"""A span's events: the name and the attributes of each."""


def attributes_in(given: Any) -> dict[str, Any]:
    """By their dotted names. OTLP and Jaeger list them as pairs, and Phoenix nests them."""
    flat: dict[str, Any] = {}
    if isinstance(given, list):
        for pair in (item for item in given if isinstance(item, dict)):
            key, value = pair["key"], pair.get("value")
            flat[key] = _value(value)
            beside = without(pair | (value if isinstance(value, dict) else {}), "key", "value")
            odd = (name for name in beside if name != "type" and not name.endswith("Value"))
            flat |= {f"{key}_{name}": beside[name] for name in odd}
        return flat
    for key, value in (given or {}).items():
        if isinstance(value, dict) and "." not in key:
            flat |= {f"{key}.{name}": inner for name, inner in attributes_in(value).items()}
        else:
            flat[key] = value
    return flat


def _value(value: Any) -> Any:
    """OTLP wraps a value in the name of its type."""
    if not isinstance(value, dict):
        return value
    if "arrayValue" in value:
        return list(map(_value, value["arrayValue"].get("values", [])))
    if "kvlistValue" in value:
        return attributes_in(value["kvlistValue"].get("values", []))
    return next(iter(value.values()), None)


def nested(attributes: dict[str, Any], name: str) -> Any:
    """An attribute that is given whole, or spread over keys such as `name.0.role`."""
    prefix = f"{name}."
    spread = {k.removeprefix(prefix): v for k, v in attributes.items() if k.startswith(prefix)}
    numbered = {key: value for key, value in _tree(spread).items() if key.isdecimal()}
    return _unwrapped(numbered or attributes.get(name))


def _tree(flat: dict[str, Any]) -> dict[str, Any]:
    tree: dict[str, Any] = {}
    for key, value in flat.items():
        *path, last = key.split(".", _MAX_KEY_PARTS)
        node = tree
        for part in path:
            node = node.setdefault(part, {})
        node[last] = value
    return tree


def _unwrapped(node: Any) -> Any:
    if isinstance(node, list):
        items = (_tree(i) if has(i) and all(map(_WRAPPED_KEY.match, i)) else i for i in node)
        return [_unwrapped(item) if _is_wrapper(item) else item for item in items]
    if not isinstance(node, dict) or not node:
        return node
    if all(key.isdecimal() for key in node):
        return [_unwrapped(node[key]) for key in sorted(node, key=int)]
    if _is_wrapper(node):
        return _unwrapped(*node.values())
    return {key: _unwrapped(value) for key, value in node.items()}


def _is_wrapper(node: Any) -> bool:
    only = next(iter(node)) if isinstance(node, dict) and len(node) == 1 else None
    return only in SPAN.wrappers and isinstance(node[only], dict)


def events_in(span: dict[str, Any]) -> Events:
    events = []
    for event in first_value(span, *SPAN.events) or []:
        attributes = attributes_in(first_value(event, "attributes", "fields"))
        events.append((event.get("name", ""), without(event, "attributes", "fields") | attributes))
    return events


def event_inputs(events: Events) -> list[Any]:
    """An earlier version of the conventions has an event for each message."""
    return [
        {"role": role[1], "content": parsed(fields.get("content"))}
        for name, fields in events
        if (role := re.fullmatch(r"gen_ai\.(\w+)\.message", name))
    ]


def event_outputs(events: Events) -> list[Any]:
    replies = (parsed(fields.get("message")) for name, fields in events if name == "gen_ai.choice")
    return [r if has(r, "role") else {"role": "assistant", "content": r} for r in replies]
