"""The markers that chat templates put around reasoning, and at the end of a turn."""

import re
from collections.abc import Iterator

_NAME = r"(?:\w{1,20}:)?(?:think|thinking|thought|scratchpad)"
_OPEN = (
    rf"<{_NAME}(?:\s[^<>]{{0,200}})?>|\[THINK\]|◁think▷|<\|(?:begin_of_thought|START_THINKING)\|>"
    r"|<\|channel\|>(?:analysis|commentary)|<\|channel>thought"
)
_CLOSE = (
    rf"</{_NAME}\s{{0,20}}>|\[/THINK\]|◁/think▷|<\|(?:end_of_thought|END_THINKING)\|>"
    r"|<\|channel\|>final(?: ?<\|constrain\|>\w{0,20})?<\|message\|>|<channel\|>|assistantfinal"
)
_END = (
    r"<\|(?:im_end|eot_id|eom_id|end|return|endoftext|end_of_text|END_RESPONSE|end_of_solution)\|>"
    r"|</s>|<end_of_turn>|<turn\|>|<eos>|<｜end▁of▁sentence｜>"
)
_START = r"<\|(?:START_RESPONSE|begin_of_solution|begin_of_box|end_of_box)\|>"
# A marker in a JSON string, or in code quotes, is one that the model talks about.
_QUOTED = r'"\w{1,40}"\s{0,20}:\s{0,20}"(?:[^"\\\n]|\\.)*+"(?=\s*[,}])|`[<\[◁][^`\s]{1,30}`'
_MARKER = re.compile(
    rf"{_QUOTED}|(?P<open>{_OPEN})|(?P<close>{_CLOSE})|(?P<end>{_END})|(?P<start>{_START})",
    re.IGNORECASE,
)


def visible(raw: str) -> tuple[str, bool]:
    """The text outside reasoning blocks, and whether the reply ends inside one.

    A block may never have been opened. What follows the end of the turn is no part of the reply.
    """
    parts: list[str] = []
    reasoning = ended = False
    for text, marker in _stretches(raw):
        if not reasoning and not ended:
            parts.append(text)
        if marker == "close" and not reasoning and not ended:
            parts.clear()
        if marker in ("open", "close") and not ended:
            reasoning = marker == "open"
        ended = ended or (marker == "end" and not reasoning and bool(text.strip()))
    return "".join(parts).strip(), reasoning


def _stretches(raw: str) -> Iterator[tuple[str, str | None]]:
    """Each stretch of text, with the kind of marker that ends it."""
    position = 0
    for found in _MARKER.finditer(raw):
        if found.lastgroup:
            yield raw[position : found.start()], found.lastgroup
            position = found.end()
    yield raw[position:], None
