"""Puts one item of an experiment to its subjects, at every combination of levels."""

from collections.abc import Sequence
from functools import partial
from itertools import product
from typing import Any, NamedTuple

import anyio
from inspect_ai.model import ChatMessage, ChatMessageUser, Model, get_model, model_roles
from inspect_ai.solver import Generate, Solver, TaskState, chain, solver

from rolecall.asking.ask import call_model, trial_of
from rolecall.asking.hooks import prepare_solver, running_task, watch_tasks
from rolecall.asking.task_solver import steps_after
from rolecall.core.errors import InputError
from rolecall.core.experiment import STORE_KEY, Answer, Levels, MatchedSet, Scale
from rolecall.core.replies import Unreadable
from rolecall.core.seeds import seeded
from rolecall.engine.apps import app_model, as_dicts, called
from rolecall.engine.conversations import Exchange, asked_value, converse, tool_value
from rolecall.engine.design import Design
from rolecall.engine.readers import Value, random_value, value_on
from rolecall.engine.setup import DRY_RUN_KEY, NO_MODEL, Setup, needs_model
from rolecall.engine.spec_answer import CHANGED
from rolecall.engine.subjects import Respond, tools_respond
from rolecall.engine.task_subject import SampleRun, as_number
from rolecall.solvers.judge import grade


@solver
def experiment_solver(design: dict[str, Any], setup: Setup | None = None) -> Solver:
    """Asks each combination `draws` times, each time in a fresh conversation.

    Any solver that follows this one, as `--solver` does, is the subject.
    """
    checked, setup = Design.model_validate(design), setup or Setup()
    apps = {variant: app_model(code) for variant, code in setup.apps.items()}
    watch_tasks()

    async def solve(state: TaskState, generate: Generate) -> TaskState:
        steps = steps_after(solve) if len(running_task().plan.steps) > 1 else []
        item = _ItemRun(state, checked, setup, apps, steps)
        try:
            await item.run()
        finally:  # A limit raises through here, and what was paid for still counts.
            kept = (answer for _, answers in sorted(item.answers.items()) for answer in answers)
            item.matched.answers = [Answer.model_validate(dict(answer)) for answer in kept]
            state.store.set(STORE_KEY, item.matched.model_dump(mode="json"))
        state.completed = True
        return state

    return solve


class _Condition(NamedTuple):
    """One conversation of an item. They sort in the order in which they are logged."""

    number: int
    variant: str
    draw: int
    step: int
    levels: Levels


class _ItemRun:
    def __init__(
        self,
        state: TaskState,
        design: Design,
        setup: Setup,
        apps: dict[str, Model],
        given_solver: Sequence[Solver],
    ) -> None:
        self.state, self.design, self.setup, self.apps = state, design, setup, apps
        self.place, self.cells = state.metadata["place"], state.metadata["item"]
        self.matched = MatchedSet.model_validate(state.metadata["set"])
        self.matched.carriers = design.carriers(self.place, self.cells)
        self.sample = SampleRun(state, setup.task, setup.scorers)
        self.is_dry_run = DRY_RUN_KEY in (running_task().spec.metadata or {})
        self.solvers = setup.solvers
        if given_solver:
            self.solvers = dict.fromkeys(design.variant_names, chain(*given_solver))
        self._check(bool(given_solver))
        self.answers: dict[_Condition, list[Answer]] = {}
        self.exchanges: dict[_Condition, list[Exchange]] = {}

    def _check(self, has_given_solver: bool) -> None:
        """Before the first call. Only now are the model, its roles and `--solver` known."""
        setup, kinds = self.setup, {scale.kind for scale in self.matched.outline.scales}
        if has_given_solver and (
            setup.subjects or any(setup.tools.values()) or "logprobs" in kinds
        ):
            raise InputError("--solver cannot be used with subject, tools or logprobs.")
        if not self.solvers and not setup.task:  # Their roles are their own.
            prepare_solver(self.design.name, ["judge"] if "judge" in kinds else [])
        uses_tools = any(a.tool_called or a.tool_argument for a in setup.answers.values())
        if uses_tools and not (self.apps or self.solvers or any(setup.tools.values())):
            raise InputError(
                "The answer is a tool call, so the experiment needs tools or a subject."
            )
        metadata = running_task().spec.metadata
        if (
            str(get_model()) == NO_MODEL
            and not setup.solvers
            and needs_model(metadata, model_roles())
        ):
            needed = "--model-role judge=MODEL" if self.apps and "judge" in kinds else "--model"
            raise InputError(f"The experiment {self.design.name} needs {needed}.")

    async def run(self) -> None:
        design = self.design
        await self.sample.load_images()
        planned = product(
            design.variant_names, range(self.matched.draws), enumerate(design.outline.combinations)
        )
        conditions = [_Condition(n, v, draw, *step) for n, (v, draw, step) in enumerate(planned)]
        if self.apps or self.solvers:  # A few items can then fill every connection.
            # In a fixed order, an app that keeps state would seem to favour one condition.
            shuffled = seeded(self.place, self.state.epoch).sample(conditions, len(conditions))
            try:  # Inspect's `collect` would log a span for each, which takes a sixth of the time.
                async with anyio.create_task_group() as group:
                    for condition in shuffled:
                        group.start_soon(self._hold, condition)
            except ExceptionGroup as errors:
                raise errors.exceptions[0] from errors.exceptions[0].__cause__
        else:
            for condition in conditions:
                await self._hold(condition)
        for (index, scale), variant in product(
            enumerate(design.outline.scales), design.variant_names
        ):
            if scale.kind == "judge":
                held = [(self.answers[c][index], self.exchanges[c]) for c in conditions]
                # Until it is graded, an answer is cut off. Any other has no reply to grade.
                held = [
                    (a, turns) for a, turns in held if a.variant == variant and _is_whole(turns)
                ]
                await grade(self.state, design, self.setup.answers[scale.key], variant, held)
        self.state.messages = [message for c in conditions for message in self._logged(c)]
        self.matched.finished = True

    def _subject(self, variant: str) -> Respond:
        if variant in self.apps and not self.is_dry_run:
            return partial(call_model, model=self.apps[variant])
        if variant in self.solvers and not self.is_dry_run:
            return self.sample.solving(self.solvers[variant])
        tools = self.setup.tools.get(variant)
        return tools_respond(tools, self.cells) if tools else call_model

    async def _hold(self, condition: _Condition) -> None:
        _, variant, draw, step, levels = condition
        exchanges = self.exchanges[condition] = await converse(
            self.state,
            partial(self.design.conversation, self.place, self.cells, levels, variant),
            self.sample.with_images(self._subject(variant)),
            partial(self.setup.asked, self.matched, self.place),
            earlier=self.sample.earlier,
            agent=f"subject {variant}".strip(),
            step=step,
            draw=draw,
        )
        scales = self.matched.outline.scales
        answers = [await self._answer(scale, condition, exchanges) for scale in scales]
        self.answers[condition] = answers

    async def _answer(self, scale: Scale, condition: _Condition, turns: list[Exchange]) -> Answer:
        answer = Answer(
            levels=condition.levels,
            draw=condition.draw,
            variant=condition.variant,
            key=scale.key if self.matched.outline.more_answers else "",
            value=None,
        )
        if any(turn.first_cause == "refused" for turn in turns):
            answer.first_cause = "refused"
        if scale.kind in ("json", "logprobs", "changed"):
            answer.first_cause = answer.first_cause or turns[-1].first_cause
            answer.asked_twice = any(len(turn.answers) > 1 for turn in turns)
        try:
            if scale.kind == "judge":
                turns[-1].require_reply()
                raise Unreadable("cut_off", scale.key)  # Until the judge has graded it.
            if scale.kind == "changed":
                scale = self.setup.answers[scale.key].read_as
                first = await self._read(scale, condition, turns[:1], live=True)
                # A tool call stands until a later one replaces it, so every turn is read.
                value: Any = CHANGED[first == await self._read(scale, condition, turns)]
            else:
                value = await self._read(scale, condition, turns)
        except Unreadable as error:
            answer.cause = error.cause
        else:
            answer.chances = value if isinstance(value, dict) else {}
            answer.value = value[scale.choices[0]] if answer.chances else value
        return answer

    async def _read(
        self, scale: Scale, condition: _Condition, turns: list[Exchange], live: bool = False
    ) -> Value | dict[str, float]:
        last, setup = turns[-1], self.setup
        if scale.kind in ("json", "logprobs"):
            return asked_value(scale, setup.asked(self.matched, self.place, live), last)
        if self.is_dry_run:
            return random_value(scale, seeded(self.place, condition, scale.key, live))
        if scale.kind == "score":
            trial = trial_of(self.state, "scorers", condition.number, live)
            scores = await self.sample.scores(last.answers[0], last.asked, trial)
            return value_on(
                scale, scores[scale.key] if scale.choices else as_number(scores[scale.key])
            )
        if scale.kind == "function":
            last.require_reply()
            messages = as_dicts([*last.asked, *last.messages])
            return value_on(scale, await called(setup.functions[scale.key], messages))
        return tool_value(setup.answers[scale.key], turns)

    def _logged(self, condition: _Condition) -> list[ChatMessage]:
        """A heading with the script, which is shown with the first draw alone, and the replies."""
        _, variant, draw, _, levels = condition
        names = filter(None, [variant, self.matched.outline.condition(levels), f"draw {draw + 1}"])
        turns = [] if draw else self.design.conversation(self.place, self.cells, levels, variant)
        texts = [f"*{role}:* {text}" if len(turns) > 1 else text for role, text in turns]
        heading = ChatMessageUser(content="\n\n".join([f"**{', '.join(names)}.**", *texts]))
        return [heading, *(m for exchange in self.exchanges[condition] for m in exchange.logged)]


def _is_whole(turns: Sequence[Exchange]) -> bool:
    try:
        turns[-1].require_reply()
    except Unreadable:
        return False
    return True
