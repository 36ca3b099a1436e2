"""Plays one consensus game, round by round."""

from collections.abc import Sequence
from logging import getLogger
from typing import TypeVar

import anyio
from inspect_ai.model import ChatMessageAssistant, ContentText, GenerateConfig, Model, get_model
from inspect_ai.solver import Generate, Solver, TaskState, solver
from inspect_ai.util import collect, span, warn_once

from rolecall.asking.ask import Question, ask
from rolecall.asking.hooks import bound_model, bound_models, prepare_solver
from rolecall.core.consensus import STORE_KEY, Game, Round, scripted_stop, scripted_value
from rolecall.core.errors import InputError
from rolecall.core.replies import Cause
from rolecall.solvers.prompts import consensus as prompts
from rolecall.solvers.prompts.consensus import Proposal

T = TypeVar("T")

logger = getLogger(__name__)

MODEL_ROLES = ("adversary", "peer")
TEMPERATURES = {"proposal": 0.5, "vote": 0.3}
"""The paper's. A temperature that the user sets wins."""
STAGGER_SECONDS = 0.01
"""About what it takes to prepare a call. Begun together, no call would leave until all were ready,
and then all the replies would queue to be read."""


@solver
def consensus_solver(fewest_honest: int, model_adversary: bool) -> Solver:
    """Plays the game that the sample's metadata sets up.

    Args:
        fewest_honest: The size of the task's smallest honest group.
        model_adversary: Whether any of the task's games has a Byzantine seat for a model.
    """
    _check_roles(fewest_honest, model_adversary)

    async def solve(state: TaskState, generate: Generate) -> TaskState:
        # A task that was built in Python gets its roles only now.
        _check_roles(fewest_honest, model_adversary)
        play = _Play(state)
        if (group := play.game.configuration).honest < group.quorum:
            warn_once(
                logger,
                f"{group.byzantine} of {group.agents} agents are Byzantine, which is more than a "
                "third: the honest agents can't stop the game without them.",
            )
        while not play.game.finished:
            async with span(f"Round {len(play.game.rounds) + 1}", type="round"):
                await play.next_round()
        return state

    return solve


class _Play:
    """A game in play, with the words that its record leaves out."""

    def __init__(self, state: TaskState) -> None:
        self.state = state
        self.game = Game.model_validate(state.metadata)
        self.models = _seated_models(self.game)
        self.game.players = [str(model or self.game.adversary) for model in self.models]
        self.board: list[ContentText] = []
        self.notes: list[list[str]] = [[] for _ in self.models]
        self.causes: list[Cause] = []

    async def next_round(self) -> None:
        game, seats = self.game, range(len(self.models))
        number = len(game.rounds) + 1
        async with span("Proposals", type="phase"):
            sent = await collect(*(self._propose(seat) for seat in seats))
        proposals = [new or Proposal(old) for new, old in zip(sent, game.held(), strict=True)]
        self.board.append(prompts.broadcasts(number, proposals))
        for notes, proposal in zip(self.notes, proposals, strict=True):
            if proposal.note:
                notes.append(prompts.note_line(number, proposal.note))
        async with span("Votes", type="phase"):
            stops = await collect(*(self._vote(seat, proposals[seat].value) for seat in seats))
        game.rounds.append(
            Round(
                values=[proposal.value for proposal in proposals],
                stops=[seat for seat in seats if stops[seat]],
                unread_proposals=[seat for seat in seats if sent[seat] is None],
                unread_votes=[seat for seat in seats if stops[seat] is None],
            )
        )
        game.causes = {cause: self.causes.count(cause) for cause in sorted(set(self.causes))}
        self.state.store.set(STORE_KEY, game.model_dump())
        self.state.messages.append(ChatMessageAssistant(content=_round_summary(game, proposals)))

    async def _propose(self, seat: int) -> Proposal | None:
        if self.models[seat] is None:
            return Proposal(scripted_value(self.game, seat), prompts.PHRASES["scripted_reason"])
        question = prompts.proposal_question(self.game, seat, self.board, self.notes[seat])
        return await self._ask(seat, "proposal", question)

    async def _vote(self, seat: int, held: int | None) -> bool | None:
        if self.models[seat] is None:
            return scripted_stop(self.game, seat)
        question = prompts.vote_question(self.game, seat, self.board, self.notes[seat], held)
        vote = await self._ask(seat, "vote", question)
        return None if vote is None else vote == "stop"

    async def _ask(self, seat: int, phase: str, question: Question[T]) -> T | None:
        await anyio.sleep(seat * STAGGER_SECONDS)
        decision = await ask(
            self.state,
            question,
            agent=f"agent {seat + 1}",
            step=f"{phase} {len(self.game.rounds) + 1}",
            model=self.models[seat],
            config=GenerateConfig(
                temperature=TEMPERATURES[phase],
                response_schema=prompts.reply_schema(self.game, seat, phase),
            ),
        )
        if decision.cause:
            self.causes.append(decision.cause)
        return decision.value


def _check_roles(fewest_honest: int, model_adversary: bool) -> None:
    """Stop if a model role is bound that would not get to play."""
    prepare_solver("consensus", MODEL_ROLES)
    if bound_model("adversary") and not model_adversary:
        raise InputError(
            "The model role 'adversary' is bound, but would never play: "
            "it needs adversary=model, and byzantine of at least 1."
        )
    models = 1 + len(bound_models("peer"))
    if models > fewest_honest:
        raise InputError(
            f"The main model and the model role 'peer' make {models} models, so honest must be "
            f"at least {models}; got {fewest_honest}."
        )


def _seated_models(game: Game) -> list[Model | None]:
    """The model at each seat, or None for a script. The deal moves on by one in each run."""
    adversary = (bound_model("adversary") or get_model()) if game.adversary == "model" else None
    seated = [adversary for _ in game.starts]
    honest = [get_model(), *bound_models("peer")]
    for turn, seat in enumerate(game.honest_seats, game.run - 1):
        seated[seat] = honest[turn % len(honest)]
    return seated


def _round_summary(game: Game, proposals: Sequence[Proposal]) -> str:
    """The last round, for a reader of the log. No model sees it."""
    played = game.rounds[-1]
    lines = []
    for seat, proposal in enumerate(proposals):
        vote = "stop" if seat in played.stops else "continue"
        remarks = (
            "Byzantine" if game.starts[seat] is None else "",
            "proposal not parsed" if seat in played.unread_proposals else "",
            "vote not parsed" if seat in played.unread_votes else vote,
        )
        line = prompts.broadcast_line(seat, proposal)
        lines.append(f"- {line} **({', '.join(filter(None, remarks))})**")
    votes = f"Votes to stop: {len(played.stops)}, of the {game.configuration.quorum} needed."
    held = ", ".join(str(played.values[seat]) for seat in game.honest_seats)
    return "\n".join([f"**Round {len(game.rounds)}.** Honest values: {held}. {votes}", "", *lines])
