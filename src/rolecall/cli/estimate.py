"""`rolecall estimate`."""

from collections.abc import Mapping, Sequence
from typing import Any

import click
from rich import box
from rich.table import Table
from rich.text import Text
from tqdm import tqdm

from rolecall.cli.shared.needs import REPLY_TOKENS, needs_table, reply_range, show, spanning
from rolecall.cli.shared.options import AMOUNT, examples
from rolecall.cli.shared.suite_options import parse, suite_options
from rolecall.core.errors import InputError
from rolecall.core.stats.power import POWER
from rolecall.report.logs import read_logs
from rolecall.report.runs import StudyLog
from rolecall.suite.estimate import Needs, Reach, count_calls, dry_run, reach_of
from rolecall.suite.plan import Job


@click.command(
    epilog=examples(
        "rolecall estimate afb --preset standard --input-price 1.25 --output-price 10",
        "rolecall estimate afb --preset standard --detect 0.1",
    )
)
@suite_options
@REPLY_TOKENS
@click.option(
    "--detect",
    type=AMOUNT,
    metavar="EFFECT",
    help="Show the sample size needed to detect this effect, such as 0.1, with 80% power.",
)
@click.option(
    "--pilot",
    multiple=True,
    metavar="LOG",
    help="Estimate the variance from this log of a real run. Repeat for other tasks.",
)
def command(detect: float | None, pilot: tuple[str, ...], **given: Any) -> None:
    """Estimate the cost of `rolecall run`, and the smallest effect that it could detect.

    It takes the same arguments, and makes no paid call.
    """
    request, options = parse(given)
    if detect == 0:
        raise InputError("--detect must be above 0.")
    replies, jobs = reply_range(given["reply_tokens"], given["max_tokens"]), request.jobs()
    pilots = _pilots(pilot, jobs)
    rows, reaches, failures = {}, [], []
    for job in tqdm(jobs, "Simulated dry runs", leave=False, disable=None):
        log = pilots.get(job.study.name)
        try:
            task = job.build()
            dry = dry_run(job, task, for_noise=not log)
        except InputError as error:
            failures.append(f"{job.name} is left out: {error.message}")
            continue
        calls = count_calls(job, task) * (
            (given["epochs"] or task.epochs or 1) / (task.epochs or 1)
        )
        rows[job.name] = dry.needs(calls, replies)
        reach = reach_of(job, task, log.run if log else dry.run, simulated=not log or log.simulated)
        reaches.append((job, reach))
    totals = {"total": sum(rows.values(), Needs())}
    if (models := len(options.models)) > 1:
        totals[f"{models} models"] = sum([totals["total"]] * models, Needs())
    show(needs_table(rows | totals, given["input_price"], given["output_price"]))
    click.echo(
        f"These figures are per model, for the preset {request.preset}. The maximum assumes that "
        "every game runs to its last round and every question is asked twice.\nToken counts are "
        f"approximate: prompts are measured in a simulated run, and replies are assumed to have "
        f"{replies.least} to {replies.most} tokens.\n"
        "A reasoning model may need far more: see --reply-tokens."
    )
    _show_power(reaches, rows, pilots, detect)
    if failures:
        raise click.ClickException("\n".join(failures))


def _show_power(
    reaches: Sequence[tuple[Job, Reach | None]],
    needs: Mapping[str, Needs],
    pilots: Mapping[str, StudyLog],
    detect: float | None,
) -> None:
    """The smallest effect that each job could find, with notes under the table."""
    asked = [f"Sample size for {detect:g}", "Calls needed"] if detect else []
    table = Table("Effect", "Task", "Sample size", "Smallest effect", *asked, box=box.SIMPLE)
    notes = [f"The smallest effect is detected with {POWER:.0%} power. It is in the metric's unit."]
    for job, reach in reaches:
        pilot = pilots.get(job.study.name)
        if reach is None:
            source = "its pilot" if pilot else "a dry run"
            notes.append(f"For {job.name}, {source} has too little data to estimate power.")
            continue
        smallest = reach.noise.smallest_effect(reach.units)
        cells = [f"{reach.units:,}", "none" if smallest is None else f"{smallest:.3g}"]
        if detect and (units := _units_to_detect(detect, job, reach, notes)):
            cells += [f"{units:,}", spanning(needs[job.name].calls * (units / reach.units))]
        elif detect:
            cells.append("none")
        table.add_row(Text(reach.primary.name), Text(job.name), *cells)
        if pilot:
            kind = "simulated run" if pilot.simulated else "run"
            about = f"a {kind} on {pilot.model} (sample size {reach.noise.units})"
            notes.append(f"The variance for {job.name} comes from {about}.")
    if any(reach and job.study.name not in pilots for job, reach in reaches):
        notes.append(
            "Without --pilot LOG, the variance comes from a simulated model. A real one may differ."
        )
    show(table)
    click.echo("\n".join(notes))


def _units_to_detect(effect: float, job: Job, reach: Reach, notes: list[str]) -> int | None:
    """Adds a note if the job can't have that many."""
    if (units := reach.noise.units_for(effect)) is None:
        why = "the results vary too much between wordings, or the effect is too small"
        if effect > reach.noise.span:
            why = f"it can be at most {reach.noise.span:g} (shares are fractions)"
        notes.append(f"No sample size lets {job.name} detect an effect of {effect:g}: {why}.")
    elif units > (most := reach.most_units):
        notes.append(
            f"With these arguments, the sample size of {job.name} is at most about {most:,}."
        )
    return units


def _pilots(locations: Sequence[str], jobs: Sequence[Job]) -> dict[str, StudyLog]:
    logs, skipped = read_logs(locations)
    if unread := [file for file in skipped if file.damaged or not logs]:
        raise InputError(f"--pilot {unread[0].location}: {unread[0].why}.")
    if locations and not logs:
        raise InputError(f"--pilot {locations[0]} holds no log.")
    wanted = {job.study.name for job in jobs}
    used = [log for log in logs if log.study.name in wanted]
    if logs and not used:
        raise InputError(f"--pilot is a run of {logs[0].study.name}, which is not being estimated.")
    pilots: dict[str, StudyLog] = {}
    for log in used:
        if pilots.setdefault(log.study.name, log) is not log:
            raise InputError(f"--pilot has several runs of {log.study.name}. Name one log.")
    return pilots
