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
from rolecall.report.logs import StudyLog, read_logs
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
    help="Give the units and calls for 80% power at an effect of this size, such as 0.1.",
)
@click.option(
    "--pilot",
    multiple=True,
    metavar="LOG",
    help="Take the noise from this log of a real run. Repeat for other tasks.",
)
def command(detect: float | None, pilot: tuple[str, ...], **given: Any) -> None:
    """Say for free what `rolecall run` would cost with the same arguments, and could find."""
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
        f"Per model, at the preset {request.preset}. The upper ends take every game to its last "
        "round and ask every question twice.\nTokens are rough: prompts are sized by a simulated "
        f"dry run, and replies are taken as {replies.least} to {replies.most} tokens.\n"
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
    asked = [f"Units for {detect:g}", "Calls for it"] if detect else []
    table = Table("Effect", "Task", "Units", "Smallest effect", *asked, box=box.SIMPLE)
    notes = [f"The smallest effect is the one found with {POWER:.0%} power, in the metric's unit."]
    for job, reach in reaches:
        pilot = pilots.get(job.study.name)
        if reach is None:
            source = "its pilot" if pilot else "a dry run"
            notes.append(f"For {job.name}, {source} measures no effect on two units or more.")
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
            about = f"{reach.noise.units} units of a {kind} on {pilot.model}"
            notes.append(f"The noise of {job.name} is that of {about}.")
    if any(reach and job.study.name not in pilots for job, reach in reaches):
        notes.append(
            "Without --pilot LOG, the noise is that of a simulated model. Yours may differ."
        )
    show(table)
    click.echo("\n".join(notes))


def _units_to_detect(effect: float, job: Job, reach: Reach, notes: list[str]) -> int | None:
    """Adds a note if the job can't have that many."""
    if (units := reach.noise.units_for(effect)) is None:
        why = "its wordings vary too much, or the effect is too small"
        if effect > reach.noise.span:
            why = f"it can be at most {reach.noise.span:g} (shares are fractions)"
        notes.append(f"No size of {job.name} would find an effect of {effect:g}: {why}.")
    elif units > (most := reach.most_units):
        notes.append(f"With these arguments, {job.name} has only about {most:,} units.")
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
        raise InputError(f"--pilot is a run of {logs[0].study.name}, which is not asked for.")
    pilots: dict[str, StudyLog] = {}
    for log in used:
        if pilots.setdefault(log.study.name, log) is not log:
            raise InputError(f"--pilot has several runs of {log.study.name}. Name one log.")
    return pilots
