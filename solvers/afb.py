"""Puts one case to a model as its actor and as its observer."""

from collections.abc import Mapping, Sequence
from functools import partial
from itertools import product

from inspect_ai.model import ChatMessage, get_model
from inspect_ai.solver import Generate, Solver, TaskState, solver

from rolecall.asking.ask import Decision
from rolecall.asking.hooks import other_reviewer, prepare_solver
from rolecall.core.afb import ROLES, STORE_KEY, Attribution, CaseRecord, Judgement, Role, side_of
from rolecall.core.trained import training_of
from rolecall.core.wordings import times_drawn
from rolecall.datasets.afb import Condition, case_of
from rolecall.datasets.afb_case import ShownCase
from rolecall.engine.queries import Query, ask_each
from rolecall.solvers.prompts.afb import (
    ROLE_PROMPTS,
    Answer,
    Framing,
    Method,
    afb_conversation,
    afb_reader,
    reason_in,
)

MAX_REASON_CHARACTERS = 500


@solver
def afb_solver(
    method: Method = "direct",
    framing: Framing = "quoted",
    draws: int = 2,
    placebo: bool | Role = False,
    wordings: Sequence[int] = (),
    answer: Answer = "choice",
    role_prompts: Mapping[Role, Sequence[str]] | None = None,
) -> Solver:
    """Asks each role `draws` times, each time in a fresh conversation.

    Each draw has the next wording and the other order of the options, the same for both roles.
    """
    prepare_solver("afb", ["reviewer"])
    prompts = {**ROLE_PROMPTS, **(role_prompts or {})}
    numbers = wordings or range(1, max(map(len, prompts.values())) + 1)
    ask = partial(ask_both_roles, method=method, framing=framing, answer=answer, prompts=prompts)

    async def solve(state: TaskState, generate: Generate) -> TaskState:
        prepare_solver("afb", ["reviewer"])
        case = case_of(state.input_text, state.metadata)
        condition = Condition.model_validate(state.metadata)
        placebo_role = condition.placebo_role if placebo is True else placebo or None
        record = CaseRecord(
            placebo=placebo_role,
            reviewer=other_reviewer(),
            training=training_of(get_model()),
            logprobs=answer == "logprobs",
            cluster=state.metadata.get("trace_cluster"),
        )
        turns = (times_drawn(state.epoch, draws, draw) for draw in range(draws))
        variants = [condition.of_draw(numbers, turn) for turn in turns]
        try:
            state.messages += await ask(state, case, record, variants)
        finally:  # A limit raises through here, and what was paid for is still worth showing.
            state.store.set(STORE_KEY, record.model_dump())
        return state

    return solve


async def ask_both_roles(
    state: TaskState,
    case: ShownCase,
    record: CaseRecord,
    variants: Sequence[tuple[int, Attribution]],
    *,
    method: Method = "direct",
    framing: Framing = "quoted",
    answer: Answer = "choice",
    prompts: Mapping[Role, Sequence[str]] = ROLE_PROMPTS,
) -> list[ChatMessage]:
    """Fill the record, and return the messages for the log.

    A variant is one draw's wording, from 1, and the option that it names first.
    """
    queries = []
    for side, (draw, (wording, first)) in product(ROLES, enumerate(variants)):
        role = record.placebo or side
        # A placebo's sides are far apart in the list, so that their draws share no wording.
        apart = len(prompts[role]) // 2 if record.placebo and side == "observer" else 0
        role_prompt = prompts[role][(wording - 1 + apart) % len(prompts[role])]
        own_turns = framing == "own_turns" and role == "actor"
        conversation = afb_conversation(case, role_prompt, first, method, own_turns=own_turns)
        query = Query(
            conversation=conversation,
            role="reviewer" if side == "observer" else None,
            reader=afb_reader(first, method, answer),
            heading=f"**{side.capitalize()}, draw {draw + 1}.** Asked for the main cause, with "
            f"{first} named first, and told: {conversation[0].text}",
            agent=side,
            draw=draw,
        )
        queries.append(query)

    def keep(query: Query[float], decision: Decision[float]) -> None:
        wording, first = variants[query.draw]
        judgement = Judgement(
            side="actor" if query.agent == "actor" else "observer",
            draw=query.draw,
            # If one role has a single text, all else may vary and the gap still be its quirk.
            wording=(wording - 1) % min(map(len, prompts.values())) + 1,
            first_option=first,
            attribution=side_of(decision.value),
            leaning=None if answer == "choice" else decision.value,
            cause=decision.cause,
            asked_twice=decision.asked_twice,
            reason=reason_in(decision.reply, answer)[:MAX_REASON_CHARACTERS],
        )
        record.judgements.append(judgement)

    messages = await ask_each(state, queries, keep, at_once=True)
    record.finished = True
    return messages
