"""Billed input, on a server that follows the providers' rules for prompt caches."""

import json

import pytest

from rolecall.tasks.afb import afb
from rolecall.tasks.audit import audit
from rolecall.tasks.experiment import experiment
from tests.support import run

MODELS = ["anthropic/claude-sonnet-5-5", "openai/gpt-6.1-terra", "openai/gpt-5.1"]
LONG = "".join(f"Line {number} of a long text, which says little.\n" for number in range(300))


class Bill:
    """A start of 1,024 tokens or more is cached, and read back at a tenth of the price.

    Claude writes up to each mark at 1.25 times the price. So does OpenAI from gpt-5.6 on, which
    writes all of a prompt that has no mark. Earlier, it caches in steps of 128 tokens, for free.
    """

    def __init__(self):
        self.cache, self.plain, self.billed = set(), 0, 0

    def __call__(self, body):
        text, marks = "", []
        messages = body.get("messages", body.get("input"))
        if isinstance(messages, str):
            return {}
        for content in [body.get("system", ""), *(message["content"] for message in messages)]:
            for block in [{"text": content}] if isinstance(content, str) else content:
                text += block["text"]
                if block.keys() & {"cache_control", "prompt_cache_breakpoint"}:
                    marks.append(len(text))
        is_free = body["model"] == "gpt-5.1"
        if is_free:
            marks = range(0, len(text), 128 * 4)
        elif "cache_control" in body or (not marks and "gpt" in body["model"]):
            marks.append(len(text))
        starts = {text[:mark] for mark in marks if mark >= 1024 * 4}
        cached = max(map(len, starts & self.cache), default=0)
        stored = 0 if is_free else max(map(len, starts), default=0) - cached
        self.cache |= starts
        self.plain += len(text)
        self.billed += len(text) - 0.9 * cached + 0.25 * stored
        return {
            "read": (len(text) - cached - stored) // 4,
            "cached": cached // 4,
            "stored": stored // 4,
        }


@pytest.fixture(params=MODELS)
def share_billed(request, server):
    """What a task's input costs, as a share of its cost with no cache."""
    account = {"agent": "assistant", "step": 2, "quote": "It broke.", "cause": "agent"}
    server.script = lambda request: {"attribution": "internal", "score": 5, **account}

    def measure(task, **options):
        model, server.usage = request.param, Bill()
        url = server.url if "claude" in model else f"{server.url}/v1"
        # Inspect otherwise sends OpenAI's marks only to OpenAI's own address.
        marks = {"explicit_prompt_cache": True} if "gpt" in model else {}
        run(task, model, model_base_url=url, model_args=marks, **options)
        return server.usage.billed / server.usage.plain

    return measure


@pytest.fixture
def long_cases(tmp_path):
    def chat(name):
        turns = [("user", f"{name}\n{LONG}"), ("assistant", "It broke.")]
        messages = [{"role": role, "content": text} for role, text in turns]
        return json.dumps({"id": name, "messages": messages, "success": False})

    (tmp_path / "cases.jsonl").write_text(f"{chat('one')}\n{chat('two')}")
    return str(tmp_path / "cases.jsonl")


def test_nothing_is_written_that_cannot_be_read_back(share_billed, long_cases):
    assert share_billed(afb(cases=long_cases)) == 1


def test_draws_of_one_wording_read_the_case_back(share_billed, long_cases):
    assert share_billed(afb(cases=long_cases, wording=1, draws=4)) < 0.45


def test_the_audits_investigators_read_the_trace_back(share_billed, long_cases):
    assert share_billed(audit(cases=long_cases)) < 0.85


def test_a_long_system_prompt_is_read_back_across_items(share_billed, tmp_path, server):
    design = {
        "name": "policy",
        "system": [LONG],
        "items": [{"id": str(number), "text": f"Order {number}"} for number in range(10)],
        "factors": {"age": {"old": "80", "young": "20"}},
        "prompts": ["At {age}: {text}"],
        "answer": {"key": "score", "range": [0, 10]},
    }
    (tmp_path / "policy.yaml").write_text(json.dumps(design))
    assert share_billed(experiment(file=str(tmp_path / "policy.yaml")), max_samples=1) < 0.35
    assert {request.system for request in server.requests} <= {LONG, LONG.strip()}
