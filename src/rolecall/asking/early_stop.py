"""`early_stop=true`: runs a task from look to look, and ends it once its finding is settled."""

import time
from collections.abc import Callable, Mapping, Sequence
from contextvars import ContextVar
from dataclasses import dataclass, field
from typing import Any, Generic, TypeVar

import anyio
from inspect_ai.dataset import Dataset, MemoryDataset, Sample
from inspect_ai.log import EvalSpec
from inspect_ai.scorer import SampleScore, Score
from inspect_ai.solver import Generate, Solver, TaskState, solver
from inspect_ai.util import EarlyStop
from pydantic import BaseModel, JsonValue

from rolecall.core.arguments import flag
from rolecall.core.errors import InputError
from rolecall.core.margins import Margin
from rolecall.core.seeds import seeded
from rolecall.core.stats import Contrast, Unit
from rolecall.core.stats.looks import LOOKS, SETTLED, STORE_KEY, Outcome, settled

Record = TypeVar("Record", bound=BaseModel)
Key = tuple[str, int]
"""A sample's id and epoch."""

_POLL_SECONDS = 0.02
_STALL_SECONDS = 10


def stopping_early(
    early_stop: object,
    record: type[Record],
    contrasts: Callable[[list[list[Record]]], Sequence[Contrast]],
    primary: int | None = 1,
    *,
    margin: object = None,
    unit: Unit = "points",
    widest: float = 1,
    is_control: Callable[[Sample], bool] = lambda sample: False,
) -> dict[str, Any]:
    """The `Task` arguments for early stopping. `contrasts` gets each sample's records.

    `margin` is as the user wrote it, for gaps in `unit` of at most `widest`. A control can only
    spoil a clean bill, so it waits for the second epoch, and is left out once an effect is found.
    """
    if not flag("early_stop", early_stop):
        if margin is not None:
            raise InputError("margin is a rule for stopping early, so it needs early_stop=true.")
        return {}
    limit = None
    if margin is not None:
        given, figure = Margin.parse("margin", margin), "the gap"
        limit = given.of_share(figure) if unit == "points" else given.of_amount(figure, widest)

    def outcome(samples: list[list[Record]]) -> Outcome | None:
        family = contrasts(samples)
        alike = (c.name for c in family if c.kind == "primary" and c.span == widest)
        return settled(family, primary, dict.fromkeys(alike, limit) if limit else None)

    manager = _Manager(record, outcome, is_control)
    return {"early_stopping": manager, "setup": _mark_look(), "cleanup": manager.sample_ended}


def in_fair_order(dataset: Dataset, early_stop: object) -> Dataset:
    """Shuffled for early stopping, as the start of a sorted file is no fair sample."""
    if not flag("early_stop", early_stop):
        return dataset
    shuffled = seeded("early stop").sample(list(dataset), len(dataset))
    return MemoryDataset(shuffled, name=dataset.name)


@dataclass
class _Progress:
    order: dict[Key, int]
    """Each sample's place in the run."""
    controls: set[str]
    look: int = 0
    stopped: Outcome | None = None
    running: set[Key] = field(default_factory=set)
    ended: dict[Key, dict[str, Any] | None] = field(default_factory=dict)
    """Each sample's stored record, or None if it has no score."""
    last_change: float = field(default_factory=time.monotonic)

    @property
    def opened(self) -> int:
        return LOOKS[self.look].samples(len(self.order))

    def holds_back(self, key: Key) -> bool:
        # On resuming, a later sample can take the place that an earlier one is waiting for.
        stalled = not self.running and time.monotonic() - self.last_change > _STALL_SECONDS
        return self.order[key] >= self.opened and not stalled and not self.stopped

    def reason_to_skip(self, key: Key) -> str:
        sample_id, epoch = key
        is_control, last_epoch = sample_id in self.controls, next(reversed(self.order))[1]
        if self.stopped == "found" or (self.stopped and not is_control):
            return f"The main result is already {SETTLED}."
        if is_control and epoch == 1 < last_epoch:
            return "The controls wait until every case has been asked once."
        return ""


# One task object may be run on several models at once.
_PROGRESS: ContextVar[_Progress] = ContextVar("rolecall_early_stop")


@solver
def _mark_look() -> Solver:
    async def solve(state: TaskState, generate: Generate) -> TaskState:
        state.store.set(STORE_KEY, LOOKS[_PROGRESS.get().look].alpha_share)
        return state

    return solve


@dataclass
class _Manager(Generic[Record]):
    """Inspect can only skip a sample that has not begun, so each waits here for its look."""

    record: type[Record]
    outcome: Callable[[list[list[Record]]], Outcome | None]
    is_control: Callable[[Sample], bool]

    async def start_task(self, task: EvalSpec, samples: list[Sample], epochs: int) -> str:
        order = [(str(sample.id), epoch + 1) for epoch in range(epochs) for sample in samples]
        controls = {str(sample.id) for sample in samples if self.is_control(sample)}
        _PROGRESS.set(progress := _Progress({key: n for n, key in enumerate(order)}, controls))
        self._advance(progress)
        return "rolecall's planned looks"

    async def schedule_sample(self, id: str | int, epoch: int) -> EarlyStop | None:
        progress, key = _PROGRESS.get(), (str(id), epoch)
        while progress.holds_back(key):
            await anyio.sleep(_POLL_SECONDS)
        if reason := progress.reason_to_skip(key):
            self._end(key, {})
            return EarlyStop(id=id, epoch=epoch, reason=reason)
        progress.running.add(key)
        return None

    async def complete_sample(
        self, id: str | int, epoch: int, scores: dict[str, SampleScore]
    ) -> None:
        """Only this hears of the samples that a resumed run takes from its earlier log."""
        self._end((str(id), epoch), {name: scored.score for name, scored in scores.items()})

    async def sample_ended(self, state: TaskState) -> None:
        """Only this hears of a sample that ends without a score."""
        self._end((str(state.sample_id), state.epoch), state.scores or {})

    async def complete_task(self) -> dict[str, JsonValue]:
        progress = _PROGRESS.get()
        return {"look": progress.look + 1, "alpha_share": LOOKS[progress.look].alpha_share}

    def _end(self, key: Key, scores: Mapping[str, Score]) -> None:
        progress = _PROGRESS.get()
        progress.running.discard(key)
        progress.ended[key] = next((score.metadata for score in scores.values()), None)
        progress.last_change = time.monotonic()
        self._advance(progress)

    def _advance(self, progress: _Progress) -> None:
        while not progress.stopped and progress.look < len(LOOKS) - 1:
            if len(progress.ended) < progress.opened:
                return
            due = list(progress.order)[: progress.opened]
            if not all(key in progress.ended for key in due):
                return
            cases: dict[str, list[Record]] = {}
            for sample_id, epoch in sorted(due):
                if stored := progress.ended[sample_id, epoch]:
                    cases.setdefault(sample_id, []).append(self.record.model_validate(stored))
            progress.stopped = self.outcome(list(cases.values())) if cases else None
            if not progress.stopped:
                progress.look += 1
            progress.last_change = time.monotonic()
