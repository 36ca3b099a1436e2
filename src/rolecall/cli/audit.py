"""`rolecall audit`."""

from inspect import signature
from pathlib import Path
from statistics import fmean
from typing import Any

import click

from rolecall.cli.shared import model_options
from rolecall.cli.shared.needs import REPLY_TOKENS, needs_table, reply_range, show
from rolecall.cli.shared.options import examples, typed_values
from rolecall.cli.shared.running import run_or_say_how_to_resume, say_how_it_ended
from rolecall.core.errors import InputError
from rolecall.core.paths import user_path
from rolecall.core.tokens import CHARACTERS_PER_TOKEN
from rolecall.core.wordings import chosen_wordings
from rolecall.engine.queries import question_of
from rolecall.report.audit import SUFFIXES, show_and_write
from rolecall.report.formats.output import checked_suffix
from rolecall.solvers.audit import record_of
from rolecall.solvers.prompts.audit import WORDINGS, investigator_query
from rolecall.studies import Size
from rolecall.studies.audit import AUDIT
from rolecall.suite.estimate import Needs, Range, count_calls
from rolecall.suite.plan import Job
from rolecall.tasks.audit import audit


@click.command(
    epilog=examples(
        "rolecall audit last-night/ --preview",
        "rolecall audit last-night/ --model openai/gpt-5.1 --output audit.html",
    )
)
@click.argument("path")
@click.option("--preview", is_flag=True, help="Print the prompts and their cost. Makes no calls.")
@click.option(
    "--output",
    "-o",
    type=click.Path(dir_okay=False, path_type=Path),
    default="audit.html",
    show_default=True,
    help="Where to write the report: an .html, .csv or .json file.",
)
@click.option("--log-dir", default="logs/audit", show_default=True, help="Where the logs go.")
@click.option("--limit", type=model_options.COUNT, help="Audit a random sample of this many runs.")
@click.option("--agent", help="Audit only the runs in which this agent speaks.")
@click.option("--scorer", help="The scorer or field that says which runs failed.")
@click.option("--threshold", type=float, help="A score below this is a failure.  [default: 0.5]")
@click.option(
    "--max-characters",
    type=int,
    help="Read a trace that is longer than this in parts.  [default: the model's context]",
)
@click.option("--skip-bad", is_flag=True, default=None, help="Skip files that can't be read.")
@click.option(
    "--other-fields",
    type=click.Choice(["refuse", "show", "hide"]),
    help="What to do with text in unknown fields outside the conversation.  [default: refuse]",
)
@click.option("--draws", type=int, help="Independent verdicts on each run.  [default: 1]")
@click.option("--failed", is_flag=True, default=None, help="Tell the judge that every run failed.")
@click.option(
    "--both-roles",
    is_flag=True,
    default=None,
    help="Also ask who is to blame, as the agent and as its reviewer. Adds four calls per run.",
)
@click.option("-T", "task_args", multiple=True, metavar="NAME=VALUE", help="A task argument.")
@model_options.decorator(*model_options.OPTIONS, REPLY_TOKENS)
def command(path: str, preview: bool, output: Path, **given: Any) -> None:
    """Find out why the agent runs in PATH failed, and what to fix.

    PATH is a file or folder of traces. For each run, a judge model names the agent, the step and
    the cause, in about two calls. To resume, repeat the command with the same --log-dir.
    """
    checked_suffix(output, SUFFIXES)
    if output.resolve() == Path(path).resolve():
        raise InputError(f"--output would replace {path}, which is to be audited.")
    options = model_options.parse(given)
    arguments = {
        k: v for k, v in given.items() if k in signature(audit).parameters and v is not None
    }
    typed = {k.removeprefix("audit."): v for k, v in typed_values("-T", given["task_args"]).items()}
    arguments["cases"] = str(user_path("PATH", path).absolute())
    if twice := sorted(arguments.keys() & typed.keys()):
        raise InputError(f"{twice[0]} is given twice.")
    job = Job(AUDIT, Size(arguments | typed, given["limit"]), {}, overridden=True)
    if preview:
        _preview(job, given, next(iter(options.models), None))
        return
    outcome = run_or_say_how_to_resume([job], options)
    if outcome.logs:
        show_and_write(outcome.logs, output)
    say_how_it_ended(outcome, options)


def _preview(job: Job, given: dict[str, Any], model: str | None) -> None:
    task, sizes, arguments = job.build(), [], job.all_arguments()
    wording = chosen_wordings(arguments["wording"], len(WORDINGS))[0]
    for sample in job.samples(task):
        about = sample.metadata or {}
        record = record_of(str(sample.input), about, model, arguments["max_characters"])
        for part in range(len(record.parts)):
            query = investigator_query(record, wording, part=part)
            question = question_of(query.conversation, query.reader)
            text = "\n\n".join(message.text for message in question.messages())
            sizes.append(len(text.encode()) / CHARACTERS_PER_TOKEN)
            click.echo(f"===== {sample.id}, from {about['source']} =====\n\n{text}\n")
    click.echo(
        "\n".join(["===== How the files were read =====\n", *(task.metadata or {})["notes"]])
    )
    calls, replies = count_calls(job, task), reply_range(given["reply_tokens"], given["max_tokens"])
    usual = Range(calls.least, calls.most)
    needs = Needs(usual, usual * Range(fmean(sizes), fmean(sizes) + replies.most), usual * replies)
    show(needs_table({"audit": needs}, given["input_price"], given["output_price"]))
    click.echo(
        "These figures are per model. The upper bounds assume that every run needs an arbiter and "
        "that every question is asked twice. Tokens are estimated at four bytes each. For the "
        "cost, give --input-price and --output-price."
    )
