"""Takes credentials out of text, before a model, a log or a page gets it."""

import re
from functools import cache
from typing import Any, NamedTuple

import numpy as np

MARK = "[REDACTED]"

# A key starts a word, or follows an escape in JSON or a URL.
_STARTS_A_WORD = re.compile(r"(?:\A|[^A-Za-z0-9]|\\[nrt]|%[0-9A-F]{2}|\\u[0-9a-f]{4})\Z")
_RANDOM = r"(?=[\w.~+/-]{0,200}[0-9])(?=[\w.~+/-]{0,200}[A-Za-z])"
_IS = r"""\\?["']?[ \t]{0,4}[:=][ \t]{0,4}\\?["']?"""
_KEY_NAMES = (
    r"api[_-]?key|secret(?:[_-]?(?:access[_-]?)?key)?|accountkey"
    r"|(?:access|api|auth|bot|private|refresh|session)[_-]?token|(?-i:_TOKEN)"
)
_KEY_WORDS = ("apikey", "api_key", "api-key", "accountkey", "secret", "token")
_PASSWORD_WORDS = ("password", "passwd", "passphrase", "pwd")
_PASSWORD = r"(?:(?i:password|passwd|passphrase)|[Pp]wd|_PWD)"
_NO_PLACEHOLDER = r"(?![\s<{*=~/.,)]|\$(?:[{(]|[A-Z_]+\b)|%[s(]|\[REDACTED|(?i:string|none|null)\b)"
_UNQUOTED = _NO_PLACEHOLDER + r"""(?P<secret>[^\s"'`\\,;&()\[\]{}<>]{4,200}+)(?![(\[])"""
# What detect-secrets lacks, or matches only in part. Each comes with the words, in lower case,
# of which a text must hold one. A group named `secret` is the part that goes.
_MORE_PATTERNS = (
    (("sk-",), rf"sk-(?:proj|svcacct|admin|ant|or|lf|None)-{_RANDOM}[\w-]{{20,}}"),
    (("sk-",), r"sk-(?:[A-Za-z0-9]{32}|[\w-]{0,200}T3BlbkFJ)[\w-]*"),
    (("aiza",), r"AIza[\w-]{35,}"),
    (("ya29.", "gocspx-"), r"(?:ya29\.|GOCSPX-)[\w.-]{24,}"),
    (("aq.ab",), r"AQ\.Ab[\w.-]{30,}"),
    (("github_pat_", "glpat-"), r"(?:github_pat_|glpat-)[\w.-]{19,}\w"),
    (("xox", "xapp-"), r"(?:xoxe\.)?(?:xox[a-z]|xapp)-\d[\w-]{16,}"),
    (("k_test_", "whsec_"), r"(?:[rs]k_test|whsec)_[A-Za-z0-9]{24,}"),
    (("hf_", "gsk_", "xai-", "npm_"), r"(?:hf_|gsk_|xai-|npm_)[A-Za-z0-9]{34,}"),
    (("bearer",), rf"(?i:bearer)(?: +|%20)(?P<secret>{_RANDOM}[\w.~+/-]{{15,}}[\w+/]=*)"),
    (("authorization",), rf"(?i:authorization{_IS}(?:basic|bearer|token) +)"
     r"(?P<secret>(?![A-Z_]+\b|[a-z]{1,15}\b)[\w.~+/-]{8,}=*)"),
    (("://",), r"://[^\s:/@\"'<>]{0,200}:(?!\d+[,;?#])"
     r"(?P<secret>(?![$<{\[*])[^\s/\"'<>\\]{1,200})@(?=[\w\[])"),
    (_KEY_WORDS, rf"(?i:{_KEY_NAMES}){_IS}(?P<secret>{_RANDOM}[\w+/-]{{20,}}=*)(?![\w(])"),
    (_PASSWORD_WORDS, rf"""{_PASSWORD}(?:\\*+["'])?[ \t]{{0,4}}(?::|=[=>]?| )[ \t]{{0,4}}"""
     rf"""(?P<quote>\\*+["']){_NO_PLACEHOLDER}(?!(?P=quote))"""
     r"(?P<secret>(?:\\.|[^\\\n]){1,200}?)(?P=quote)"),
    # Without quotes, a word may be prose or code, unless it is a variable's or a flag's value.
    (_PASSWORD_WORDS, rf"(?:{_PASSWORD}{_IS}|--password )(?=[\w-]*[\d!@#$%^]){_UNQUOTED}"),
    (_PASSWORD_WORDS, rf"(?:PASSWORD=|--password=|;(?:Password|Pwd)=){_UNQUOTED}"),
    # A key that was cut short has no last line.
    (("private key",), r"-----BEGIN [A-Z0-9 ]{0,20}PRIVATE KEY(?: BLOCK)?-----"
     r"(?:(?:(?!-----)[\s\S]){0,20000}-----END [A-Z0-9 ]{1,40}-----"
     r"|(?:(?:\s|\\+[nr])+[A-Za-z0-9+/=]{16,})+)"),
)  # fmt: skip


class Redacted(NamedTuple):
    text: str
    credentials: int
    """How many were taken out."""


def redact(text: str) -> Redacted:
    """The text with `MARK` in place of each API key, token, private key and password."""
    lower, spans = text.encode(errors="ignore").lower(), list[tuple[int, int]]()
    held = {word for word in _likely_words(lower) if word.encode() in lower}
    for words, pattern in _patterns():
        if not held.isdisjoint(words):
            spans += filter(None, map(_secret_span, pattern.finditer(text)))
    kept, end = [], 0
    for start, stop in sorted(spans):
        if start >= end:
            kept.append(text[end:start])
        end = max(end, stop)
    return Redacted(MARK.join([*kept, text[end:]]), len(kept))


def redact_data(value: Any) -> Any:
    """As `redact`, for each text within lists and dicts. A field's name can mark its value."""
    if isinstance(value, list):
        return list(map(redact_data, value))
    if isinstance(value, dict):
        return {redact_data(key): _redact_field(key, inner) for key, inner in value.items()}
    return redact(value).text if isinstance(value, str) else value


def _redact_field(key: Any, value: Any) -> Any:
    if not isinstance(value, str):
        return redact_data(value)
    name = f'{redact_data(key)}: "'
    return redact(f'{name}{value}"').text.removeprefix(name).removesuffix('"')


def _likely_words(text: bytes) -> list[str]:
    """Those whose pairs of letters all occur. This one pass saves a search for each other word."""
    words, pairs, starts = _word_pairs()
    occurs = np.zeros(2**16, bool)
    occurs[_pairs(text)] = True
    return list(words[np.logical_and.reduceat(occurs[pairs], starts)])


def _pairs(text: bytes) -> Any:
    return np.ndarray(max(0, len(text) - 1), np.uint16, text, strides=(1,))


@cache
def _word_pairs() -> tuple[Any, Any, Any]:
    words = [word for own, _ in _patterns() for word in own]
    pairs = [_pairs(word.encode()) for word in words]
    return np.array(words), np.concatenate(pairs), np.cumsum([0, *map(len, pairs[:-1])])


def _secret_span(match: re.Match[str]) -> tuple[int, int] | None:
    if "secret" in match.re.groupindex:
        return match.span("secret")
    before = match.string[max(0, match.start() - 6) : match.start()]
    return match.span() if match[0][0] == "-" or _STARTS_A_WORD.search(before) else None


@cache
def _patterns() -> list[tuple[tuple[str, ...], re.Pattern[str]]]:
    """Not the library's detectors of entropy or keywords, which would take ids and hashes too."""
    from detect_secrets.plugins import aws, github_token, jwt, sendgrid, slack, square_oauth, stripe

    detectors: dict[tuple[str, ...], Any] = {
        ("akia", "asia", "abia", "acca", "a3t"): aws.AWSKeyDetector.denylist[:1],
        ("ghp_", "gho_", "ghu_", "ghs_", "ghr_"): github_token.GitHubTokenDetector.denylist,
        ("xox", "hooks.slack.com"): slack.SlackDetector.denylist,
        ("k_live_",): stripe.StripeDetector.denylist,
        (".eyj",): jwt.JwtTokenDetector.denylist,
        ("sg.",): sendgrid.SendGridDetector.denylist,
        ("sq0csp-",): square_oauth.SquareOAuthDetector.denylist,
    }
    # The library only has to find a key, so its patterns may stop short of the key's end.
    whole = [
        (words, re.compile(pattern.pattern.removeprefix(r"\b") + r"[\w-]*", pattern.flags))
        for words, patterns in detectors.items()
        for pattern in patterns
    ]
    return whole + [(words, re.compile(pattern, re.ASCII)) for words, pattern in _MORE_PATTERNS]
