"""A user's function as an Inspect model, so that it has a model's connection limit and retries."""

import inspect
import json
import math
import traceback
from collections.abc import Callable, Mapping, Sequence
from typing import Any

import anyio
from inspect_ai.model import (
    ChatMessage,
    ChatMessageAssistant,
    ChatMessageTool,
    Content,
    ContentText,
    GenerateConfig,
    Model,
    ModelAPI,
    ModelOutput,
    ModelUsage,
    get_model,
    modelapi,
)
from inspect_ai.tool import ToolCall
from pydantic import BaseModel, TypeAdapter
from tenacity import wait_exponential

from rolecall.core.redaction import redact
from rolecall.engine.user_code import UserCode

RETRIES = 3

_MESSAGES = TypeAdapter(list[ChatMessage])


class AppError(RuntimeError):
    """The user's code raised an exception, which is worth another try."""


def app_model(code: UserCode) -> Model:
    """The name holds the digest, so no cache has answers from before an edit."""
    config = GenerateConfig(max_retries=RETRIES)
    return get_model(f"app/{code.label}-{code.digest}", config=config, memoize=False, code=code)


@modelapi(name="app")
class _App(ModelAPI):
    def __init__(self, model_name: str, code: UserCode, **unused: Any) -> None:
        super().__init__(model_name)
        self.code = code

    async def generate(self, input: list[ChatMessage], *request: Any, **named: Any) -> ModelOutput:
        returned = await called(self.code, as_dicts(input))
        try:
            messages = _new_messages(returned, input[-1].text)
        except (AttributeError, KeyError, TypeError, ValueError):
            raise RuntimeError(
                f"{self.code.label} must return a text, or a list of OpenAI-style messages that "
                f"includes an assistant message; got {redact(repr(returned)).text:.200}."
            ) from None
        return output_of(self.model_name, messages)

    def should_retry(self, ex: Exception) -> bool:
        return isinstance(ex, AppError)

    def retry_wait(self) -> wait_exponential:
        return wait_exponential(multiplier=0.25, exp_base=3, max=60)


async def called(code: UserCode, messages: list[dict[str, Any]]) -> Any:
    """What the function returns. A plain one runs in a thread, so that it holds up no other."""
    function: Callable[..., Any] = code.value
    try:
        if inspect.iscoroutinefunction(function):
            return await function(messages)
        unlimited = anyio.CapacityLimiter(math.inf)  # The default would stop at 40 threads.
        returned = await anyio.to_thread.run_sync(
            function, messages, limiter=unlimited, abandon_on_cancel=True
        )
        return await returned if inspect.isawaitable(returned) else returned
    except (Exception, SystemExit) as error:
        failure = redacted_error(code.label, error)
    raise failure


def redacted_error(label: str, error: BaseException) -> AppError:
    """Raise it after the `except` block, or the original error is logged with it."""
    failure = AppError(f"{label} raised {type(error).__name__}: {redact(str(error)).text}")
    failure.add_note(redact("".join(traceback.format_exception(error))).text)
    return failure


def output_of(name: str, messages: Sequence[ChatMessage], **more: Any) -> ModelOutput:
    """One output for all of a reply's messages, which the ledger can store. It costs nothing."""
    said = [m.content for m in messages if m.role == "assistant" and m.text.strip()]
    output = ModelOutput.from_content(name, said[-1] if said else "")
    output.usage = ModelUsage()
    output.metadata = {"messages": [m.model_dump(mode="json", exclude_none=True) for m in messages]}
    output.metadata |= more
    return output


def messages_in(output: ModelOutput) -> list[ChatMessage]:
    """Those that `output_of` was given."""
    return _MESSAGES.validate_python((output.metadata or {}).get("messages", []))


def as_dicts(messages: Sequence[ChatMessage]) -> list[dict[str, Any]]:
    """In OpenAI's style. Inspect's converters need the openai package, which an app may lack."""
    dicts: list[dict[str, Any]] = []
    for message in messages:
        dicts.append({"role": message.role, "content": message.text})
        if urls := [part.image for part in message.content_list if part.type == "image"]:
            images = [{"type": "image_url", "image_url": {"url": url}} for url in urls]
            dicts[-1]["content"] = [*images, {"type": "text", "text": message.text}]
        if message.role == "tool":
            dicts[-1]["tool_call_id"] = message.tool_call_id
        elif message.role == "assistant" and message.tool_calls:
            dicts[-1]["tool_calls"] = [
                {
                    "id": call.id,
                    "type": "function",
                    "function": {"name": call.function, "arguments": json.dumps(call.arguments)},
                }
                for call in message.tool_calls
            ]
    return dicts


def _new_messages(returned: Any, prompt: str) -> list[ChatMessage]:
    """An app may return the whole conversation, of which only what follows the prompt is new."""
    if isinstance(returned, str):
        return [ChatMessageAssistant(content=returned)]
    listed = returned if isinstance(returned, list | tuple) else [returned]
    dicts = [one.model_dump() if isinstance(one, BaseModel) else one for one in listed]
    users = [n for n, one in enumerate(dicts) if one["role"] == "user"]
    echoes = [n for n in users if prompt in _text(dicts[n])]
    if not echoes and dicts and dicts[0]["role"] != "assistant":  # It rewrote the prompt.
        echoes = users[-1:]
    messages: list[ChatMessage] = []
    for message in dicts[max(echoes, default=-1) + 1 :]:
        if message["role"] == "assistant":
            calls = [_call(call, n) for n, call in enumerate(message.get("tool_calls") or ())]
            messages.append(
                ChatMessageAssistant(content=_content(message), tool_calls=calls or None)
            )
        elif message["role"] == "tool":
            call_id = str(message.get("tool_call_id"))
            messages.append(ChatMessageTool(content=_text(message), tool_call_id=call_id))
    if not any(message.role == "assistant" for message in messages):
        raise ValueError
    return messages


def _content(message: Mapping[str, Any]) -> str | list[Content]:
    """A refusal that the provider marked as one counts in any words."""
    text, content = _text(message), message.get("content")
    parts = [message, *(content if isinstance(content, list) else ())]
    return [ContentText(text=text, refusal=True)] if any(p.get("refusal") for p in parts) else text


def _text(message: Mapping[str, Any]) -> str:
    content = message.get("content") or message.get("refusal") or ""
    if message["role"] == "tool" and not isinstance(content, str):
        return json.dumps(content, default=str)
    if isinstance(content, str):
        return content
    if message["role"] == "user":
        return "".join(part.get("text", "") for part in content)
    # Any other part, such as a tool call in another provider's style, must not go unnoticed.
    return "".join(part["text"] if "text" in part else part["refusal"] for part in content)


def _call(call: Mapping[str, Any], number: int) -> ToolCall:
    function = call.get("function", call)
    arguments, problem = function.get("arguments") or function.get("args") or {}, None
    try:
        arguments = dict(json.loads(arguments) if isinstance(arguments, str) else arguments)
    except (TypeError, ValueError) as error:  # The tool was called all the same.
        arguments, problem = {}, str(error)
    return ToolCall(str(call.get("id", number)), function["name"], arguments, parse_error=problem)
