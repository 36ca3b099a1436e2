"""`python -m tests.results.run FOLDER` runs the plan. Run it again to resume."""

import shlex
import subprocess
import sys
from pathlib import Path

import click
from inspect_ai.log import list_eval_logs, read_eval_log

from rolecall.core.hardware import fastest_dtype
from tests.results.plan import cells

ROOT = Path(__file__).parents[2]


def is_finished(folder: Path) -> bool:
    logs = list_eval_logs(str(folder))
    return any(read_eval_log(log, header_only=True).status == "success" for log in logs)


@click.command()
@click.argument("folder", type=click.Path(file_okay=False, resolve_path=True, path_type=Path))
@click.option("--only", default="", help="Run the cells whose STUDY/MODEL contains this text.")
@click.option("--server", help="The URL of a vLLM server for written replies, with --only MODEL.")
def main(folder: Path, only: str, server: str | None) -> None:
    """Run each study on each model, in a folder of its own. A failure stops no other cell."""
    failed, dtype = [], fastest_dtype()
    for cell in cells():
        name = f"{cell.study.name}/{cell.model.name}"
        if only not in name or is_finished(cell.folder(folder)):
            continue
        program = Path(sys.executable).with_name("rolecall")
        command = [str(program), *cell.arguments(folder, dtype, server)]
        print(f"\n$ {shlex.join(command)}", flush=True)
        if subprocess.run(command, cwd=ROOT, check=False).returncode:
            failed.append(name)
    if failed:
        raise click.ClickException(f"These did not finish: {', '.join(failed)}")


if __name__ == "__main__":
    main()
