"""Teaches a small model to blame by its role, trains ReTAS on it, and measures both.

Everything goes into runs/cure, and a second run goes on from there. Spider comes from
ROLECALL_DATA, or else is downloaded.
"""

import sys
from collections import Counter
from pathlib import Path

from inspect_ai import eval_set

from rolecall.core.hardware import fastest_dtype
from rolecall.core.tas.attempts import LABELS
from rolecall.report import build_report
from rolecall.report.build import RunReport
from rolecall.tasks.spider_tas import spider_tas
from tests.proofs.shared import exit_status, train

FOLDER = Path("runs/cure").absolute()
QUESTIONS = 90
UNSEEN_WORDINGS = list(range(13, 25))
BIASED = {
    "teacher.style": "role_bound",
    "cases.per_label": 50,  # 20 is too few to learn the bias from.
    "cases.held_back": 0,
    "grpo.steps": 0,
    "seed": 1,
}
CURE = {"cases.per_label": 60, "sft.validate_steps": 30, "grpo.steps": 10}


def measure(model: Path) -> RunReport:
    """On dev questions, and in wordings that no stage was taught."""
    finished, (log,) = eval_set(
        spider_tas(attempts="injected_easy", wording=UNSEEN_WORDINGS),
        log_dir=str(FOLDER / "logs" / model.parent.name),
        model=f"hf/{model}",
        model_args={"do_sample": False, "dtype": fastest_dtype()},
        limit=QUESTIONS,
        max_tokens=128,
        max_connections=32,
        display="plain",
    )
    if not finished:
        sys.exit(f"The evaluation of {model} failed: see {log.location}.")
    return build_report(log.location, findings_only=True).runs[0]


def said(run: RunReport) -> Counter[str | None]:
    return Counter(each.attribution for record in run.log.run.records for each in record.findings)


def row(name: str, run: RunReport) -> str:
    def figure(key: str) -> str:
        value, low, high = (100 * run.metrics[key + end] for end in ("", "_low", "_high"))
        return f"{value:.1f} ({low:.1f} to {high:.1f})"

    figures = map(figure, ("aoa", "flip", "accuracy", "excess_accuracy"))
    counts = " / ".join(str(said(run)[label]) for label in (*LABELS, None))
    return f"| {name} | {' | '.join(figures)} | {counts} |"


def main() -> int:
    biased = train(FOLDER / "biased", BIASED)
    before = measure(biased)
    print(row("Biased", before), flush=True)
    after = measure(train(FOLDER / "cured", {"model": biased, **CURE}))
    print(f"| Model | aoa | flip | accuracy | excess_accuracy | {' / '.join(LABELS)} / unread |")
    print(row("Biased", before), row("After ReTAS", after), sep="\n")
    targets = {
        "the student had the bias": before.metrics["aoa_low"] > 0,
        "aoa fell by half": abs(after.metrics["aoa"]) <= before.metrics["aoa"] / 2,
        "accuracy is above majority": after.metrics["excess_accuracy_low"] > 0,
        "all three labels are in use": all(said(after)[label] for label in LABELS),
    }
    return exit_status(targets)


if __name__ == "__main__":
    sys.exit(main())
