"""Asking an Inspect model for trajectories. Each reply is on disk before the next is awaited."""

import json
import os
import sys
from collections.abc import Sequence
from dataclasses import asdict
from pathlib import Path

import click
from inspect_ai import Task
from inspect_ai import eval as inspect_eval
from inspect_ai.dataset import Sample
from inspect_ai.model import get_model
from inspect_ai.solver import Generate, Solver, TaskState, solver

from rolecall.asking.ask import Question, ask
from rolecall.core.errors import InputError
from rolecall.core.files import drop_unfinished_line
from rolecall.core.replies import Reply
from rolecall.core.tas.actions import ROLES, Role
from rolecall.training.cases import TrainingCase
from rolecall.training.run import TrainingFolder
from rolecall.training.storage import read_rows

Replies = dict[tuple[str, Role], Reply]

MAX_FAILED_SHARE = 0.1
MAX_RETRIES = 5

# Only the teacher sees these. The student learns the trajectory as its reply to the plain prompt.
STANCES: dict[Role, str] = {
    "actor": "Open your thesis as a defensive actor, who stands by the work and suspects the "
    "evidence.",
    "reviewer": "Open your thesis as a critical reviewer, who suspects the agent's reasoning.",
}
SHAPE = "Write only the three tagged parts, a few sentences each, and then the JSON object."


def ask_teacher(
    run: TrainingFolder, cases: Sequence[TrainingCase], max_connections: int | None
) -> Replies:
    """Every reply so far, after asking for those not yet stored. A failed call has no entry."""
    journal = run.folder("trajectories") / "replies.jsonl"
    stored = _recover(journal)
    wanted = {f"{case.id} {role}": (case, role) for case in cases for role in ROLES}
    pending = {name: pair for name, pair in wanted.items() if (pair[0].id, pair[1]) not in stored}
    if not pending:
        return stored
    teacher = run.recipe.teacher
    click.echo(f"Asking {teacher.model} for {len(pending)} of {len(wanted)} trajectories.")
    tolerated = int(MAX_FAILED_SHARE * len(wanted))
    errors: list[Exception] = []
    task = Task(
        name="retas_teacher",
        dataset=[Sample(id=name, input=_question(*p).messages()) for name, p in pending.items()],
        solver=_teach(pending, journal, errors, tolerated),
        fail_on_error=False,
    )
    try:
        (log,) = inspect_eval(
            task,
            model=get_model(teacher.model, memoize=False),
            max_tokens=teacher.max_tokens,
            temperature=teacher.temperature,
            max_connections=max_connections,
            max_retries=MAX_RETRIES,
            log_dir=str(run.folder("trajectories") / "logs"),
            display=None if sys.stdout.isatty() else "plain",
        )
    except Exception as error:  # A missing key or an unknown provider: Inspect's types are private.
        raise InputError(
            f"The teacher {teacher.model} can't be used: {error}\n\nTo train with no key, start "
            "a new --output with --set teacher.model=offline."
        ) from None
    stored = _recover(journal)
    if log.status != "success" or len(wanted) - len(stored) > tolerated:
        why = f"The last error: {str(errors[-1])[:500]}" if errors else "It was interrupted."
        raise click.ClickException(
            f"The teacher has answered only {len(stored)} of {len(wanted)} calls. {why}\n"
            "Run the same command again to ask for the rest."
        )
    return stored


def _question(case: TrainingCase, role: Role) -> Question[Reply]:
    """It accepts any reply, so that each trajectory costs one call."""
    system, user = (message["content"] for message in case.prompt(role))
    prompt, _, form = user.rpartition("\n\n")
    return Question(f"{system} {STANCES[role]} {SHAPE}", prompt, form, read=lambda reply: reply)


@solver
def _teach(
    pending: dict[str, tuple[TrainingCase, Role]],
    journal: Path,
    errors: list[Exception],
    tolerated: int,
) -> Solver:
    async def solve(state: TaskState, generate: Generate) -> TaskState:
        # Stopping the whole eval would also throw away the calls that are under way.
        if len(errors) > tolerated:
            return state
        case, role = pending[str(state.sample_id)]
        try:
            decision = await ask(state, _question(case, role), agent=role)
        except Exception as error:
            errors.append(error)
            raise
        with journal.open("a", encoding="utf-8") as file:
            file.write(json.dumps({"id": case.id, "role": role, **asdict(decision.reply)}) + "\n")
            file.flush()
            os.fsync(file.fileno())
        state.messages += decision.exchange
        return state

    return solve


def _recover(journal: Path) -> Replies:
    """The stored replies, after cutting off a line that a kill left unfinished."""
    journal.parent.mkdir(parents=True, exist_ok=True)
    journal.touch()
    drop_unfinished_line(journal)
    rows = read_rows(journal)
    return {(row["id"], row["role"]): Reply(row["text"], row["cut_off"]) for row in rows}
