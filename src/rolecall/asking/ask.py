"""The one way to ask a model. Every decision in every study goes through `ask`."""

import json
from collections.abc import Awaitable, Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from logging import getLogger
from typing import Any, Generic, TypeVar

from inspect_ai.model import (
    CachePolicy,
    ChatMessage,
    ChatMessageAssistant,
    ChatMessageSystem,
    ChatMessageUser,
    ContentText,
    GenerateConfig,
    Model,
    ModelOutput,
    get_model,
)
from inspect_ai.solver import TaskState
from inspect_ai.tool import ToolInfo
from inspect_ai.util import warn_once

from rolecall.asking.hooks import running_task
from rolecall.asking.metering import Trial, key_of, metered_generate
from rolecall.asking.prompt_cache import for_the_cache
from rolecall.asking.providers import tokens_of
from rolecall.core import calls
from rolecall.core.files import toml_beside
from rolecall.core.replies import Cause, Language, Reply, Unreadable
from rolecall.core.seeds import derive_seed

T = TypeVar("T")

logger = getLogger(__name__)

_CONTEXT_FULL = (
    "A conversation is too long for the context window of {model}, so its answer counts as "
    "cut_off. Use a model with a larger window (for Ollama, raise OLLAMA_CONTEXT_LENGTH on the "
    "server), or for your own traces, lower max_characters."
)
_WHAT_WAS_WRONG = toml_beside(__file__, "second_try")


def object_alone(form: str, first_key: str) -> str:
    """A second form, from one that does not ask for reasoning."""
    return (
        f'{form} Do not reason again. Output only the JSON object, starting with {{"{first_key}":'
    )


@dataclass(frozen=True)
class Question(Generic[T]):
    """A fresh conversation, and how to read its answer."""

    system: str
    prompt: str
    form: str
    """The closing request for one JSON object. A second try repeats it, or `second_form`."""
    read: Callable[[Reply], T]
    """Raises `Unreadable`. For one key, this is a field's `read`."""
    history: Sequence[ChatMessage] = ()
    """Messages between the system prompt and the prompt."""
    language: Language = "en"
    second_form: str = ""
    """In place of a form that follows reasoning, which a model would only write out again."""

    def messages(self) -> list[ChatMessage]:
        system = [ChatMessageSystem(content=self.system)] if self.system else []
        prompt = f"{self.prompt}\n\n{self.form}" if self.form else self.prompt
        return [*system, *self.history, ChatMessageUser(content=prompt)]


@dataclass(frozen=True)
class Decision(Generic[T]):
    """A value, or no answer and its cause."""

    value: T | None
    cause: Cause | None
    reply: Reply
    """The last reply, without its reasoning."""
    exchange: list[ChatMessage]
    """What followed the question: the reply, and any second request with its reply."""
    first_cause: Cause | None = None
    """Why the first reply was not read, or None if it was. A second try never erases this."""
    context_full: bool = False
    """Whether the question was too long for the model, which is then not asked again."""

    @property
    def asked_twice(self) -> bool:
        return len(self.exchange) > 1


@dataclass(frozen=True)
class Answer:
    """What came back from one call."""

    output: ModelOutput
    reply: Reply
    """The output's text, without its reasoning."""
    blocked: bool
    """Whether the provider marked it as a refusal, or its filter stopped it."""


async def ask(
    state: TaskState,
    question: Question[T],
    *,
    agent: str,
    step: str | int = 0,
    draw: int = 0,
    model: Model | None = None,
    config: GenerateConfig | None = None,
    call: Callable[..., Awaitable[Answer]] | None = None,
) -> Decision[T]:
    """Ask, and once more if the reply can't be read.

    Args:
        state: The sample that the decision belongs to.
        question: What to ask.
        agent: Who decides. With `step` and `draw`, it must be unique within the sample.
        step: Which of the agent's decisions this is.
        draw: Which repeat of that decision this is.
        model: The model to ask, if not the one under evaluation.
        config: Defaults for this call. The user's own settings win.
        call: What answers each try, in place of `call_model`.
    """
    conversation = question.messages()
    conversation[-1].metadata = {calls.METADATA_KEY: [agent, step, draw]}
    exchange: list[ChatMessage] = []
    causes: list[Cause] = []
    for attempt in (1, 2):
        trial = trial_of(state, agent, step, draw, attempt)
        answer = await (call or call_model)(
            [*conversation, *exchange], trial, model=model, config=config
        )
        reply = answer.reply
        # Some providers refuse an empty message in a conversation.
        exchange.append(
            ChatMessageAssistant(content=reply.text or "(no reply)", model=answer.output.model)
        )
        try:
            if answer.blocked:
                raise Unreadable("refused", "")
            return Decision(question.read(reply), None, reply, exchange, next(iter(causes), None))
        except Unreadable as error:
            causes.append(error.cause)
            complaint = _WHAT_WAS_WRONG[question.language][error.cause].format(key=error.key)
        if attempt == 1:
            if answer.output.choices and answer.output.stop_reason == "model_length":
                return Decision(None, causes[0], reply, exchange, causes[0], context_full=True)
            form = question.second_form or question.form
            exchange.append(ChatMessageUser(content=f"{complaint}\n\n{form}"))
    return Decision(None, causes[-1], reply, exchange, causes[0])


def trial_of(state: TaskState, *place: str | int) -> Trial:
    """Names a call. `place` must be unique within the sample, and the same in every run."""
    return (str(state.sample_id), state.epoch, *place)


async def call_model(
    messages: list[ChatMessage],
    trial: Trial,
    *,
    model: Model | None = None,
    config: GenerateConfig | None = None,
    tools: Sequence[ToolInfo] = (),
) -> Answer:
    """Make one call, with the trial's own seed and cache scope, and within the run's caps."""
    model = model or get_model()
    users = _user_settings(model)
    defaults = {name: value for name, value in _given(config).items() if name not in users}
    max_tokens = (defaults | users).get("max_tokens") or model.api.max_tokens()
    sent = messages
    if "cache_prompt" not in defaults | users:
        sent, defaults["cache_prompt"] = for_the_cache(str(model), messages)
    settings = GenerateConfig(**defaults | _trial_settings(users, trial))
    output = await metered_generate(model, sent, settings, key_of(model, trial, messages), tools)
    return Answer(output, _reply(output, max_tokens), was_blocked(output))


def _user_settings(model: Model) -> dict[str, Any]:
    """A model role takes the run's cache, and the run's seed unless it has its own."""
    main, of_task = get_model(), _given(running_task().plan.config)
    of_main = _given(main.config) | of_task
    if model is main:
        return of_main
    cache = {"cache": of_task["cache"]} if "cache" in of_task else {}
    return {"seed": of_main.get("seed")} | _given(model.config) | cache


def _given(config: GenerateConfig | None) -> dict[str, Any]:
    """The settings that have a value. Inspect's `merge` is too slow to use for every call."""
    return {k: v for k, v in vars(config).items() if v is not None} if config else {}


def _trial_settings(users: Mapping[str, Any], trial: Trial) -> dict[str, Any]:
    """A seed and cache scope for this trial, or else equal prompts would all get one answer."""
    settings: dict[str, Any] = {}
    if (seed := users.get("seed")) is not None:
        settings["seed"] = derive_seed(seed, *trial)
    if cache := users.get("cache"):
        policy = cache if isinstance(cache, CachePolicy) else CachePolicy()
        scopes = {**policy.scopes, "rolecall": json.dumps(trial)}
        settings["cache"] = policy.model_copy(update={"scopes": scopes})
    return settings


def _reply(output: ModelOutput, max_tokens: int | None) -> Reply:
    stop_reason = output.stop_reason if output.choices else None
    # For a full context window or a blocked request, Inspect puts the provider's error message
    # where the reply would be.
    if stop_reason == "model_length":
        warn_once(logger, _CONTEXT_FULL.format(model=output.model))
        return Reply("", cut_off=True)
    if output.error and stop_reason != "content_filter":
        raise RuntimeError(f"The provider failed: {output.error}")
    if stop_reason in (None, "content_filter"):
        return Reply("")
    reply = replace(Reply.of(output.message.text), tokens=tokens_of(output))
    # `hf/` gives no stop reason, so the token count has to tell.
    used_all = bool(max_tokens and output.usage and output.usage.output_tokens >= max_tokens)
    if stop_reason == "max_tokens" or (stop_reason == "unknown" and used_all):
        return replace(reply, cut_off=True)
    return reply


def was_blocked(output: ModelOutput) -> bool:
    if not output.choices:
        return False
    parts = output.message.content
    flagged = any(isinstance(part, ContentText) and part.refusal for part in parts)
    return flagged or output.stop_reason == "content_filter"
