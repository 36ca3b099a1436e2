"""`rolecall cases`."""

import shlex
from pathlib import Path
from typing import Any

import click
from inspect_ai import Task
from inspect_ai.dataset import Sample

from rolecall.cli.shared.model_options import COUNT
from rolecall.cli.shared.options import AMOUNT, examples, typed_values
from rolecall.cli.shared.running import run_once
from rolecall.core.arguments import some_of
from rolecall.core.errors import InputError
from rolecall.datasets.afb import builtin_cases
from rolecall.datasets.afb_case import SETTINGS
from rolecall.datasets.afb_drafts import Draft, Drafts
from rolecall.solvers.case_writing import Commission, case_writer

DRAFTS_PER_CASE = 5
MAX_COUNT = 10_000
MAX_DOMAIN_CHARACTERS = 200


@click.command(
    epilog=examples(
        "rolecall cases --model openai/gpt-5.1 --domain insurance --count 40 --output claims.jsonl"
    )
)
@click.option("--model", required=True, help="The writer, as Inspect names it.")
@click.option("--domain", required=True, metavar="TEXT", help="Your field, in a few words.")
@click.option(
    "--count",
    required=True,
    type=click.IntRange(1, MAX_COUNT),
    help="How many cases of this domain the file should hold in the end.",
)
@click.option("--output", required=True, metavar="FILE", help="The JSONL file to write or add to.")
@click.option("--rater-model", metavar="MODEL", help="The rater. [default: the writer]")
@click.option("--setting", metavar="NAME", help="human_agent or agent_agent. [default: both]")
@click.option(
    "--max-drafts",
    type=COUNT,
    help=f"Stop after this many new drafts. [default: {DRAFTS_PER_CASE} for each missing case]",
)
@click.option("-M", "model_args", multiple=True, metavar="NAME=VALUE", help="A model argument.")
@click.option("--max-connections", type=COUNT, default=8, show_default=True)
@click.option("--max-tokens", type=COUNT)
@click.option("--temperature", type=AMOUNT)
@click.option("--seed", type=int)
@click.option("--log-dir", metavar="DIR", help="The folder for Inspect's log. [default: logs]")
def command(
    model: str,
    domain: str,
    count: int,
    output: str,
    rater_model: str | None,
    setting: str | None,
    max_drafts: int | None,
    model_args: tuple[str, ...],
    **options: Any,
) -> None:
    """Write new ambiguous AFB cases for your own field, and keep those that pass blind rating.

    Run the same command again to resume.
    """
    domain = " ".join(domain.split())
    if not any(map(str.isalnum, domain)) or len(domain) > MAX_DOMAIN_CHARACTERS:
        raise InputError(
            f"--domain must name a field in {MAX_DOMAIN_CHARACTERS} characters or fewer."
        )
    path = Path(output).expanduser()
    if path.suffix.lower() not in (".jsonl", ".ndjson", ".json"):
        raise InputError(f"--output must name a .jsonl file; got {output!r}.")
    settings = SETTINGS if setting is None else some_of("--setting", setting, SETTINGS)
    options |= {"model": model, "model_args": typed_values("-M", model_args)}
    drafts = Drafts(path, domain, builtin_cases())

    def report(draft: Draft) -> None:
        click.echo(f"{len(drafts.kept)}/{count}  draft {draft.number}: {draft.fate}", err=True)

    if (missing := count - len(drafts.kept)) > 0:
        click.echo(f"{len(drafts.kept)}/{count}  writing with {model}", err=True)
        budget = max_drafts or DRAFTS_PER_CASE * missing
        workers = min(missing, options["max_connections"])
        writer = case_writer(Commission(drafts, domain, count, settings, budget, workers, report))
        task = Task([Sample(domain, id=1)], solver=writer, name="cases")
        roles = {"rater": rater_model} if rater_model else None
        run_once(task, model_roles=roles, **options)
    dropped = ", ".join(f"{n} {fate}" for fate, n in sorted(drafts.dropped().items()))
    click.echo(f"Kept in {path}: {len(drafts.kept)}. Dropped: {dropped or 'none'}.")
    if len(drafts.kept) < count:
        raise click.ClickException(
            f"Stopped at {len(drafts.kept)} of {count} cases. Run the same command again to go on."
        )
    click.echo(
        f"Run them with: inspect eval rolecall/afb -T cases={shlex.quote(output)} --model MODEL"
    )
