"""An experiment's subjects and readers, with the user's code loaded and checked."""

import inspect
from collections.abc import Collection, Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from inspect_ai.log import EvalSpec
from inspect_ai.scorer import Scorer
from inspect_ai.solver import Solver, chain

from rolecall.asking.task_solver import steps_of
from rolecall.core.arguments import instead_of
from rolecall.core.experiment import MatchedSet, Scale
from rolecall.core.files import Invalid
from rolecall.core.tables import column_name
from rolecall.engine.design import Design
from rolecall.engine.rotation import order_of
from rolecall.engine.spec import Spec
from rolecall.engine.spec_answer import AnswerSpec
from rolecall.engine.spec_file import Source
from rolecall.engine.spec_subject import ToolSpec
from rolecall.engine.subjects import MOST_TOOL_ROUNDS
from rolecall.engine.templates import placeholders
from rolecall.engine.user_code import UserCode, digest_of, user_code
from rolecall.engine.user_task import UserTask, solver_in

SETUP_KEY = "rolecall_setup"
"""Where a log's metadata describes the setup, unless a bare model is asked for JSON."""
SOURCES_KEY = "rolecall_sources"
"""Where it holds a digest of each file of the user's code, by the file's path."""
DRY_RUN_KEY = "rolecall_dry_run"
"""Set in an eval's metadata, it keeps the user's code from being called."""
NO_MODEL = "none/none"

Asked = list[tuple[Scale, int | None]]
"""What a JSON reply is to hold, and which choice of each is named first."""


class Setup:
    """Without arguments, the model under evaluation is asked for each answer as JSON."""

    def __init__(self, spec: Spec | None = None, source: Source | None = None) -> None:
        self.task: UserTask | None = None
        # By variant. One that has no app and no solver is answered by the model.
        self.apps: dict[str, UserCode] = {}
        self.solvers: dict[str, Solver] = {}
        self.tools: dict[str, dict[str, ToolSpec]] = {}
        self.subjects: dict[str, UserCode] = {}
        # By the answers' keys.
        self.answers: dict[str, AnswerSpec] = {}
        self.functions: dict[str, UserCode] = {}
        self.scorers: dict[str, Scorer] = {}
        if spec and source:
            folder = source.path.parent.absolute() if source.path else Path.cwd()
            with _checking(source, "task"):
                self.task = None if spec.task is None else UserTask(user_code(spec.task, folder))
            for name, variant in spec.subjects.items():
                is_own = name and spec.variants[name].subject is not None
                with _checking(source, *(("variants", name) if is_own else ()), "subject"):
                    if name and spec.variants[name].tools and variant.subject is not None:
                        raise Invalid(f"brings its own tools, so those of {name} would go unused.")
                    self._add_subject(name, variant, folder)
            wordings = [one for texts in spec.variant_texts.values() for one in texts.prompts]
            all_live = all(any(turn.role == "live" for turn in one) for one in wordings)
            for index, answer in enumerate(spec.answer):
                with _checking(source, "answer", index):
                    if answer.changed and not all_live:
                        raise Invalid("has changed, which needs a live turn in every wording.")
                    self._add_answer(answer, folder)

    def items(self, factors: Collection[str]) -> list[dict[str, Any]]:
        """The task's samples. A factor wins over metadata of the same name."""
        taken = set(map(column_name, factors))
        return [
            {key: value for key, value in item.items() if column_name(key) not in taken}
            for item in (self.task.items if self.task else [])
        ]

    def asked(self, matched: MatchedSet, place: int, live: bool = False) -> Asked:
        """In the last turn, or in a `live` one before it, where only `changed` needs an answer."""
        asked: Asked = []
        for scale in matched.outline.scales:
            if scale.kind in ("json", "logprobs") and not live:
                asked.append((scale, matched.order_for(scale)))
            elif (
                scale.kind == "changed" and (read := self.answers[scale.key].read_as).kind == "json"
            ):
                asked.append((read, order_of(len(read.choices), place) if read.choices else None))
        return asked

    def metadata(self, design: Design) -> dict[str, Any]:
        """All that changes answers and is not in the design, so that no stale one is reused."""
        read = {key: one for key, one in self.answers.items() if one.scale.kind != "json"}
        if not (read or self.subjects or self.task or any(self.tools.values())):
            return {}
        codes = [*self.subjects.values(), *self.functions.values()]
        codes += [self.task.code] if self.task else []
        described = {
            "subjects": {variant: code.label for variant, code in self.subjects.items()},
            "apps_only": len(self.apps) == len(design.variant_names),
            "judged": any(answer.judge for answer in read.values()),
            "code": [f"{code.label} {code.digest}" for code in codes],
            "tools": {
                v: {n: t.model_dump() for n, t in ts.items()} for v, ts in self.tools.items()
            },
            "answers": [
                a.model_dump(exclude_unset=True, exclude={"function"}) for a in read.values()
            ],
        }
        files = sorted({file.absolute() for code in codes for file in code.files})
        return {SETUP_KEY: described, SOURCES_KEY: {str(file): digest_of([file]) for file in files}}

    def calls(self, design: Design, matched: MatchedSet, place: int) -> tuple[int, int]:
        """The least and the most calls for one item. What a solver or scorer makes is a guess."""
        least = most = 0
        judged = sum(bool(answer.judge) for answer in self.answers.values())
        tries = [2 if self.asked(matched, place, live) else 1 for live in (True, False)]
        combinations = len(design.outline.combinations)
        for variant in design.variant_names:
            rounds = MOST_TOOL_ROUNDS if self.tools.get(variant) or variant in self.solvers else 1
            live = sum(turn.role == "live" for turn in design.template(place, variant))
            replies = rounds * (live * tries[0] + tries[1]) + (live + 1) * len(self.scorers)
            # Replies that read alike when masked are graded once.
            least += combinations * design.draws * (live + 1) + judged
            most += combinations * (design.draws * (replies + 2 * judged) + 4 * judged)
        return least, most

    def _add_subject(self, name: str, variant: Spec, folder: Path) -> None:
        if variant.subject is not None:
            code = self.subjects[name] = user_code(variant.subject, folder)
            if (solver := solver_in(code)) is None:
                self.apps[name] = _function_of_messages(code)
            else:
                self.solvers[name] = solver
        elif self.task and not variant.tools:
            self.solvers[name] = chain(steps_of(self.task.task.solver))
        else:
            self.tools[name] = variant.tools

    def _add_answer(self, answer: AnswerSpec, folder: Path) -> None:
        key = answer.scale.key
        self.answers[key] = answer
        if answer.function:
            self.functions[key] = _function_of_messages(user_code(answer.function, folder))
        if answer.score:
            if not self.task:
                raise Invalid("has score, which needs a task.")
            _require("the scorer", answer.score.rpartition("/")[2], self.task.scorers)
            self.scorers[key] = self.task.scorers[answer.score.rpartition("/")[2]]
        if holes := placeholders(answer.judge):
            raise Invalid(f"has {holes[0]}, but the question for a judge takes no placeholders.")
        if answer.logprobs and (self.apps or self.solvers):
            raise Invalid("has logprobs, which needs a bare model, without a subject or task.")
        tool, *path = answer.tool_path
        tools = {name: spec for tools in self.tools.values() for name, spec in tools.items()}
        if tool and tools and not (self.apps or self.solvers):
            _require("the tool", tool, tools)
            if path:
                _require("the argument", path[0], tools[tool].parameters.get("properties", ()))


@contextmanager
def _checking(source: Source, *location: str | int) -> Iterator[None]:
    try:
        yield
    except Invalid as error:
        raise source.error(str(error), *location) from None


def _require(what: str, name: str, known: Collection[str]) -> None:
    if name not in known:
        raise Invalid(f"names {what} {name}, which does not exist. {instead_of(name, [*known])}")


def _function_of_messages(code: UserCode) -> UserCode:
    try:
        inspect.signature(code.value).bind([])
    except TypeError:
        problem = "must be a function of one argument, the list of messages."
        raise Invalid(f"has {code.label}, which {problem}") from None
    return code


def needs_model(metadata: Mapping[str, Any] | None, roles: Collection[str]) -> bool:
    """Whether a task with this metadata calls the main model, which judges if no role does."""
    setup = (metadata or {}).get(SETUP_KEY, {})
    return not setup.get("apps_only") or (setup["judged"] and "judge" not in roles)


def models_used(run: EvalSpec) -> list[str]:
    """The models that answered or graded. An app's run may name one that it never calls."""
    roles = run.model_roles or {}
    setup = (run.metadata or {}).get(SETUP_KEY, {})
    used = [run.model] if needs_model(run.metadata, roles) else []
    if setup.get("judged") and (judge := roles.get("judge")):
        used += [one.model for one in (judge if isinstance(judge, list) else [judge])]
    return used


def changed_sources(run: EvalSpec) -> list[str]:
    """The files of the user's code that are on this machine and were edited after the run."""
    digests = (run.metadata or {}).get(SOURCES_KEY, {})
    present = (name for name in digests if Path(name).is_file())
    return [name for name in present if digest_of([Path(name)]) != digests[name]]


def subject_name(run: EvalSpec) -> str:
    """What was tested: the user's functions, or else the model."""
    setup = (run.metadata or {}).get(SETUP_KEY, {})
    return (
        ", ".join(dict.fromkeys(setup["subjects"].values()))
        if setup.get("apps_only")
        else run.model
    )
