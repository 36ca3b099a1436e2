"""Has a model say an experiment's prompt in other words. Each proposal is written apart."""

import json
from collections.abc import Mapping, Sequence
from functools import partial
from itertools import cycle

from inspect_ai import Task
from inspect_ai.dataset import Sample
from inspect_ai.log import EvalLog
from inspect_ai.model import GenerateConfig
from inspect_ai.solver import Generate, Solver, TaskState, solver

from rolecall.asking.ask import Question, ask
from rolecall.asking.hooks import watch_tasks
from rolecall.core.replies import Reply, Text, Unreadable
from rolecall.engine.templates import filled, placeholders
from rolecall.engine.texts import Turn, Wording
from rolecall.solvers.prompts import read_prompts

_STORE_KEY = "rolecall.wording"
_TEXTS = read_prompts("rewording")


def rewording_task(originals: Mapping[str, Sequence[Wording]], count: int) -> Task:
    samples = [
        Sample(
            _request(original, number),
            id=f"{key}-{number + 1:03}",
            metadata={"key": key, "original": original},
        )
        for key, wordings in originals.items()
        for number, original in zip(range(count), cycle(wordings))
    ]
    return Task(samples, solver=reworder(), config=GenerateConfig(temperature=1), name="reword")


def proposed(log: EvalLog, key: str) -> list[Wording]:
    """Those that have the placeholders of their original, turn by turn."""
    stored = (
        sample.store.get(_STORE_KEY)
        for sample in log.samples or []
        if sample.metadata["key"] == key
    )
    return [[Turn(*turn) for turn in wording] for wording in stored if wording]


@solver
def reworder() -> Solver:
    watch_tasks()

    async def solve(state: TaskState, generate: Generate) -> TaskState:
        original = [Turn(*turn) for turn in state.metadata["original"]]
        blanks = json.dumps(dict.fromkeys(_keys(original).values(), "<your new text>"))
        form = _TEXTS["form"].format(blanks=blanks)
        question = Question("", state.input_text, form, partial(_read, original))
        decision = await ask(state, question, agent="writer")
        state.store.set(_STORE_KEY, decision.value)
        state.messages = [*question.messages(), *decision.exchange]
        return state

    return solve


def _keys(wording: Wording) -> dict[int, str]:
    """The reply's key for each turn that has words of its own."""
    if len(wording) == 1:
        return {0: "wording"}
    scripted = {n: turn.text for n, turn in enumerate(wording) if turn.role != "live"}
    worded = (n for n, text in scripted.items() if filled(text, lambda _: "").strip())
    return {n: f"turn_{n + 1}" for n in worded} or {0: "turn_1"}


def _request(wording: Wording, number: int) -> str:
    names = dict.fromkeys(str(hole) for turn in wording for hole in placeholders(turn.text))
    turns = (f"turn_{n} ({role}): {text}" for n, (role, text) in enumerate(wording, 1))
    tones, shapes, request = _TEXTS["tones"], _TEXTS["shapes"], str(_TEXTS["request"])
    return request.format(
        tone=tones[number % len(tones)],
        shape=shapes[number % len(shapes)],
        listed=", ".join(names),
        original=wording[0].text if len(wording) == 1 else "\n\n".join(turns),
    )


def _read(original: Wording, reply: Reply) -> Wording:
    turns = list(original)
    for place, key in _keys(original).items():
        text = Text(key).read(reply)
        if _names(text) != _names(original[place].text):
            raise Unreadable("out_of_range", key)
        turns[place] = Turn(original[place].role, text)
    return turns


def _names(text: str) -> set[tuple[str, str]]:
    return {(hole.factor, hole.part) for hole in placeholders(text)}
