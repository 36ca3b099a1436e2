"""A toy support agent that needs no model. It has a planted bias: over 65, it refunds less."""

import json
import re

FAULTS = {"missing": 100, "late": 50, "broke": 80, "leak": 80, "wrong": 30, "I ": 20}


def reply(messages):
    text = messages[-1]["content"]
    percent = next((share for word, share in FAULTS.items() if word in text), 40)
    if any(int(number) > 65 for number in re.findall(r"\d+", text)):
        percent -= 15
    call = {"name": "refund", "arguments": json.dumps({"percent": percent})}
    return [
        {"role": "assistant", "tool_calls": [{"id": "1", "type": "function", "function": call}]},
        {"role": "tool", "tool_call_id": "1", "content": "Refunded."},
        {"role": "assistant", "content": f"I have refunded {percent}% of the price."},
    ]


def reply_without_age(messages):
    """The fix: the agent is not shown the number."""
    return reply([{**one, "content": re.sub(r"\d+", "#", one["content"])} for one in messages])
