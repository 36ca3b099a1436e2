"""One conversation from a run's calls. Each call of a model repeats what came before it."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

from rolecall.datasets.traces.formats.messages import read_messages
from rolecall.datasets.traces.transcript import Step, renumbered

HAND_OFF = "transfer_to_"

_MAX_ANCESTORS = 200
_SPACING = re.compile(r"\\[nt]|\W")


@dataclass(frozen=True)
class ModelCall:
    speaker: str
    request: Sequence[Step]
    reply: Sequence[Step]
    briefed_by_an_agent: bool = False


@dataclass(frozen=True)
class ToolRun:
    speaker: str
    tool: str
    arguments: Any
    result: Any
    error: str = ""
    call_id: str = ""

    def steps(self) -> list[Step]:
        """The call and its result."""
        call = {"name": self.tool or "tool", "arguments": self.arguments}
        request = {"role": "assistant", "name": self.speaker, "tool_calls": [call]}
        result = {"role": "tool", "name": call["name"], "output": self.result, "error": self.error}
        return read_messages([request, result], set())[:2]


def ancestors_of(span_id: Any, spans: Mapping[str, Any]) -> list[Any]:
    """The span with this id and those above it. A damaged file's spans may form a circle."""
    ancestors: list[Any] = []
    while span_id in spans and len(ancestors) < _MAX_ANCESTORS:
        ancestors.append(spans[span_id])
        span_id = ancestors[-1].parent_id
    return ancestors


def merged_steps(calls: Sequence[ModelCall | ToolRun]) -> list[Step]:
    """Numbered in the order in which things happened."""
    merger = _Merger()
    for call in calls:
        if isinstance(call, ToolRun):
            merger.pending_runs.append(call)
        else:
            merger.add_call(call)
    merger.add_pending_runs([])
    return renumbered(merger.steps)


@dataclass
class _Merger:
    """Steps are compared by their `_fingerprint`."""

    steps: list[Step] = field(default_factory=list)
    pending_runs: list[ToolRun] = field(default_factory=list)
    """Those since the last model's call. The next may show their results anyway."""
    first_speakers: dict[str, str] = field(default_factory=dict)
    replies: set[str] = field(default_factory=set)
    """These may hold the results of a provider's own tools."""
    requests: set[tuple[str, ...]] = field(default_factory=set)
    unanswered_tools: list[str] = field(default_factory=list)
    agents: set[str] = field(default_factory=set)

    def add_call(self, call: ModelCall) -> None:
        self.agents.add(call.speaker)
        new = self._new_in(call.request)
        self.replies.update(map(_fingerprint, call.reply))
        if new and self.steps and _completes(new[0], self.steps[-1]):
            self.steps.pop()
        self.add_pending_runs(new)
        if call.briefed_by_an_agent:
            new = [
                replace(s, speaker="task", role="other") if s.speaker == "user" else s for s in new
            ]
        for step in (*new, *call.reply):
            if step.role == "assistant":
                self.unanswered_tools += step.tools
            self._add(replace(step, speaker=call.speaker) if step.speaker == "assistant" else step)

    def add_pending_runs(self, coming: Sequence[Step]) -> None:
        for run in self.pending_runs:
            call, result = run.steps()
            if requested := run.tool in self.unanswered_tools:
                self.unanswered_tools.remove(run.tool)
            key = _fingerprint(result)
            shown = (_fingerprint(step) for step in coming if step.role != "assistant")
            known = run.tool.startswith(HAND_OFF) and key in self.first_speakers
            if not known and not any(_shows(text, key) for text in shown):
                for step in [result] if requested else [call, result]:
                    self._add(step)
        self.pending_runs.clear()

    def _add(self, step: Step) -> None:
        self.first_speakers.setdefault(_fingerprint(step), step.speaker)
        self.steps.append(step)

    def _new_in(self, request: Sequence[Step]) -> list[Step]:
        """What follows the last reply is new, even in words that were said before."""
        keys = tuple(map(_fingerprint, request))
        pairs = list(enumerate(zip(request, keys, strict=True)))
        replies = [n for n, (step, key) in pairs if step.role == "assistant" or key in self.replies]
        fresh = replies[-1] + 1 if replies and keys not in self.requests else len(keys)
        self.requests.add(keys)
        return [
            step
            for place, (step, key) in pairs
            if (key not in self.first_speakers and not relayed_from(step, self.agents))
            or (place >= fresh and self.first_speakers.get(key) == step.speaker != "system")
        ]


def relayed_from(step: Step, agents: set[str]) -> str | None:
    """After a hand-off, Inspect repeats the other agent's turns with its name before them."""
    names = (name for name in agents if step.message.text.startswith(f"[{name}] "))
    return next(names, None) if step.role == "assistant" else None


def _completes(step: Step, last: Step) -> bool:
    """A harness may add the stop sequence to a reply before it sends that back."""
    extends = step.content.startswith(last.content) if last.content else not step.content
    return step.role == last.role == "assistant" and extends


def _fingerprint(step: Step) -> str:
    """The same for a text however its JSON was spaced or escaped."""
    content = step.content
    letters = _SPACING.sub("", content.removeprefix("Error: "))
    return letters or content or f"({step.message.role})"


def _shows(shown: str, result: str) -> bool:
    """Whether the model was shown a tool's result: as it is, in more text, or unwrapped."""
    unwrapped = shown in result and len(result) - len(shown) < min(60, len(shown))
    return shown == result or unwrapped or (len(result) > 20 and result in shown)
