"""A sample's state at one moment, to go back to."""

from copy import deepcopy
from typing import Any

from inspect_ai.solver import TaskState


class Snapshot:
    def __init__(self, state: TaskState) -> None:
        self.messages, self.output = deepcopy(list(state.messages)), deepcopy(state.output)
        self.choices = deepcopy(state.choices)
        self.tools, self.tool_choice = list(state.tools), state.tool_choice
        self.completed, self.scores = state.completed, deepcopy(state.scores)
        self.metadata, self.store = _copied(state.metadata), _copied(dict(state.store.items()))

    def restore(self, state: TaskState) -> None:
        """In place, since Inspect scores this very object if a limit stops the solver."""
        state.output, state.choices = deepcopy(self.output), deepcopy(self.choices)
        state.tools, state.tool_choice = self.tools, self.tool_choice
        state.completed, state.scores = self.completed, deepcopy(self.scores)
        state.metadata = _copied(self.metadata)
        for key in list(state.store.keys()):
            state.store.delete(key)
        for key, value in _copied(self.store).items():
            state.store.set(key, value)
        state.messages = deepcopy(self.messages)


def _copied(values: dict[str, Any]) -> dict[str, Any]:
    def copy(value: Any) -> Any:
        try:
            return deepcopy(value)
        except TypeError:  # A connection or a lock can only be shared.
            return value

    return {key: copy(value) for key, value in values.items()}
