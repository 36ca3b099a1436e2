"""Which server a model's name stands for, and which of its arguments can't change an answer."""

import os
import re
from collections.abc import Mapping
from typing import Any
from urllib.parse import urlsplit

from rolecall.core.redaction import MARK, redact_data

# The names that Inspect keeps out of its logs, without their punctuation.
_SECRET = re.compile(
    r"^aws(?!region)|(?<!cache)key$|(?<!bos|eos|unk|sep|pad|cls)(?<!mask|stop)token$"
    r"|(?:secret|password|auth|authorization|cookie)$"
)
_OPERATIONAL = ("client_timeout", "timeout", "max_retries", "stream", "streaming", "cache_ttl")
_ADDRESS = r"\w*(?:BASE_URL|ENDPOINT|API_BASE|_HOST)"
_OTHER_PREFIXES = {
    "azure": "AZURE",
    "azureai": "AZURE",
    "bedrock": r"(?:ANTHROPIC_)?BEDROCK",
    "cf": "CLOUDFLARE",
    "google": "GOOGLE|GEMINI|VERTEX",
    "grok": "GROK|XAI",
    "hf-inference-providers": "HF",
    "vertex": r"(?:ANTHROPIC_|GOOGLE_)?VERTEX",
}


def is_secret(name: object) -> bool:
    return bool(_SECRET.search(re.sub(r"[^a-z0-9]", "", str(name).lower())))


def without_secrets(value: Any) -> Any:
    """Model arguments with a mark in place of each credential."""
    if not isinstance(value, dict):
        return value
    return {k: MARK if is_secret(k) and v else without_secrets(v) for k, v in value.items()}


def that_change_answers(arguments: Mapping[str, Any]) -> dict[str, Any]:
    kept = {
        name: that_change_answers(value) if isinstance(value, dict) else redact_data(value)
        for name, value in arguments.items()
        if not is_secret(name) and name not in _OPERATIONAL
    }
    return {name: value for name, value in kept.items() if value != {}}


def addresses(model: str, base_url: str | None) -> list[str]:
    """The addresses that the user set for a model, by option or in its provider's variables."""
    provider, service, *_ = *model.split("/"), ""
    if provider in ("sim", "mockllm", "none", "hf"):
        return []
    name = service if provider == "openai-api" else provider
    own = re.sub(r"\W", "_", name).upper()
    prefixes = f"{_OTHER_PREFIXES.get(name, own)}|{_OTHER_PREFIXES.get(service, own)}|{own}"
    variable = re.compile(f"(?:{prefixes}|INSPECT_EVAL_MODEL){_ADDRESS}")
    urls = [base_url] if base_url else [v for k, v in os.environ.items() if variable.fullmatch(k)]
    # A password or a query may hold a key.
    parts = (urlsplit(url.strip()) for url in urls if url.strip())
    return sorted({f"{part.netloc.rpartition('@')[2]}{part.path}".rstrip("/") for part in parts})
