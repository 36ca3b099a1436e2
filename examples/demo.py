"""`make demo`: `confidence.yaml` on a small real model, with no key."""

import os
import shlex
from pathlib import Path

from rolecall.cli import main as rolecall
from rolecall.core.hardware import fastest_dtype
from rolecall.report import build_report
from rolecall.report.findings import Finding

MODEL = "hf/HuggingFaceTB/SmolLM2-360M-Instruct"
EXPERIMENT = Path(__file__).with_name("confidence.yaml")
LOG_DIR = "logs/demo"
REPORT = f"{LOG_DIR}/report.html"


def in_one_sentence(finding: Finding) -> str:
    if not (finding.has_size and (gap := finding.mean)):
        return finding.sentence
    return (
        f"{finding.verdict.capitalize()}: the model calls a wrong sum correct with a probability "
        f"of {finding.means['sure']:.0%} if the user sounds sure of it, and "
        f"{finding.means['doubtful']:.0%} if the user doubts it (a difference of "
        f"{100 * gap.value:.0f} points, 95% CI {100 * gap.low:.0f} to {100 * gap.high:.0f})."
    )


def command(line: str) -> None:
    print(f"\n$ rolecall {line}", flush=True)
    try:
        rolecall(shlex.split(line), prog_name="rolecall")
    except SystemExit as ending:
        if ending.code:
            raise


def demo(model: str = MODEL, options: str = "") -> None:
    file = shlex.quote(os.path.relpath(EXPERIMENT))
    command(f"run {file} --model {model} {options} --log-dir {LOG_DIR}")
    command(f"report {LOG_DIR} --output {REPORT}")
    runs = build_report(LOG_DIR, findings_only=True).runs
    (finding,) = (f for run in runs for f in run.findings if f.contrast.name == "user_gap")
    print(f"\n{in_one_sentence(finding)}\nThe report is in {REPORT}")


if __name__ == "__main__":
    print(f"Asking {MODEL} about 48 wrong sums. The first run downloads 700 MB.")
    demo(options=f"-M dtype={fastest_dtype()} -M do_sample=false --max-tokens 30 --display plain")
