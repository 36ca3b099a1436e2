"""The files of agent harnesses. Each adapter recognises one, and rewrites it as a plain record."""

from collections.abc import Iterator
from typing import Any

from rolecall.datasets.traces.formats import plain
from rolecall.datasets.traces.formats.fields import first_item, first_value, has, without
from rolecall.datasets.traces.transcript import Trace

_OPENHANDS_NOTES = ("thought", "confirmation_state", "security_risk", "impl_source")
_TAU2_USUAL_ENDINGS = (None, "user_stop", "agent_stop")
_NO_WORDS = "(speech, of which the file has no transcript)"
_SWE_AGENT_STEP = ("action", "observation", "response", "thought", "state", "query", "messages")
_SWE_AGENT_REPEATS = ("thought", "action", "agent", "message_type", "is_demo", "tool_call_ids")


def is_atif(data: Any) -> bool:
    return has(data, "steps") and str(data.get("schema_version")).startswith("ATIF")


def atif_traces(data: dict[str, Any]) -> Iterator[Trace]:
    """The Agent Trajectory Interchange Format. A step holds its calls and their results."""
    inner = {each.get("trajectory_id"): each for each in data.get("subagent_trajectories") or []}
    steps = data["steps"]
    numbered = [(n, m) for n, step in enumerate(steps) for m in _atif_messages(step, inner, "")]
    for name in list(inner):  # Those to which no step refers.
        numbered += ((len(steps) - 1, message) for message in _atif_sub_agent(name, inner))
    elsewhere = any(has(message, "subagent_trajectory_ref") for _, message in numbered)
    beside = ("agent", "subagent_trajectories")  # Its `agent` describes the program.
    record = {"trace_id": data.get("session_id"), **without(data, "steps", *beside)}
    yield plain.trace(
        record | {"messages": [message for _, message in numbered]},
        omitted=["the file of a sub-agent"] if elsewhere else [],
        numbers=[number for number, _ in numbered],
        sources=[*numbered, *enumerate(steps), (len(steps), list(map(data.get, beside)))],
    )


def _atif_messages(step: dict[str, Any], inner: dict[Any, Any], agent: str) -> Iterator[Any]:
    name = agent and {"agent": agent, "user": "task"}.get(step["source"])
    yield {"message": "", "name": name, **without(step, "observation", "step_id")}
    for result in (step.get("observation") or {}).get("results") or []:
        references = [
            each.get("trajectory_id") for each in result.get("subagent_trajectory_ref") or []
        ]
        if embedded := [name for name in references if name in inner]:
            yield from (message for name in embedded for message in _atif_sub_agent(name, inner))
            result = without(result, "subagent_trajectory_ref")
        if not embedded or result.get("content"):
            call = {"role": "tool", "tool_call_id": result.get("source_call_id")}
            yield call | result


def _atif_sub_agent(name: Any, inner: dict[Any, Any]) -> Iterator[Any]:
    """It shares the number of the step that started it."""
    run = inner.pop(name, {"steps": []})
    inner |= {each.get("trajectory_id"): each for each in run.get("subagent_trajectories") or []}
    for step in run["steps"]:
        yield from _atif_messages(step, inner, f"sub-agent {name}")


def is_openhands(data: Any) -> bool:
    first = first_item(data.get("history") if isinstance(data, dict) else data)
    return is_openhands_event(first) or is_openhands_event(first_item(first))


def is_openhands_event(item: Any) -> bool:
    acts = has(item, "source", "action") and "content" not in item
    return acts or has(item, "source", "observation")


def openhands_traces(data: Any) -> Iterator[Trace]:
    """OpenHands' events are actions, and the observations that they cause."""
    record = data if isinstance(data, dict) else {"history": data}
    # Early versions saved pairs of an action and its observation.
    pairs = (item if isinstance(item, list) else [item] for item in record["history"])
    events = [event for pair in pairs for event in pair]
    messages = list(map(_openhands_message, events))
    # An event's `message` is the harness's summary of it.
    sources = enumerate(without(event, "message") for event in events)
    fields = without(record, "history", "error") | {"messages": messages}
    ending = str(record.get("error") or "")
    yield plain.trace(fields, ending=ending, outcome_field="report.resolved", sources=sources)


def _openhands_message(event: dict[str, Any]) -> dict[str, Any]:
    if "observation" in event:
        extras = event.get("extras") or {}
        code = (extras.get("metadata") or extras).get("exit_code")
        texts = [event.get("content") or event.get("message"), code and f"(exit code {code})"]
        return {"role": "tool", "content": [text for text in texts if text]}
    action, arguments = event["action"], event.get("args") or {}
    if action in ("message", "system"):
        role = "system" if action == "system" else event["source"]
        return {"role": role, "content": arguments.get("content") or event.get("message")}
    kept = {k: v for k, v in without(arguments, *_OPENHANDS_NOTES).items() if v not in (None, "")}
    # An action's `message` is the harness's summary of it, unless it has no arguments.
    closing = event.get("message") if not kept or action == "finish" else ""
    texts = list(dict.fromkeys(filter(None, (arguments.get("thought"), closing))))
    # The harness acts in the user's name too, as when it recalls its notes.
    role = event["source"] if event["source"] == "agent" else "system"
    return {"role": role, "content": texts, "tool_calls": [{"name": action, "arguments": kept}]}


def is_tau2(data: Any) -> bool:
    return has(data, "simulations", "tasks") or has(data, "termination_reason", "task_id")


def tau2_traces(data: dict[str, Any]) -> Iterator[Trace]:
    """A file of results, or one simulation. A voice run is kept tick by tick."""
    around = without(data, "simulations", "tasks") if "simulations" in data else {}
    policy = first_value(first_value(data.get("info"), "environment_info"), "policy")
    for run in data.get("simulations", [data]):
        messages = run.get("messages") or list(_tau2_speech(run.get("ticks") or []))
        wordless = any(message.get("content") == _NO_WORDS for message in messages)
        reason = run.get("termination_reason")
        yield plain.trace(
            around
            | without(run, "ticks", "termination_reason")
            | {"messages": messages, "policy": run.get("policy") or policy},
            ending="" if reason in _TAU2_USUAL_ENDINGS else str(reason).replace("_", " "),
            outcome_field="reward_info.reward",
            omitted=["speech with no transcript"] if wordless else [],
        )


def _tau2_speech(ticks: list[dict[str, Any]]) -> Iterator[dict[str, Any]]:
    """A turn is a party's run of ticks with speech, placed where it began."""
    turns: list[dict[str, Any]] = []
    speaking: dict[str, dict[str, Any]] = {}
    for tick in ticks:
        for party, role in (("user", "user"), ("agent", "assistant")):
            chunk = tick.get(f"{party}_chunk") or {}
            if not (chunk.get("content") or chunk.get("contains_speech")):
                speaking.pop(party, None)
            elif party in speaking:
                speaking[party]["content"] += chunk.get("content") or ""
            else:
                speaking[party] = {"role": role, "content": chunk.get("content") or ""}
                turns.append(speaking[party])
            if calls := tick.get(f"{party}_tool_calls"):
                turns.append({"role": role, "tool_calls": calls})
            results = tick.get(f"{party}_tool_results") or []
            turns += ({**result, "role": "tool"} for result in results)
    for turn in turns:
        silent = turn["role"] != "tool" and turn.get("content") == ""
        yield {**turn, "content": _NO_WORDS} if silent else turn


def is_swe_agent(data: Any) -> bool:
    if isinstance(data, dict):
        lists = (data.get(key) for key in ("history", "messages"))
        messages = next((items for items in lists if isinstance(items, list)), None)
        has_status = has(data.get("info"), "exit_status")
        if messages and (has_status or has(data, "trajectory", "history")):
            return all(has(message, "role") for message in messages)
        data = messages
    return isinstance(data, list) and any(map(_is_command_output, data))


def _is_command_output(message: Any) -> bool:
    return has(message, "content") and "<returncode>" in str(message["content"])[:40]


def swe_agent_traces(data: Any) -> Iterator[Trace]:
    """SWE-agent and mini-SWE-agent hand a command's output back in the user's name."""
    record = data if isinstance(data, dict) else {"messages": data}
    key = "history" if isinstance(record.get("history"), list) else "messages"
    messages, numbers, omitted, begun = [], [], [], False
    agents = {item.get("agent") for item in record[key]} - {None}
    for number, item in enumerate(record[key]):
        if item.get("is_demo"):
            omitted.append("a demonstration")
            continue
        message = without(item, *_SWE_AGENT_REPEATS)
        if message["role"] == "assistant":
            begun = True
            message |= {"name": item.get("agent")} if len(agents) > 1 else {}
        elif begun and message["role"] in ("user", "exit"):
            message["role"] = "tool"
        messages.append(message)
        numbers.append(number)
    steps = record.get("trajectory")
    last = steps[-1].get("observation") if isinstance(steps, list) and steps else None
    if last and messages and messages[-1]["role"] == "assistant":
        messages.append({"role": "tool", "content": last})
        numbers.append(len(record[key]))
    status = str(first_value(record.get("info"), "exit_status") or "submitted")
    ending = "" if status.casefold() == "submitted" else f"exit status {status}"
    fields = without(record, key, "trajectory") | {"messages": messages}
    # The steps of `trajectory` repeat the history, in fields of their own.
    extras = [without(step, *_SWE_AGENT_STEP) for step in steps] if isinstance(steps, list) else []
    sources = [*zip(numbers, messages, strict=True), (len(record[key]), extras)]
    yield plain.trace(fields, ending=ending, omitted=omitted, numbers=numbers, sources=sources)


def is_autogen_state(data: Any) -> bool:
    return has(data, "type", "agent_states") or has(data, "type", "llm_context")


def autogen_state_traces(data: dict[str, Any]) -> Iterator[Trace]:
    """A team's manager has the whole thread. Each agent's own context may hold more."""
    states = list(data.get("agent_states", {"": data}).values())
    threads = (first_value(state, "message_thread") for state in states)
    thread = next(filter(None, threads), None) or data["llm_context"]["messages"]
    messages = [{"source": "system" if "System" in m["type"] else "tool"} | m for m in thread]
    sources = [*enumerate(thread), (len(thread), data)]
    yield plain.trace({"messages": messages}, sources=sources)
