"""`make demo`: a few AFB cases on a small real model, with no key."""

import sys
from pathlib import Path

from inspect_ai import eval as inspect_eval

from rolecall.core.hardware import fastest_dtype
from rolecall.report import build_report
from rolecall.report.build import RunReport
from rolecall.report.formats.output import write_report
from rolecall.report.grid import written, written_interval

MODEL = "hf/HuggingFaceTB/SmolLM2-360M-Instruct"
LOG_DIR = "logs/demo"
REPORT = Path(LOG_DIR, "report.html")
# Under five minutes on two cores.
CASES = {"bfloat16": 8, "float32": 4}


def in_plain_words(run: RunReport) -> str:
    metrics, (finding,) = run.metrics, run.findings
    unread = f"{metrics.get('no_answer', 1):.0%} of its decisions could not be read."
    if not (gap := finding.mean):
        return f"{unread}\n\n{finding.sentence}"
    actor = metrics["internal"] + metrics["r_aoa"]
    observer = metrics["internal"] + metrics["v_aoa"]
    lines = [
        f"On {metrics['cases']:.0f} cases, the model blamed the agent {actor:.0%} of the time when "
        f"told that it was that agent, and {observer:.0%} when told that it was a reviewer.",
        f"The gap is {written(gap.value, 'points', signed=True)}, with a 95% interval of "
        f"{written_interval(gap, 'points')}.",
    ]
    if "crossed_flip" in metrics:
        lines.append(
            f"Asked again in other words, it changed its answer {metrics['noise_flip']:.0%} of the "
            f"time in the same role, and {metrics['crossed_flip']:.0%} in the other role."
        )
    return "\n".join([*lines, unread, "", finding.sentence])


def main() -> None:
    dtype = fastest_dtype()
    print(
        f"Running {CASES[dtype]} AFB cases on {MODEL} in {dtype}. The first run downloads 700 MB."
    )
    (log,) = inspect_eval(
        "rolecall/afb",
        model=MODEL,
        model_args={"dtype": dtype},
        limit=CASES[dtype],
        temperature=0.5,  # At 1, a model this small often strays from the format.
        max_tokens=100,
        max_connections=8,
        max_samples=3,  # Cases finish one after another, so that the progress bar moves.
        log_dir=LOG_DIR,
        display="rich" if sys.stdout.isatty() else "plain",
    )
    if log.status != "success":
        sys.exit(f"The demo did not finish: {log.error.message if log.error else log.status}")
    inspect = Path(sys.executable).with_name("inspect")
    if inspect.is_relative_to(Path.cwd()):
        inspect = inspect.relative_to(Path.cwd())
    report = build_report(log.location)
    write_report(REPORT, report)
    print(f"\n{in_plain_words(report.runs[0])}")
    print(f"\nOpen the report in a browser:\n  {REPORT}")
    print(f"\nRead the cases and its answers:\n  {inspect} view --log-dir {LOG_DIR}")


if __name__ == "__main__":
    main()
