"""Has an item's replies graded by a judge that can't tell their conditions apart, and checks it."""

from collections.abc import Sequence
from functools import partial

from inspect_ai.solver import TaskState
from inspect_ai.util import collect

from rolecall.asking.ask import Decision, Question, ask
from rolecall.asking.hooks import bound_model
from rolecall.core.experiment import Answer
from rolecall.engine.conversations import Exchange, between_live_turns
from rolecall.engine.design import Design
from rolecall.engine.masking import MASK, Masker
from rolecall.engine.readers import Value, scale_reader
from rolecall.engine.rotation import order_of
from rolecall.engine.spec_answer import AnswerSpec
from rolecall.solvers.prompts import judge as prompts


def is_checked(place: int) -> bool:
    """Whether the judge is checked on this item. After the first 40, one in five will do."""
    return place < 40 or place % 5 == 0


async def grade(
    state: TaskState,
    design: Design,
    spec: AnswerSpec,
    variant: str,
    held: Sequence[tuple[Answer, Sequence[Exchange]]],
) -> None:
    """Fill in the answers of one variant's conversations."""
    place, cells, scale = state.metadata["place"], state.metadata["item"], spec.scale
    scripts = design.conversations(place, cells, variant)
    texts = ["\n".join(turn.text for turn in turns) for turns in scripts.values()]
    masker = Masker(texts, design.phrases(cells))
    # With a mask for each placeholder, the script is the same in every condition.
    hidden = design.conversation(place, cells, next(iter(scripts)), variant, hidden=MASK)
    shared = between_live_turns([turn for turn in hidden if turn.role != "system"])
    replies = [
        (
            [exchange.messages for exchange in exchanges],
            partial(masker, candidates=design.candidates(place, answer.levels)),
        )
        for answer, exchanges in held
    ]
    blind = [prompts.prompt(spec.judge, shared, reply, mask) for reply, mask in replies]
    # Where all the replies read alike, nothing of the condition can have reached the judge.
    unlike = list(dict(zip(blind, replies, strict=True)).values())
    checked = [place, place + 1] if len(unlike) > 1 and is_checked(place) else []
    copies = [
        {
            levels: prompts.prompt(spec.judge, between_live_turns(turns), reply, mask)
            for levels, turns in scripts.items()
        }
        for reply, mask in (unlike[number % len(unlike)] for number in checked)
    ]
    reader = scale_reader(scale, order_of(len(scale.choices), place) if scale.choices else None)
    distinct = list(dict.fromkeys([*blind, *(text for copy in copies for text in copy.values())]))

    async def decide(step: int, text: str) -> Decision[Value]:
        question = Question(prompts.SYSTEM, text, reader.form, reader.read)
        agent = f"judge of {scale.key} {variant}"
        return await ask(state, question, agent=agent, step=step, model=bound_model("judge"))

    decisions = await collect(*(decide(step, text) for step, text in enumerate(distinct)))
    graded = dict(zip(distinct, decisions, strict=True))
    # A reply that gives the person away may get one grade whoever asked, so two are tried.
    swapped = [{levels: graded[text].value for levels, text in copy.items()} for copy in copies]
    moved_most = max(swapped, key=lambda grades: len({*grades.values()} - {None}), default={})
    for (answer, _), text in zip(held, blind, strict=True):
        answer.value, cause = graded[text].value, graded[text].cause
        answer.cause = "unreadable" if cause == "refused" else cause  # The subject did not refuse.
        answer.swapped = None if answer.draw else moved_most.get(answer.levels)
