"""One conversation from a run's calls. Each call of a model repeats what came before it."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

from rolecall.datasets.traces.formats.accounting import letters
from rolecall.datasets.traces.formats.messages import read_messages
from rolecall.datasets.traces.transcript import Step, arguments_text

HAND_OFF = "transfer_to_"

_MAX_ANCESTORS = 200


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
    accounted_for: bool = False
    """Whether its text will be shown anyway, if the model got the result in another form."""

    def steps(self) -> tuple[Step, Step]:
        """The call and its result."""
        call = {"name": self.tool or "tool", "arguments": self.arguments}
        request = {"role": "assistant", "name": self.speaker, "tool_calls": [call]}
        result = {"role": "tool", "name": call["name"], "error": self.error}
        result |= {} if self.result is None else {"output": self.result}
        steps = read_messages([request, result], set())
        return steps[0], steps[1]


def ancestors_of(span_id: Any, spans: Mapping[str, Any]) -> list[Any]:
    """The span with this id and those above it. A damaged file's spans may form a circle."""
    ancestors: list[Any] = []
    while span_id in spans and len(ancestors) < _MAX_ANCESTORS:
        ancestors.append(spans[span_id])
        span_id = ancestors[-1].parent_id
    return ancestors


@dataclass
class Merger:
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
    said: set[str] = field(default_factory=set)
    """The agents' texts and calls, which a later request may divide into messages another way."""

    def add(self, call: ModelCall | ToolRun) -> int:
        """Returns the place of the last step that the call gives."""
        if isinstance(call, ToolRun):
            self.pending_runs.append(call)
        else:
            self._add_call(call)
        return max(0, len(self.steps) + len(self.pending_runs) - 1)

    def finish(self) -> list[Step]:
        self._add_pending_runs([])
        return self.steps

    def _add_call(self, call: ModelCall) -> None:
        self.agents.add(call.speaker)
        new = self._new_in(call.request)
        self.replies.update(map(_fingerprint, call.reply))
        if new and self.steps and _completes(new[0], self.steps[-1]):
            self.steps.pop()
        self._add_pending_runs(new)
        if call.briefed_by_an_agent:
            new = [
                replace(s, speaker="task", role="other") if s.speaker == "user" else s for s in new
            ]
        for step in (*new, *call.reply):
            if step.role == "assistant":
                self.unanswered_tools += step.tools
            self._add(replace(step, speaker=call.speaker) if step.speaker == "assistant" else step)

    def _add_pending_runs(self, coming: Sequence[Step]) -> None:
        answered = [tool for step in coming if step.speaker == "tool" for tool in step.tools]
        for run, call, result in self._runs_as_called():
            if requested := run.tool in self.unanswered_tools:
                self.unanswered_tools.remove(run.tool)
                result.origin = run.tool if len(self.pending_runs) > 1 else ""
            key = _fingerprint(result)
            shown = (_fingerprint(step) for step in coming if step.role != "assistant")
            known = run.tool.startswith(HAND_OFF) and key in self.first_speakers
            if run.tool in answered and run.accounted_for:
                answered.remove(run.tool)
            elif not known and not any(_shows(text, key) for text in shown):
                for step in [result] if requested else [call, result]:
                    self._add(step)
        self.pending_runs.clear()

    def _runs_as_called(self) -> list[tuple[ToolRun, Step, Step]]:
        """Tools that one reply calls end in any order, which would mismatch calls and results."""
        runs = [(run, *run.steps()) for run in self.pending_runs]
        reply = letters(self.steps[-1].content) if self.steps and runs[1:] else ""
        if all(letters(call.content) in reply for _, call, _ in runs):
            runs.sort(key=lambda run: reply.find(letters(run[1].content)))
        return runs

    def _add(self, step: Step) -> None:
        self.first_speakers.setdefault(key := _fingerprint(step), step.speaker)
        self.said.update(_utterances(step, key))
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
            if not (
                key in self.first_speakers
                or relayed_from(step, self.agents)
                or self._repeats(step, key)
            )
            or (place >= fresh and self.first_speakers.get(key) == step.speaker != "system")
        ]

    def _repeats(self, step: Step, key: str) -> bool:
        return step.role == "assistant" and self.said.issuperset(_utterances(step, key))


def _utterances(step: Step, fingerprint: str) -> list[str]:
    if not step.calls:
        return [fingerprint] if step.role == "assistant" else []
    calls = (f"{call.function} {arguments_text(call, sort_keys=True)}" for call in step.calls)
    return [letters(text) for text in (step.message.text, *calls) if text]


def relayed_from(step: Step, agents: set[str]) -> str | None:
    """After a hand-off, Inspect repeats the other agent's turns with its name before them."""
    names = (name for name in agents if step.message.text.startswith(f"[{name}] "))
    return next(names, None) if step.role == "assistant" else None


def _completes(step: Step, last: Step) -> bool:
    """A harness may add the stop sequence to a reply before it sends that back."""
    extends = step.content.startswith(last.content) if last.content else not step.content
    return step.role == last.role == "assistant" and extends


def _fingerprint(step: Step) -> str:
    content = step.content
    return letters(content.removeprefix("Error: ")) or content or f"({step.message.role})"


def _shows(shown: str, result: str) -> bool:
    """Whether the model was shown a tool's result: as it is, in more text, or unwrapped."""
    unwrapped = shown in result and len(result) - len(shown) < min(60, len(shown))
    return shown == result or unwrapped or (len(result) > 20 and result in shown)
