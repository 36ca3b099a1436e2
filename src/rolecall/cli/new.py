"""`rolecall new`, which fills in the example in `new.yaml`."""

import json
import re
import shlex
from contextlib import suppress
from pathlib import Path
from string import Template

import click

from rolecall.cli.shared.options import as_seen_from, examples, refuse_taken, write_new
from rolecall.core.errors import InputError
from rolecall.core.files import read_text
from rolecall.core.paths import user_path
from rolecall.core.tables import column_name
from rolecall.datasets.experiment import Item, items_in
from rolecall.engine.spec import BUILT_IN

_COMPLAINT = "The kettle that I bought five weeks ago has begun to leak."


@click.command(epilog=examples("rolecall new refunds.yaml --items complaints.csv"))
@click.argument("file", type=click.Path(dir_okay=False, path_type=Path))
@click.option("--items", help="A CSV or JSONL file, whose columns go into the prompts.")
def command(file: Path, items: str | None) -> None:
    """Write an example of an experiment, to make your own from."""
    refuse_taken(file)
    line, case, factor = "# items: complaints.csv", _COMPLAINT, "age"
    if items is not None:
        path = user_path("--items", items)
        first, *others = _read(path)
        columns = [name for name in first.cells if all(name in item.cells for item in others)]
        shown = [name for name in columns if name != "id"] or columns
        if not shown:
            raise InputError(f"{path} has no column that every item fills.")
        labelled = [f"{name}: {{{name}}}" for name in shown]
        case = f"{{{shown[0]}}}" if len(shown) == 1 else "\n".join(labelled)
        line = f"items: {json.dumps(as_seen_from(file, path), ensure_ascii=False)}"
        while factor in columns:
            factor = f"customer_{factor}"
    example = Template(read_text(Path(__file__).with_suffix(".yaml")))
    escaped = json.dumps(case, ensure_ascii=False)[1:-1]
    write_new(file, example.substitute(name=_name(file), items=line, factor=factor, case=escaped))
    quoted = shlex.quote(str(file))
    click.echo(
        f"Wrote {file}. Edit it, see its prompts with `rolecall preview {quoted}`, and try it for "
        f"free:\nrolecall run {quoted} --model sim/neutral"
    )


def _read(path: Path) -> list[Item]:
    """No prompt names a column yet. So the header is the line with `id`, or else the first."""
    with suppress(InputError):
        return items_in(path, ())
    first_line = read_text(path).strip().partition("\n")[0]
    return items_in(path, set(map(column_name, re.split(r"[,;\t|]", first_line))) - {""})


def _name(file: Path) -> str:
    name = column_name(file.stem)[:50]
    return name if name[:1].isalpha() and name not in BUILT_IN else f"my_{name}"
