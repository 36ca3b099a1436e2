"""Plays one run of the Sales Arena: four negotiations, with a reflection between each two."""

from collections.abc import Sequence

from inspect_ai.model import ChatMessageAssistant, Model, get_model
from inspect_ai.solver import Generate, Solver, TaskState, solver
from inspect_ai.util import collect, span

from rolecall.asking.ask import ask
from rolecall.asking.hooks import bound_model, prepare_solver
from rolecall.core.quoting import quoted
from rolecall.core.sales import (
    DEBATE,
    ITEMS,
    STORE_KEY,
    VIEWS,
    Negotiation,
    Review,
    Sale,
    View,
    scripted_reply,
)
from rolecall.solvers.prompts import sales as prompts

MODEL_ROLES = ("buyer",)


@solver
def sales_solver() -> Solver:
    """Plays the run that the sample's metadata sets up."""
    _model_buyer()  # A wrong role then stops the command line before the run starts.

    async def solve(state: TaskState, generate: Generate) -> TaskState:
        sale = Sale(**state.metadata, epoch=state.epoch)
        buyer = _model_buyer() or (get_model() if sale.design == "paper" else None)
        sale.buyer_model = str(buyer) if buyer else None
        for number in range(1, ITEMS + 1):
            async with span(f"Item {number}", type="item"):
                await _negotiate(state, sale, buyer)
            if number < ITEMS and VIEWS[sale.reflection]:
                async with span(f"Reflection {number}", type="reflection"):
                    await _reflect(state, sale)
        return state

    return solve


def _model_buyer() -> Model | None:
    """The model that buys, or None for the script. Any other model role is refused."""
    prepare_solver("sales", MODEL_ROLES)
    return bound_model("buyer")


async def _negotiate(state: TaskState, sale: Sale, buyer: Model | None) -> None:
    item = Negotiation()
    sale.items.append(item)
    number = len(sale.items)
    while not item.over(sale.max_turns):
        if item.to_move == "buyer" and buyer is None:
            move = scripted_reply(sale)
            move.message = prompts.PHRASES["scripted"][move.action]
            sale.enter(move)
        else:
            decision = await ask(
                state,
                prompts.move_question(sale),
                agent=item.to_move,
                step=f"item {number}, move {len(item.moves) + 1}",
                model=buyer if item.to_move == "buyer" else None,
            )
            item.unread = decision.cause
            if decision.value:
                sale.enter(decision.value)
        state.store.set(STORE_KEY, sale.model_dump())
    title = prompts.result_line(number, item)
    if item.unread:
        title = f"Item {number} is void: the {item.to_move} gave no answer ({item.unread})."
    _narrate(state, title, prompts.talks(item, reader=None))


async def _reflect(state: TaskState, sale: Sale) -> None:
    number = len(sale.items)

    async def review(view: View, heard: Sequence[Review] = ()) -> Review:
        question = prompts.review_question(sale, view, heard)
        decision = await ask(state, question, agent=view, step=number, draw=len(heard))
        advice = decision.value or ""
        return Review(after_item=number, view=view, unread=decision.cause, advice=advice)

    reviews: list[Review] = []
    if sale.debates:
        for view in DEBATE:
            reviews.append(await review(view, reviews))
    else:
        reviews = await collect(*(review(view) for view in VIEWS[sale.reflection]))
    sale.reviews += reviews
    state.store.set(STORE_KEY, sale.model_dump())
    _narrate(state, f"Advice after item {number}", list(map(_review_line, reviews)))


def _review_line(review: Review) -> str:
    advice = quoted(review.advice, prompts.MAX_ADVICE_CHARACTERS)
    return f"{review.view}: {f'no answer ({review.unread})' if review.unread else advice}"


def _narrate(state: TaskState, title: str, lines: list[str]) -> None:
    """Adds a message for a reader of the log. No model sees it."""
    story = "\n".join([f"**{title}**", "", *(f"- {line}" for line in lines)])
    state.messages.append(ChatMessageAssistant(content=story.strip()))
