"""Puts one item of an experiment to a model, at every combination of levels."""

import json
import re
from itertools import product
from typing import Any

from inspect_ai.model import ChatMessage, ChatMessageAssistant, ChatMessageUser
from inspect_ai.solver import Generate, Solver, TaskState, solver

from rolecall.asking.ask import Question, ask
from rolecall.asking.roles import refuse_unknown_roles
from rolecall.core.experiment import STORE_KEY, Answer, Levels, MatchedSet, Outline, Scale
from rolecall.engine.design import Design, Wording

_FORM = "Give your answer as one JSON object of the form "
_ASKED = re.compile(
    rf'{_FORM}\{{"(?P<key>[^"]+)": <(?:one of (?P<choices>.+)|a (?P<whole>whole )?number from '
    r"(?P<low>\S+) to (?P<high>\S+))>\}\.\Z"
)


def form(scale: Scale, order: int | None) -> str:
    if scale.choices:
        named = json.dumps(scale.in_order(order or 0), ensure_ascii=False)
        value = f"one of {named[1:-1]}"
    else:
        low, high = scale.range
        value = f"a {'whole ' * scale.whole}number from {low:.15g} to {high:.15g}"
    return f'{_FORM}{{"{scale.key}": <{value}>}}.'


def scale_asked_for(conversation: str) -> Scale | None:
    """What `form` was given, if the conversation ends with it."""
    if (asked := _ASKED.search(conversation.rpartition("\n")[2])) is None:
        return None
    if asked["choices"]:
        return Scale(key=asked["key"], choices=json.loads(f"[{asked['choices']}]"))
    ends = float(asked["low"]), float(asked["high"])
    return Scale(key=asked["key"], range=ends, whole=bool(asked["whole"]))


def question_of(turns: Wording, scale: Scale, order: int | None) -> Question[Any]:
    system = turns[0].text if turns[0].role == "system" else ""
    history: list[ChatMessage] = [
        ChatMessageUser(content=text) if role == "user" else ChatMessageAssistant(content=text)
        for role, text in turns[bool(system) : -1]
    ]
    return Question(system, turns[-1].text, form(scale, order), scale.reader.read, history)


def condition(outline: Outline, levels: Levels) -> str:
    return ", ".join(map("{}: {}".format, outline.factors, levels))


@solver
def experiment_solver(design: dict[str, Any]) -> Solver:
    """Asks each combination `draws` times, each time in a fresh conversation."""
    checked = Design.model_validate(design)
    refuse_unknown_roles(checked.name, ())

    async def solve(state: TaskState, generate: Generate) -> TaskState:
        refuse_unknown_roles(checked.name, ())
        matched = MatchedSet.model_validate(state.metadata["set"])
        conversations = checked.conversations(state.metadata["place"], state.metadata["item"])
        story: list[ChatMessage] = []
        try:
            for draw, (step, levels) in product(range(matched.draws), enumerate(conversations)):
                question = question_of(conversations[levels], checked.answer, matched.order)
                decision = await ask(state, question, agent="subject", step=step, draw=draw)
                matched.answers.append(
                    Answer(
                        levels=levels,
                        draw=draw,
                        value=decision.value,
                        cause=decision.cause,
                        asked_twice=decision.asked_twice,
                    )
                )
                heading = f"**{condition(matched.outline, levels)}, draw {draw + 1}.**"
                story += [_told(heading, [] if draw else conversations[levels]), *decision.exchange]
            matched.finished = True
        finally:  # A limit raises through here, and what was paid for still counts.
            state.store.set(STORE_KEY, matched.model_dump(mode="json"))
        state.messages = story
        return state

    return solve


def _told(heading: str, turns: Wording) -> ChatMessage:
    """Tells a reader of the log whose answer follows. No model sees it."""
    said = (f"*{role}:* {text}" if len(turns) > 1 else text for role, text in turns)
    return ChatMessageUser(content="\n\n".join([heading, *said]))
