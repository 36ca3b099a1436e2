"""`rolecall estimate`."""

from collections.abc import Sequence
from typing import Any

import click
from tqdm import tqdm

from rolecall.cli.shared.needs import (
    REPLY_TOKENS,
    Planned,
    needs_table,
    reach_table,
    reply_range,
    show,
)
from rolecall.cli.shared.options import AMOUNT, examples
from rolecall.cli.shared.suite_options import parse, suite_options
from rolecall.core.errors import InputError
from rolecall.report.logs import Log, read_logs
from rolecall.suite.estimate import Needs, count_calls, dry_run, needs_of, reach_of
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
def command(
    input_price: float | None,
    output_price: float | None,
    reply_tokens: tuple[int, int],
    detect: float | None = None,
    pilot: tuple[str, ...] = (),
    **given: Any,
) -> None:
    """Say for free what `rolecall run` would cost with the same arguments, and could find."""
    request, options = parse(given | {"input_price": input_price, "output_price": output_price})
    if detect == 0:
        raise InputError("--detect must be above 0.")
    replies, jobs = reply_range(reply_tokens, given["max_tokens"]), request.jobs()
    pilots = _pilots(pilot, jobs)
    rows, plans, failures = {}, [], []
    for job in tqdm(jobs, "Simulated dry runs", leave=False, disable=None):
        log = pilots.get(job.study.name)
        try:
            task = job.build()
            dry = dry_run(job, task, for_noise=not log)
        except InputError as error:
            failures.append(f"{job._name} is left out: {error.message}")
            continue
        calls = count_calls(job, task)
        rows[job._name] = needs_of(calls * (given["epochs"] or 1), dry, replies)
        reach = reach_of(job, task, log.run if log else dry.run, simulated=not log or log.simulated)
        available = sum(map(job.design.keep, task.dataset)) / len(job.samples(task))
        plans.append(Planned(job._name, reach, rows[job._name].calls, available, log))
    rows["total"] = total = sum(rows.values(), Needs())
    if len(options.models) > 1:
        rows[f"{len(options.models)} models"] = sum((total for _ in options.models), Needs())
    show(needs_table(rows, input_price, output_price))
    click.echo(
        f"Per model, at the preset {request.preset}. The upper ends take every game to its last "
        "round and ask every question twice.\nTokens are rough: prompts are sized by a simulated "
        f"dry run, and replies are taken as {replies.least} to {replies.most} tokens.\n"
        "A reasoning model may need far more: see --reply-tokens."
    )
    table, notes = reach_table(plans, detect)
    show(table)
    click.echo("\n".join(notes))
    if failures:
        raise click.ClickException("\n".join(failures))


def _pilots(locations: Sequence[str], jobs: Sequence[Job]) -> dict[str, Log]:
    logs, skipped = read_logs(locations)
    if unread := [each for each in skipped if each.damaged or not logs]:
        raise InputError(f"--pilot {unread[0].location}: {unread[0].why}.")
    if locations and not logs:
        raise InputError(f"--pilot {locations[0]} holds no log.")
    wanted = {job.study.name for job in jobs}
    used = [log for log in logs if log.study.name in wanted]
    if logs and not used:
        raise InputError(f"--pilot is a run of {logs[0].study.name}, which is not asked for.")
    pilots: dict[str, Log] = {}
    for log in used:
        if pilots.setdefault(log.study.name, log) is not log:
            raise InputError(f"--pilot has several runs of {log.study.name}. Name one log.")
    return pilots
