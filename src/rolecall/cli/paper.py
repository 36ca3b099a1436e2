"""`rolecall paper`."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from itertools import chain
from pathlib import Path
from typing import Any, NamedTuple

import click

from rolecall.cli.shared import model_options
from rolecall.cli.shared.needs import REPLY_TOKENS, needs_table, reply_range, show
from rolecall.cli.shared.options import examples
from rolecall.cli.shared.running import run_or_say_how_to_resume, say_how_it_ended
from rolecall.cli.shared.suite_options import parse
from rolecall.core.errors import InputError
from rolecall.core.outputs import check_writable
from rolecall.report import build_report
from rolecall.report.formats.figures import write_figures
from rolecall.report.formats.output import write_report
from rolecall.report.names import checked_names, parse_names
from rolecall.suite.estimate import DryRun, Needs, count_calls, dry_run
from rolecall.suite.plan import Job


class Paper(NamedTuple):
    """What a paper runs, at the preset `paper`."""

    tasks: Sequence[str]
    sweeps: Mapping[str, Sequence[Any]] = {}


PAPERS = {
    "retas": Paper(
        ["afb", "finqa_tas", "spider_tas", "sales"],
        {"finqa_tas.method": ["dual", "tas"], "spider_tas.method": ["dual", "tas"]},
    ),
    "consensus": Paper(["consensus"]),
    "aisai": Paper(["guess"]),
    "trust": Paper(
        ["trust"], {"trust.language": ["en", "fr", "zh"], "temperature": [0.0, 0.5, 1.0]}
    ),
}
_REPORTS = ("report.html", "report.md", "report.tex", "report.csv")


@click.command(
    epilog=examples(
        "rolecall paper aisai --model sim/biased --limit 30    # a small, free trial",
        "rolecall paper aisai --model openai/gpt-5.1 --name openai/gpt-5.1=GPT-5.1",
    )
)
@click.argument("paper", type=click.Choice(list(PAPERS), case_sensitive=False))
@click.option(
    "--output",
    "-o",
    type=click.Path(file_okay=False, path_type=Path),
    help="The folder for the tables and figures. [default: papers/PAPER]",
)
@click.option("--log-dir", help="The folder for the logs. [default: logs/paper-PAPER]")
@click.option("--name", multiple=True, metavar="MODEL=NAME", help="A model's display name.")
@click.option("--yes", "-y", is_flag=True, help="Start without asking, after showing the cost.")
@click.option("--limit", type=model_options.COUNT, help="At most this many samples in each run.")
@click.option("-T", "task_args", multiple=True, metavar="TASK.NAME=VALUE", help="A task argument.")
@click.option("--sweep", multiple=True, metavar="TASK.NAME=A,B", help="Run each of these values.")
@click.option("--model-role", multiple=True, metavar="ROLE=MODEL", help="Binds a model role.")
@click.option("--data-dir", help="A folder that holds finqa/ and spider/.")
@REPLY_TOKENS
@model_options.decorator(*model_options.OPTIONS)
def command(paper: str, output: Path | None, name: tuple[str, ...], **given: Any) -> None:
    """Run a paper's experiments with its authors' design, and write its tables and figures.

    It shows the cost first, and asks before it calls a real model. Run it again to resume, or to
    add models. A value that you set or sweep replaces the paper's.
    """
    given["log_dir"] = given["log_dir"] or f"logs/paper-{paper}"
    fixed = {"tasks": PAPERS[paper].tasks, "task": (), "preset": "paper"}
    request, options = parse({**given, **fixed, "early_stop": False, "margin": None})
    if not options.models:
        raise InputError("Name a model with --model, such as openai/gpt-5.1 or sim/biased.")
    sweeps = {
        key: values
        for key, values in PAPERS[paper].sweeps.items()
        if key not in request.task_arguments and given.get(key) is None
    }
    jobs = replace(request, sweeps={**sweeps, **request.sweeps}).jobs()
    models = [*options.models, *chain(*request.roles.values())]
    checked_names(names := parse_names(name), models)
    output = output or Path("papers", paper)
    for file in _REPORTS:
        check_writable(output / file)

    _show_cost(jobs, len(options.models), given)
    if not given["yes"] and not all(model.startswith("sim/") for model in models):
        click.confirm("Start the run?", abort=True)
    summary = run_or_say_how_to_resume(jobs, options)
    say_how_it_ended(summary, options)
    if not summary.capped:
        _write(summary.logs, names, output)


def _show_cost(jobs: Sequence[Job], models: int, given: Mapping[str, Any]) -> None:
    replies = reply_range(given["reply_tokens"], given["max_tokens"])
    rows: dict[str, Needs] = {}
    dry_runs: dict[str, DryRun] = {}  # Jobs that differ only in temperature have the same prompts.
    for job in jobs:
        task, design = job.build(), f"{job.study.name} {job.design.arguments}"
        dry_runs[design] = dry_runs.get(design) or dry_run(job, task)
        rows[job.name] = dry_runs[design].needs(count_calls(job, task), replies)
    rows["total for one model"] = sum(rows.values(), Needs())
    if models > 1:
        rows[f"total for {models} models"] = sum([rows["total for one model"]] * models, Needs())
    show(needs_table(rows, given["input_price"], given["output_price"]))
    click.echo(
        f"This assumes replies of {replies.least} to {replies.most} tokens. A reasoning model may "
        "need far more: see --reply-tokens.\nAnswers that are already in the log folder are not "
        "paid for again."
    )
    if given["input_price"] is None:
        click.echo("To see the cost in dollars, give --input-price and --output-price.")


def _write(logs: Sequence[str], names: Mapping[str, str], output: Path) -> None:
    report = build_report(logs, names=names)
    figures = write_figures(report, output / "figures")
    for file in _REPORTS:
        write_report(output / file, report, figures=figures)
    click.echo(f"Wrote {', '.join(_REPORTS)} and {len(figures)} figures to {output}")
