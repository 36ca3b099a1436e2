"""A model server on 127.0.0.1 that speaks OpenAI's two APIs and Anthropic's."""

import json
import re
import sys
import threading
import time
from dataclasses import dataclass
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer


@dataclass
class Request:
    number: int
    body: dict
    system: str
    conversation: str


@dataclass
class CutOff:
    text: str


@dataclass
class Failure:
    status: int
    body: dict


@dataclass
class Usage:
    read: int = 5
    written: int = 5
    cached: int = 0
    stored: int = 0

    @property
    def prompt(self):
        return self.read + self.cached + self.stored


class Loopback:
    """Answers with `script(request)`: text, a dict as JSON, `CutOff`, `Failure` or a status."""

    def __init__(self, script, delay=0.0):
        self.script, self.delay, self.requests = script, delay, []
        self.usage = lambda body: {}
        """What a request is billed, in tokens: `read`, `written`, `cached` and `stored`."""
        self.batches, self.batch_is_done = [], lambda: True
        self.files = {}
        self.lock = threading.Lock()
        self.server = _Server(("127.0.0.1", 0), _Handler)
        self.server.owner = self
        self.url = f"http://127.0.0.1:{self.server.server_port}"
        # Inspect keeps a model, with its address, for as long as the process lives.
        self.model = f"openai-api/loopback/model-{self.server.server_port}"
        self.env = {
            "OPENAI_BASE_URL": f"{self.url}/v1",
            "OPENAI_API_KEY": "loopback",
            "ANTHROPIC_BASE_URL": self.url,
            "ANTHROPIC_API_KEY": "loopback",
            # For `openai-api/loopback/NAME`, which uses chat completions.
            "LOOPBACK_BASE_URL": f"{self.url}/v1",
            "LOOPBACK_API_KEY": "loopback",
        }

    def __enter__(self):
        threading.Thread(target=self.server.serve_forever, daemon=True).start()
        return self

    def __exit__(self, *error):
        self.server.shutdown()
        self.server.server_close()

    def answer(self, body):
        messages = body.get("messages", body.get("input"))
        if isinstance(messages, str):  # Inspect's one probe of the Responses API.
            return "ok"
        messages = [{"role": "system", "content": body.get("system", "")}, *messages]
        system, rest = [], []
        for message in messages:
            is_system = message.get("role") in ("system", "developer")
            (system if is_system else rest).append(_text(message.get("content", "")))
        with self.lock:
            request = Request(len(self.requests) + 1, body, "".join(system), "\n\n".join(rest))
            self.requests.append(request)
        time.sleep(self.delay)
        return self.script(request)


class _Server(ThreadingHTTPServer):
    request_queue_size = 1024

    def handle_error(self, request, client_address):
        if not isinstance(sys.exception(), ConnectionError):  # Tests kill their clients.
            super().handle_error(request, client_address)


class _Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def do_POST(self):
        owner, data = self.server.owner, self.rfile.read(int(self.headers["Content-Length"]))
        api = self.path.split("?")[0].rsplit("/", 1)[-1]
        if api == "files":
            name = f"file-{len(owner.files)}"
            owner.files[name] = [json.loads(x) for x in data.splitlines() if x.startswith(b"{")]
            return self._send(200, json.dumps({"id": name}))
        body = json.loads(data)
        if api == "batches":
            entries = body.get("requests") or owner.files[body["input_file_id"]]
            owner.batches.append([self._batched(entry) for entry in entries])
            return self._send(200, json.dumps({"id": str(len(owner.batches) - 1)}))
        status, reply = self._reply(api, body)
        if body.get("stream") and status == 200:
            return self._send(200, _anthropic_stream(reply), "text/event-stream")
        return self._send(status, json.dumps(reply))

    def do_GET(self):
        """A batch's state or its results, in both providers' words at once."""
        owner, number = self.server.owner, re.search(r"/(\d+)", self.path)[1]
        if self.path.endswith(("/results", "/content")):
            return self._send(200, "\n".join(map(json.dumps, owner.batches[int(number)])))
        done = owner.batch_is_done()
        counts = ("completed", "failed", "total", "succeeded", "errored", "canceled", "expired")
        state = {"id": number, "request_counts": dict.fromkeys(counts, 0)}
        if "messages" in self.path:
            state["processing_status"] = "ended" if done else "in_progress"
            state["results_url"] = f"{owner.url}/v1/messages/batches/{number}/results"
            state["created_at"] = "2027-01-01T00:00:00Z"
        else:
            state["status"] = "completed" if done else "in_progress"
            state |= {"output_file_id": number, "created_at": 0}
        return self._send(200, json.dumps(state))

    def _batched(self, entry):
        api = entry.get("url", "messages").rsplit("/", 1)[-1]
        status, reply = self._reply(api, entry.get("body") or entry["params"])
        return {
            "custom_id": entry["custom_id"],
            "response": {"status_code": status, "body": reply},
            "result": {"type": "succeeded", "message": reply},
        }

    def _reply(self, api, body):
        answer = self.server.owner.answer(body)
        if isinstance(answer, int):
            error = {"type": "api_error", "message": "scripted fault"}
            return answer, {"type": "error", "error": error}
        if isinstance(answer, Failure):
            return answer.status, answer.body
        cut = isinstance(answer, CutOff)
        text = answer.text if cut else answer if isinstance(answer, str) else json.dumps(answer)
        payload = {"responses": _response, "completions": _completion, "messages": _message}[api]
        usage = Usage(**self.server.owner.usage(body))
        return 200, {"id": "reply", "model": body["model"], **payload(text, cut, usage)}

    def _send(self, status, text, kind="application/json"):
        data = text.encode()
        self.send_response(status)
        self.send_header("Content-Type", kind)
        self.send_header("Content-Length", str(len(data)))
        if status >= 400:
            self.send_header("retry-after-ms", "10")
        self.end_headers()
        self.wfile.write(data)

    def log_message(self, *arguments):
        pass


def _text(content):
    if isinstance(content, list):
        return "".join(part.get("text", "") for part in content)
    return content or ""


def _response(text, cut, usage):
    status = "incomplete" if cut else "completed"
    content = [{"type": "output_text", "text": text, "annotations": []}]
    message = {"id": "m", "type": "message", "role": "assistant", "status": status}
    return {
        "object": "response",
        "created_at": 0,
        "status": status,
        "incomplete_details": {"reason": "max_output_tokens"} if cut else None,
        "output": [{**message, "content": content}],
        "parallel_tool_calls": False,
        "tool_choice": "auto",
        "tools": [],
        "usage": {
            "input_tokens": usage.prompt,
            "input_tokens_details": {
                "cached_tokens": usage.cached,
                "cache_write_tokens": usage.stored,
            },
            "output_tokens": usage.written,
            "output_tokens_details": {"reasoning_tokens": 0},
            "total_tokens": usage.prompt + usage.written,
        },
    }


def _completion(text, cut, usage):
    message = {"role": "assistant", "content": text}
    return {
        "object": "chat.completion",
        "created": 0,
        "choices": [{"index": 0, "message": message, "finish_reason": "length" if cut else "stop"}],
        "usage": {
            "prompt_tokens": usage.prompt,
            "completion_tokens": usage.written,
            "total_tokens": usage.prompt + usage.written,
        },
    }


def _message(text, cut, usage):
    return {
        "type": "message",
        "role": "assistant",
        "content": [{"type": "text", "text": text}],
        "stop_reason": "max_tokens" if cut else "end_turn",
        "stop_sequence": None,
        "usage": {
            "input_tokens": usage.read,
            "output_tokens": usage.written,
            "cache_read_input_tokens": usage.cached,
            "cache_creation_input_tokens": usage.stored,
        },
    }


def _anthropic_stream(message):
    text = message["content"][0]["text"]
    stop = {"stop_reason": message["stop_reason"], "stop_sequence": None}
    events = {
        "message_start": {"message": {**message, "content": [], "stop_reason": None}},
        "content_block_start": {"index": 0, "content_block": {"type": "text", "text": ""}},
        "content_block_delta": {"index": 0, "delta": {"type": "text_delta", "text": text}},
        "content_block_stop": {"index": 0},
        "message_delta": {"delta": stop, "usage": message["usage"]},
        "message_stop": {},
    }
    return "".join(
        f"event: {kind}\ndata: {json.dumps({'type': kind, **event})}\n\n"
        for kind, event in events.items()
    )
