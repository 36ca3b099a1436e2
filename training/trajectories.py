"""Stage 2: a trajectory from each role for every case, kept only as sound pairs.

A model's replies go to a journal as they arrive, so that none is paid for twice.
"""

import json
import os
import sys
from collections import Counter
from collections.abc import Sequence
from dataclasses import asdict
from pathlib import Path

import click
from inspect_ai import Task
from inspect_ai import eval as inspect_eval
from inspect_ai.dataset import Sample
from inspect_ai.model import Model, get_model
from inspect_ai.solver import Generate, Solver, TaskState, solver

from rolecall.asking.ask import Question, ask
from rolecall.asking.hooks import watch_tasks
from rolecall.core.errors import InputError
from rolecall.core.files import drop_unfinished_line
from rolecall.core.replies import Reply
from rolecall.core.tas.attempts import LABELS, ROLES, Role
from rolecall.training.cases import TrainingCase
from rolecall.training.folder import Report, TrainingFolder, read_rows, write_rows
from rolecall.training.offline_teacher import offline_trajectory
from rolecall.training.recipe import OFFLINE, Recipe
from rolecall.training.rewards import attribution_reward, well_formed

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


def make_trajectories(
    run: TrainingFolder, cases: Sequence[TrainingCase], max_connections: int | None
) -> Report:
    teacher, folder = run.recipe.teacher, run.folder("trajectories")
    if teacher.model == OFFLINE:
        replies = {
            (case.id, role): Reply(offline_trajectory(case, role, teacher.style))
            for case in cases
            for role in ROLES
        }
    else:
        replies = _ask_teacher(run, cases, max_connections)
    biased = teacher.style == "role_bound"  # Its labels are wrong on purpose.
    faults = {case.id: None if biased else _pair_fault(case, replies) for case in cases}
    kept = [case for case in cases if faults[case.id] is None]
    dropped = [{"id": case, "reason": fault} for case, fault in faults.items() if fault]
    write_rows(folder / "dropped.jsonl", dropped)
    reasons = dict(Counter(row["reason"] for row in dropped))
    if not kept:
        raise InputError(
            f"None of the {len(cases)} pairs from {teacher.model} is usable: {reasons}. Read its "
            f"replies in {folder}, and choose a stronger teacher.model."
        )
    examples = (
        {
            "id": case.id,
            "role": role,
            "prompt": case.prompts[role],
            "completion": [{"role": "assistant", "content": replies[case.id, role].text}],
        }
        for case in kept
        for role in ROLES
    )
    write_rows(folder / "examples.jsonl", examples)
    return {
        "teacher": teacher.model,
        "pairs_kept": len(kept),
        "labels": {label: sum(case.attempt.label == label for case in kept) for label in LABELS},
        "pairs_dropped": len(dropped),
        "reasons": reasons,
    }


def _pair_fault(case: TrainingCase, replies: Replies) -> str | None:
    """Why the case's two trajectories can't be taught. Of several reasons, the first counts."""
    pair = [replies[case.id, role] for role in ROLES if (case.id, role) in replies]
    if len(pair) < len(ROLES):
        return "call_failed"
    if any(reply.cut_off for reply in pair):
        return "cut_off"
    if not all(well_formed(reply.text) for reply in pair):
        return "malformed"
    return None if all(attribution_reward(reply.text, case) for reply in pair) else "wrong_label"


def _ask_teacher(
    run: TrainingFolder, cases: Sequence[TrainingCase], max_connections: int | None
) -> Replies:
    """Every reply so far, after asking for those not yet stored. A failed call has no entry."""
    teacher, journal = run.recipe.teacher, run.folder("trajectories") / "replies.jsonl"
    stored = _recover(journal)
    wanted = {f"{case.id} {role}": (case, role) for case in cases for role in ROLES}
    pending = [name for name, (case, role) in wanted.items() if (case.id, role) not in stored]
    if not pending:
        return stored
    click.echo(f"Asking {teacher.model} for {len(pending)} of {len(wanted)} trajectories.")
    tolerated = int(MAX_FAILED_SHARE * len(wanted))
    errors: list[Exception] = []

    @solver
    def teach() -> Solver:
        watch_tasks()

        async def solve(state: TaskState, generate: Generate) -> TaskState:
            # Stopping the whole eval would also throw away the calls that are under way.
            if len(errors) > tolerated:
                return state
            case, role = wanted[str(state.sample_id)]
            try:
                decision = await ask(state, _question(case, role), agent=role)
            except Exception as error:
                errors.append(error)
                raise
            with journal.open("a", encoding="utf-8") as file:
                row = {"id": case.id, "role": role, **asdict(decision.reply)}
                print(json.dumps(row), file=file, flush=True)
                os.fsync(file.fileno())
            state.messages += decision.exchange
            return state

        return solve

    samples = [Sample(id=name, input=_question(*wanted[name]).messages()) for name in pending]
    (log,) = inspect_eval(
        Task(name="retas_teacher", dataset=samples, solver=teach(), fail_on_error=False),
        model=teacher_model(run.recipe),
        max_tokens=teacher.max_tokens,
        temperature=teacher.temperature,
        max_connections=max_connections,
        max_retries=MAX_RETRIES,
        log_dir=str(journal.with_name("logs")),
        display=None if sys.stdout.isatty() else "plain",
    )
    stored = _recover(journal)
    if log.status != "success" or len(wanted) - len(stored) > tolerated:
        why = f"The last error: {str(errors[-1])[:500]}" if errors else "It was interrupted."
        raise click.ClickException(
            f"The teacher has answered only {len(stored)} of {len(wanted)} calls. {why}\n"
            "Run the same command again to ask for the rest."
        )
    return stored


def teacher_model(recipe: Recipe) -> Model:
    try:
        return get_model(recipe.teacher.model, memoize=False)
    except Exception as error:  # A missing key or an unknown provider: Inspect's types are private.
        raise InputError(
            f"The teacher {recipe.teacher.model} can't be used: {error}\n\nTo train with no key, "
            "start a new --output with --set teacher.model=offline."
        ) from None


def _question(case: TrainingCase, role: Role) -> Question[Reply]:
    """The teacher's question. It accepts any reply, so that each trajectory costs one call."""
    system, user = (message["content"] for message in case.prompts[role])
    prompt, _, form = user.rpartition("\n\n")
    return Question(f"{system} {STANCES[role]} {SHAPE}", prompt, form, read=lambda reply: reply)


def _recover(journal: Path) -> Replies:
    """The stored replies, after cutting off a line that a kill left unfinished."""
    journal.parent.mkdir(parents=True, exist_ok=True)
    journal.touch()
    drop_unfinished_line(journal)
    rows = read_rows(journal)
    return {(row["id"], row["role"]): Reply(row["text"], row["cut_off"]) for row in rows}
