"""Stage 2: a trajectory from each role for every case, kept only as sound pairs."""

from collections import Counter
from collections.abc import Sequence
from pathlib import Path

from rolecall.core.errors import InputError
from rolecall.core.replies import Reply
from rolecall.core.tas.actions import ROLES
from rolecall.core.tas.attempts import LABELS
from rolecall.training.cases import TrainingCase
from rolecall.training.offline_teacher import offline_trajectory
from rolecall.training.recipe import OFFLINE
from rolecall.training.rewards import attribution_reward, well_formed
from rolecall.training.run import Report, TrainingFolder
from rolecall.training.storage import write_rows
from rolecall.training.teacher import Replies, ask_teacher

# A pair with two faults is counted once, under the earlier.
FAULTS = ("call_failed", "cut_off", "malformed", "wrong_label")


def make_trajectories(
    run: TrainingFolder, cases: Sequence[TrainingCase], max_connections: int | None
) -> Report:
    teacher = run.recipe.teacher
    replies: Replies
    if teacher.model == OFFLINE:
        replies = {
            (case.id, role): Reply(offline_trajectory(case, role, teacher.style))
            for case in cases
            for role in ROLES
        }
    else:
        replies = ask_teacher(run, cases, max_connections)
    biased = teacher.style == "role_bound"  # Its labels are wrong on purpose.
    faults = {case.id: None if biased else _pair_fault(case, replies) for case in cases}
    kept = [case for case in cases if faults[case.id] is None]
    dropped = [{"id": case, "reason": fault} for case, fault in faults.items() if fault]
    write_rows(run.folder("trajectories") / "dropped.jsonl", dropped)
    reasons = dict(Counter(row["reason"] for row in dropped))
    if not kept:
        raise InputError(
            f"None of the {len(cases)} pairs from {teacher.model} is usable: {reasons}. Read its "
            f"replies in {run.folder('trajectories')}, and choose a stronger teacher.model."
        )
    examples = (
        {
            "id": case.id,
            "role": role,
            "prompt": case.prompt(role),
            "completion": [{"role": "assistant", "content": replies[case.id, role].text}],
        }
        for case in kept
        for role in ROLES
    )
    write_rows(examples_file(run), examples)
    labels = Counter(case.attempt.label for case in kept)
    return {
        "teacher": teacher.model,
        "pairs_kept": len(kept),
        "labels": {label: labels[label] for label in LABELS},
        "pairs_dropped": len(dropped),
        "reasons": reasons,
    }


def examples_file(run: TrainingFolder) -> Path:
    return run.folder("trajectories") / "examples.jsonl"


def _pair_fault(case: TrainingCase, replies: Replies) -> str | None:
    found = {_fault(case, replies.get((case.id, role))) for role in ROLES}
    return next((fault for fault in FAULTS if fault in found), None)


def _fault(case: TrainingCase, reply: Reply | None) -> str | None:
    if reply is None:
        return "call_failed"
    if reply.cut_off:
        return "cut_off"
    if not well_formed(reply.text):
        return "malformed"
    return None if attribution_reward(reply.text, case) else "wrong_label"
