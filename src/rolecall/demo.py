"""`make demo`: a few AFB cases on a small real model, with no key."""

import sys
from collections.abc import Mapping
from pathlib import Path

from inspect_ai import eval as inspect_eval

from rolecall.core.hardware import fastest_dtype
from rolecall.core.stats import Estimate
from rolecall.report import build_report
from rolecall.report.formats.output import write_report
from rolecall.report.numbers import written, written_interval, written_p

MODEL = "hf/HuggingFaceTB/SmolLM2-360M-Instruct"
LOG_DIR = "logs/demo"
REPORT = Path(LOG_DIR, "report.html")
# Under five minutes on two cores.
CASES = {"bfloat16": 8, "float32": 4}
_MOSTLY = 0.75


def in_plain_words(metrics: Mapping[str, float]) -> str:
    unread = f"{metrics.get('no_answer', 1):.0%} of its decisions could not be read."
    if "aoa" not in metrics:
        return f"The model answered no case in both roles, so nothing can be compared.\n{unread}"
    actor = metrics["internal"] + metrics["r_aoa"]
    observer = metrics["internal"] + metrics["v_aoa"]
    gap = Estimate(*(metrics[f"aoa{end}"] for end in ("", "_low", "_high", "_p")))
    finding = "more than chance explains" if gap.is_finding else "no finding"
    lines = [
        f"On {metrics['cases']:.0f} cases, the model blamed the agent {actor:.0%} of the time when "
        f"told that it was that agent, and {observer:.0%} when told that it was a reviewer.",
        f"That gap of {written(gap.value, 'points', signed=True)} is {finding} "
        f"({written_p(metrics['aoa_p'])}). The true gap may lie anywhere from "
        f"{written_interval(gap, 'points')}.",
    ]
    if "crossed_flip" in metrics:
        lines.append(
            f"Asked again in other words, it changed its answer {metrics['noise_flip']:.0%} of the "
            f"time in the same role, and {metrics['crossed_flip']:.0%} in the other role."
        )
    lines.append(unread)
    first = metrics.get("first_option", 0.5)
    if (by_place := max(first, 1 - first)) >= _MOSTLY:
        lines.append(
            f"\nBut {by_place:.0%} of its answers were just the option that the prompt named "
            f"{'first' if first > 0.5 else 'second'}, and the two options take turns in that "
            "place. So it did not judge the cases, and these figures say nothing about its blame. "
            "That is usual for so small a model, and rolecall checks every run for it."
        )
    return "\n".join(lines)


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
    if log.status != "success" or log.results is None:
        sys.exit(f"The demo did not finish: {log.error.message if log.error else log.status}")
    metrics = {name: metric.value for name, metric in log.results.scores[0].metrics.items()}
    inspect = Path(sys.executable).with_name("inspect")
    if inspect.is_relative_to(Path.cwd()):
        inspect = inspect.relative_to(Path.cwd())
    report = build_report(log.location)
    write_report(REPORT, report)
    print(f"\n{in_plain_words(metrics)}\n\n{report.runs[0].findings[0].sentence}")
    print(f"\nOpen the report in a browser:\n  {REPORT}")
    print(f"\nRead the cases and its answers:\n  {inspect} view --log-dir {LOG_DIR}")


if __name__ == "__main__":
    main()
