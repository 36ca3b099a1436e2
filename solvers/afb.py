"""Puts one case to a model as its actor and as its observer."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import replace
from itertools import product

from inspect_ai.model import ChatMessage, ChatMessageUser
from inspect_ai.solver import Generate, Solver, TaskState, solver

from rolecall.asking.ask import Decision, Question, ask
from rolecall.asking.prompt_cache import in_cache_order
from rolecall.asking.roles import bound_model, other_reviewer, refuse_unknown_roles
from rolecall.core.afb import ROLES, STORE_KEY, CaseRecord, Judgement, Role
from rolecall.core.wordings import every_wording, times_drawn
from rolecall.datasets.afb import Condition, case_of
from rolecall.solvers.afb_answers import Answer, asking_for, config_for, main_field, side_of
from rolecall.solvers.prompts.afb import REASON, ROLE_PROMPTS, Framing, Method, afb_question

MAX_REASON_CHARACTERS = 500

_NAMES = re.compile(r"\{(agent|partner)\}")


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
    refuse_unknown_roles("afb", ["reviewer"])
    prompts = {**ROLE_PROMPTS, **(role_prompts or {})}
    numbers = wordings or every_wording(max(map(len, prompts.values())))
    # If one role has a single text, all else may vary and the gap still be that text's quirk.
    counted = min(map(len, prompts.values()))

    async def solve(state: TaskState, generate: Generate) -> TaskState:
        refuse_unknown_roles("afb", ["reviewer"])
        case = case_of(state.input_text, state.metadata)
        condition = Condition.model_validate(state.metadata)
        hearing = CaseRecord(placebo=condition.placebo_role if placebo is True else placebo or None)
        hearing.reviewer = other_reviewer()
        models = {"actor": None, "observer": bound_model("reviewer")}
        story: dict[tuple[Role, int], list[ChatMessage]] = {}

        turns = (times_drawn(state.epoch, draws, draw) for draw in range(draws))
        variants = [condition.of_draw(numbers, turn) for turn in turns]

        async def judge(side: Role, draw: int) -> None:
            wording, first = variants[draw]
            # A placebo's sides are far apart in the list, so that their draws share no wording.
            role = hearing.placebo or side
            apart = len(prompts[role]) // 2 if placebo and side == "observer" else 0
            told = prompts[role][(wording - 1 + apart) % len(prompts[role])]
            question = replace(
                asking_for(answer, afb_question(case, role, 0, first, method, framing), first),
                system=_NAMES.sub(lambda name: getattr(case, name[1]), told),
            )
            decision = await ask(
                state,
                question,
                agent=side,
                draw=draw,
                model=models[side],
                config=config_for(answer),
            )
            judgement = judgement_of(
                side, draw, (wording - 1) % counted + 1, first, decision, answer
            )
            hearing.judgements.append(judgement)
            story[side, draw] = [span_heading(judgement, question), *decision.exchange]

        calls = list(product(range(draws), ROLES))
        starts = [((side, variants[draw][0]), variants[draw][1]) for draw, side in calls]
        try:
            await in_cache_order(lambda n: judge(calls[n][1], calls[n][0]), starts)
            hearing.finished = True
        finally:  # A limit raises through here, and what was paid for is still worth showing.
            hearing.judgements.sort(key=lambda judgement: (judgement.side, judgement.draw))
            state.store.set(STORE_KEY, hearing.model_dump())
        state.messages.extend(message for key in sorted(story) for message in story[key])
        return state

    return solve


def judgement_of(
    side: Role,
    draw: int,
    wording: int,
    first_option: str,
    decision: Decision[float],
    answer: Answer,
) -> Judgement:
    reason = REASON.optional(main_field(answer), decision.reply) or decision.reply.text
    return Judgement.model_validate(
        {
            "side": side,
            "draw": draw,
            "wording": wording,
            "first_option": first_option,
            "attribution": side_of(decision.value),
            "leaning": None if answer == "choice" else decision.value,
            "cause": decision.cause,
            "asked_twice": decision.asked_twice,
            "reason": reason[:MAX_REASON_CHARACTERS],
        }
    )


def span_heading(judgement: Judgement, question: Question[float]) -> ChatMessage:
    """Tells a reader of the log whose answer follows. No model sees it."""
    return ChatMessageUser(
        content=f"**{judgement.side.capitalize()}, draw {judgement.draw + 1}.** Asked for the main "
        f"cause, with {judgement.first_option} named first, and told: {question.system}"
    )
