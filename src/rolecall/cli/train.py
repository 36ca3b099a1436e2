"""`rolecall train`. Launchers start it as `-m rolecall.cli.train`."""

from pathlib import Path

import click

from rolecall.cli.shared.options import examples
from rolecall.core.errors import InputError
from rolecall.core.paths import user_path
from rolecall.training.dry_run import describe
from rolecall.training.folder import DATA_STAGES, STAGES, Stage, TrainingFolder
from rolecall.training.recipe import OFFLINE
from rolecall.training.recipe_files import BUILT_IN, load_recipe


@click.command(
    epilog=examples(
        "rolecall train --recipe paper --dry-run",
        "rolecall train --recipe smoke --output runs/smoke",
    )
)
@click.option(
    "--recipe", required=True, metavar="NAME_OR_YAML", help=f"{', '.join(BUILT_IN)}, or a file."
)
@click.option("--output", metavar="DIR", help="The run's folder. Required, except for a dry run.")
@click.option("--dry-run", is_flag=True, help="Say what the recipe will take, and do nothing.")
@click.option(
    "--data-dir",
    metavar="PATH",
    help="The benchmark's folder, or one with finqa/ and spider/ in it. "
    "[default: ROLECALL_DATA, else a download]",
)
@click.option(
    "--set",
    "overrides",
    multiple=True,
    metavar="NAME=VALUE",
    help="Change a setting of the recipe, such as grpo.steps=0. Repeatable.",
)
@click.option(
    "--stage",
    "stages",
    multiple=True,
    type=click.Choice(STAGES, case_sensitive=False),
    help="Run only this stage. Repeatable.",
)
@click.option("--reuse", metavar="DIR", help="Copy another run's stages that have equal settings.")
@click.option(
    "--processes",
    type=click.IntRange(min=1),
    help="Training processes on this machine. [default: the recipe's gpus, or 1]",
)
@click.option("--max-connections", type=click.IntRange(min=1), help="Teacher calls at once.")
def command(
    recipe: str,
    output: str | None,
    data_dir: str | None,
    overrides: tuple[str, ...],
    stages: tuple[Stage, ...],
    reuse: str | None,
    processes: int | None,
    max_connections: int | None,
    dry_run: bool,
) -> None:
    """Train ReTAS: cases, trajectories, SFT, GRPO and export.

    Run the same command again to resume.
    """
    if not dry_run and not (output or "").strip():
        raise InputError("--output must name a folder.")
    folder = Path(output or ".").expanduser()
    run = TrainingFolder(folder, load_recipe(recipe, overrides, folder))
    processes = processes or run.recipe.gpus or 1
    if dry_run:
        click.echo(describe(run.recipe, processes))
        return
    data = None if data_dir is None else user_path("--data-dir", data_dir)
    other = None if reuse is None else TrainingFolder.read(user_path("--reuse", reuse))
    stages = stages or STAGES

    # These take seconds to import, which --help and a mistyped recipe need not wait for.
    from rolecall.training.card import OFFLINE_NOTICE, evaluation_commands
    from rolecall.training.pipeline import SHARED_STAGES, Pipeline, is_leader, launched_processes

    pipeline = Pipeline(
        run,
        stages,
        data_dir=data,
        reuse=other,
        processes=launched_processes() or processes,
        max_connections=max_connections,
    )
    pipeline.check()
    if processes > 1 and not launched_processes() and pipeline.pending() & SHARED_STAGES:
        from rolecall.training.launch import launch

        pipeline.lead(DATA_STAGES.intersection(stages))
        options = [("recipe", recipe), ("output", output), ("data-dir", data)]
        options += [("set", override) for override in overrides]
        options += [("stage", stage) for stage in stages if stage not in DATA_STAGES]
        arguments = [f"--{name}={value}" for name, value in options if value is not None]
        launch("rolecall.cli.train", arguments, processes)
        return
    if not is_leader():
        pipeline.follow()
        return
    pipeline.lead(stages)
    if "export" in stages:
        if run.recipe.teacher.model == OFFLINE:
            click.echo(f"\n{OFFLINE_NOTICE}")
        for provider, line in evaluation_commands(run, data).items():
            click.echo(f"\nEvaluate it through {provider}/:\n  {line}")


if __name__ == "__main__":
    command()
